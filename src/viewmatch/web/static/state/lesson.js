// What the form says about the next teaching.

import { Store } from "../ui.js";
import { findLabel } from "./gallery.js";

/** A `kind` that is null follows the name. `spent` lists the fields that were last set for an earlier teaching. */
export const lesson = new Store({ name: "", kind: null, zone: "", pose: "", size: "", spent: [] });
const BLANK = lesson.state;

export const kindOf = ({ name, kind }) => kind ?? findLabel(name)?.kind ?? "object";

export function setField(field, value) {
  lesson.update({ [field]: value, spent: lesson.state.spent.filter((each) => each !== field) });
}

export function setName(name) {
  lesson.update({ ...Object.fromEntries(lesson.state.spent.map((field) => [field, BLANK[field]])), name, spent: [] });
}

/** Sends the form with `send`, which resolves to the results. If all are refused, what was cleared comes back. */
export async function teachLesson(send) {
  const typed = lesson.state;
  const results = [await send(spendLesson())].flat();
  const { name, pose, size } = lesson.state;
  if (results.some(({ outcome }) => outcome)) return;
  lesson.update({ spent: [], ...(name === typed.name && { pose: pose || typed.pose, size: size || typed.size }) });
}

/** The form as the fields of a request. A pose and a size are those of one teaching, and are cleared. */
export function spendLesson() {
  const { name, zone, pose, size } = lesson.state;
  const kind = kindOf(lesson.state);
  // The next name is most likely another state of the same zone, but not another place.
  lesson.update({ pose: "", size: "", spent: kind === "zone" ? [] : ["kind"] });
  if (kind === "zone") return { label: name, zone };
  return {
    label: name,
    kind,
    pose: pose.replace(/\s*=\s*/g, "=").match(/[^\s,]+/g),
    size: kind === "object" ? size : null,
  };
}
