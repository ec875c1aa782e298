// Renaming, forgetting and undoing. Each names the labels and views as they were shown, by their stamps.

import * as api from "../api.js";
import { counted, quoted } from "../words.js";
import { refresh } from "./gallery.js";
import { complain, newUndoKey, notify, takeUndoKey } from "./notices.js";
import { unmarkTaught } from "./stage.js";

const stamps = (...things) => things.filter(Boolean).map(({ stamp }) => stamp);

/** `words` makes the notice from the number of views that were changed. */
async function change(send, fields, words) {
  const undo = newUndoKey();
  try {
    const { views } = await send({ ...fields, undo });
    notify({ text: words(counted(views, "view")), undo });
  } catch (error) {
    if (error.status) complain(error);
    else notify({ text: "The server did not answer, so the change may not have been made.", failed: true, undo });
  }
  await refresh();
}

/** `into` is the label that has the new name already, if the user has agreed to a merge. */
export function rename(old, name, into) {
  const text = into
    ? `Merged ${quoted(old.label)} into ${quoted(name)}.`
    : `Renamed ${quoted(old.label)} to ${quoted(name)}.`;
  return change(api.rename, { old: old.label, new: name, force: Boolean(into), seen: stamps(old, into) }, () => text);
}

export function forgetLabel(info) {
  const words = (views) => `Forgot ${quoted(info.label)} and its ${views}.`;
  return change(api.forgetLabel, { label: info.label, seen: stamps(info) }, words);
}

export function forgetViews(views) {
  const labels = new Set(views.map(({ label }) => label));
  const whose = labels.size > 1 ? counted(labels.size, "label") : quoted(views[0].label);
  const fields = { view: views.map(({ view }) => view), seen: stamps(...views) };
  return change(api.forgetViews, fields, (removed) => `Removed ${removed} of ${whose}.`);
}

export async function undo() {
  const key = takeUndoKey();
  if (!key) return;
  try {
    await api.undo(key);
    unmarkTaught(key);
    notify({ text: "Undone." });
  } catch (error) {
    if (error.status) complain(error);
    else notify({ text: "The server did not answer. Try again.", failed: true, undo: key });
  }
  await refresh();
}
