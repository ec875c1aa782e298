// Teaching: from the camera while a button is held, from chosen pictures, and by correcting an answer.

import * as api from "./api.js";
import * as camera from "./camera.js";
import { byId, element } from "./dom.js";
import * as labels from "./labels.js";
import { notify, reporting } from "./messages.js";
import * as stage from "./stage.js";
import { counted } from "./words.js";

const HOLD_INTERVAL_MS = 250;
/** The mean change of a glance, in grey levels, from which a frame is a new view and not the camera's noise. */
const NEW_VIEW = 2;
const SUGGESTIONS = 200;

const [form, hold, teachAll] = ["teach", "hold", "teach-all"].map(byId);
let held = false;
let busy = false;

function update() {
  const many = stage.pictures.length > 1;
  hold.disabled = !stage.isShowing();
  hold.textContent = stage.pictures.length ? "Teach this picture" : "Hold to teach";
  teachAll.hidden = !many;
  teachAll.textContent = `Teach all ${stage.pictures.length}`;
  byId("teach-hint").textContent = !stage.isShowing()
    ? "First start the camera, or choose pictures."
    : `${stage.isLive() ? "Turn the object while you hold. " : ""}Drag a box to leave out the backdrop.`;
}

/** Says what the server made of some shots, and offers to take it back. */
async function report(results, failures = []) {
  const [added, corrected, known] = ["added", "corrected", "unchanged"].map((wanted) =>
    results.filter(({ outcome }) => outcome === wanted),
  );
  const views = ({ length }) => counted(length, "view");
  const undo = async () => {
    await api.forgetViews(added.map(({ view }) => view));
    notify(`Removed ${views(added)}.`);
    await labels.refresh();
  };
  const sentences = [
    added.length && `Taught ${views(added)} of “${added[0].label}”.`,
    corrected.length && `Corrected ${views(corrected)} taught before, now “${corrected[0].label}”.`,
    known.length && `Knew ${views(known)} already.`,
    failures.length && `Could not teach ${counted(failures.length, "picture")}: ${failures[0]}.`,
  ];
  notify(sentences.filter(Boolean).join(" "), { undo: added.length ? undo : null, failed: failures.length > 0 });
  await labels.refresh();
}

export async function teachAs(shot, label) {
  await report([await api.teach(shot, { label, kind: labels.find(label)?.kind })]);
}

/** Teaches each of `shots` as the form says. A bad picture does not stop the others. */
async function teachEach(shots) {
  if (busy || !form.reportValidity()) return;
  busy = true;
  const pose = byId("pose").value.match(/[^\s,]+/g);
  const lesson = { label: byId("label").value, kind: byId("kind").value, pose };
  const [results, failures] = [[], []];
  try {
    for await (const shot of shots) {
      try {
        results.push(await api.teach(shot, lesson));
        hold.textContent = `Taught ${counted(results.length, "view")}`;
      } catch (error) {
        failures.push(shot.image.name ? `${shot.image.name}: ${error.message}` : error.message);
        if (!error.status || !shot.image.name) break;
      }
    }
  } finally {
    busy = false;
    update();
  }
  await report(results, failures);
}

/** The camera's frames for as long as the button is held, without those that repeat the last. */
async function* heldFrames() {
  let last = null;
  do {
    const glance = camera.glance(stage.region());
    const change = last && glance.reduce((sum, value, index) => sum + Math.abs(value - last[index]), 0) / glance.length;
    if (!last || change > NEW_VIEW) {
      last = glance;
      yield stage.shot();
    }
    if (held) await new Promise((resolve) => setTimeout(resolve, HOLD_INTERVAL_MS));
  } while (held && stage.isLive());
}

function setHeld(value) {
  held = value;
  hold.classList.toggle("held", held);
}

/** If not, the button submits the form like any other, and the browser asks for a missing name. */
const canHold = () => stage.isLive() && form.checkValidity();

const press = reporting(async (event) => {
  if (!canHold()) return;
  event.preventDefault();
  if (event.repeat || held) return;
  setHeld(true);
  await teachEach(heldFrames());
});

hold.onpointerdown = (event) => event.button === 0 && press(event);
hold.onkeydown = (event) => [" ", "Enter"].includes(event.key) && press(event);
hold.oncontextmenu = (event) => event.preventDefault(); // A long touch would open it.
// The click that ends a hold has been served. One with no pointer behind it comes from Enter or a screen reader.
hold.onclick = (event) => {
  if (canHold() && event.detail > 0) event.preventDefault();
};
for (const type of ["pointerup", "pointercancel", "keyup", "blur"]) window.addEventListener(type, () => setHeld(false));

form.onsubmit = reporting((event) => {
  event.preventDefault();
  return teachEach([stage.shot()]);
});
teachAll.onclick = reporting(() => teachEach(stage.pictures.map(stage.shotOf)));

byId("label").oninput = ({ target }) => {
  byId("kind").value = labels.find(target.value)?.kind ?? byId("kind").value;
};
labels.events.addEventListener("change", () => {
  const known = (labels.all ?? []).slice(0, SUGGESTIONS);
  byId("known-labels").replaceChildren(...known.map(({ label }) => element("option", { value: label })));
});
stage.events.addEventListener("change", update);
update();
