// Renaming, forgetting and undoing. Each names the labels and views as they were shown, by their stamps.

import * as api from "../api.js";
import { counted, quoted, titleOf } from "../words.js";
import { refresh } from "./gallery.js";
import { record, takeBack } from "./history.js";
import { complain, notify } from "./notices.js";
import { unmarkTaught } from "./stage.js";

const stamps = (things) => things.map(({ stamp }) => stamp);

/** `words` makes the notice from the number of views that were changed. Resolves to the error, if there was one. */
async function change(send, fields, words) {
  const failure = await record(async (step) => {
    try {
      const { views } = await send({ ...fields, undo: step.key });
      notify({ text: (step.words = words(counted(views, "view"))) });
    } catch (error) {
      if (!error.status) step.words = "The change that the server did not confirm.";
      complain(error.status ? error : { message: "The server did not answer, so the change may not have been made." });
      return error;
    }
  });
  await refresh();
  return failure;
}

// `shown` are the labels that the change reaches, as the dialog showed them.

export function rename({ label, zone, title }, name, shown, force = false) {
  const words = () => `${force ? "Merged" : "Renamed"} ${quoted(title)} ${force ? "into" : "to"} ${quoted(name)}.`;
  return change(api.rename, { old: label, new: name, zone, force, seen: stamps(shown) }, words);
}

export function renameZone(zone, name, shown) {
  const words = () => `Renamed the zone ${quoted(zone)} to ${quoted(name)}.`;
  return change(api.renameZone, { old: zone, new: name, seen: stamps(shown) }, words);
}

export function forgetLabel({ label, zone, title }, shown) {
  const words = (views) => `Forgot ${quoted(title)} and its ${views}.`;
  return change(api.forgetLabel, { label, zone, seen: stamps(shown) }, words);
}

export function forgetZone(zone, shown) {
  const words = (views) => `Forgot the zone ${quoted(zone)} and its ${views}.`;
  return change(api.forgetZone, { zone, seen: stamps(shown) }, words);
}

export function forgetViews(views) {
  const labels = new Set(views.map(titleOf));
  const whose = labels.size > 1 ? counted(labels.size, "label") : quoted(titleOf(views[0]));
  const fields = { view: views.map(({ view }) => view), seen: stamps(views) };
  return change(api.forgetViews, fields, (removed) => `Removed ${removed} of ${whose}.`);
}

export async function undo() {
  unmarkTaught(await takeBack());
  await refresh();
}
