// The answer in words, and the closest taught views beside it.

import * as api from "./api.js";
import { byId, element, setChildren, setText } from "./dom.js";
import { reporting } from "./messages.js";
import * as overlay from "./overlay.js";
import { isLive } from "./stage.js";
import { teachAs } from "./teaching.js";
import { counted, joined, percent, poseText } from "./words.js";

// After a touch, :hover stays on, which would hold the order for good.
const AIMED_AT = matchMedia("(hover: hover)").matches ? ":hover, :has(:focus-visible)" : ":active";

const list = byId("candidates");
/** The shot that the shown answer is about: a correction teaches this one, not a later frame. */
let answered = null;
let rows = new Map();

function headline(verdict, details, { named = false, firstSteps = false } = {}) {
  setText(byId("verdict"), verdict);
  setText(byId("details"), details);
  byId("answer").classList.toggle("named", named);
  byId("first-steps").hidden = !firstSteps;
}

/** Says why there is no answer. */
export function showNone(verdict, details, options) {
  headline(verdict, details, options);
  showRows([]);
  overlay.draw([], null);
}

export function show(answer, shot, size) {
  answered = shot;
  const { detections, candidates, label, confidence, pose } = answer;
  overlay.draw(detections ?? [answer], size);
  if (detections) {
    const found = detections.length;
    const details = found ? "Found in the picture:" : "No taught object is in the picture.";
    headline(found ? counted(found, "object") : "Nothing found", details, { named: found > 0 });
    showRows(detections.map((thing, index) => ({ ...thing, key: `${index} ${thing.label}`, score: thing.confidence })));
    return;
  }
  if (label === null) headline("Unknown", "Nothing taught is close enough.");
  else headline(label, joined(`${percent(confidence)} confident`, poseText(pose)), { named: true });
  showRows(candidates.map((candidate) => ({ ...candidate, key: `:${candidate.label}`, teachable: true })), label);
}

function showRows(entries, named) {
  // A row must not slip away from under the pointer or the focus, just as it is about to be pressed.
  const keys = [...rows.keys()];
  if (isLive() && list.matches(AIMED_AT) && keys.length === entries.length) {
    const newcomers = entries.filter(({ key }) => !rows.has(key));
    entries = keys.map((key) => entries.find((entry) => entry.key === key) ?? newcomers.shift());
  }
  rows = new Map(entries.map((entry) => [entry.key, rows.get(entry.key) ?? makeRow(entry)]));
  for (const { key, label, score, view } of entries) {
    const row = rows.get(key);
    const image = row.querySelector("img");
    if (image.getAttribute("src") !== api.thumbnail(view)) image.src = api.thumbnail(view);
    row.classList.toggle("named", label === named);
    row.style.setProperty("--share", percent(score));
    setText(row.querySelector(".score"), percent(score));
  }
  setChildren(list, [...rows.values()]);
}

function makeRow({ label, teachable }) {
  const row = element(
    "li",
    {},
    element("img", { className: "thumbnail", alt: `Closest view of ${label}` }),
    element(
      "div",
      {},
      element("bdi", { className: "name", title: label }, label),
      element("span", { className: "score" }),
      element("span", { className: "bar" }),
    ),
  );
  if (teachable) {
    const onclick = reporting(() => teachAs(answered, label));
    const title = `Teach this frame as ${label}`;
    row.append(element("button", { className: "small", ariaLabel: `It's this: ${label}`, title, onclick }, "It's this"));
  }
  return row;
}
