// Teaching. Every press joins a queue; what is taught until that is empty has one notice and one Undo.

import * as api from "../api.js";
import { inPixels } from "../boxes.js";
import * as camera from "../camera.js";
import { pause, Store } from "../ui.js";
import { counted, quoted, titleOf } from "../words.js";
import { refresh } from "./gallery.js";
import { newUndoKey, notify } from "./notices.js";
import { amend, stage, takeShot } from "./stage.js";

const HOLD_INTERVAL_MS = 250;
const SLOW_MS = 4000;
/** The mean change of a glance, in grey levels, from which a frame is a new view and not the camera's noise. */
const NEW_VIEW = 2;

/** `done` of `total` lessons are through. `held` is true while the button is, and `slow` while a lesson takes long. */
export const teaching = new Store({ done: 0, total: 0, held: false, slow: false });
const queue = [];
let working = false;

/** `shot` may be a promise. `fields` are those of the request. */
export const teach = (shot, fields) => enqueue(async (undo) => sendShot(await shot, { ...fields, undo }));

export const teachMesh = (fields) =>
  enqueue((undo) => api.teachMesh({ ...fields, undo }).catch((error) => ({ error, name: fields.mesh.name })));

function enqueue(send) {
  queue.push(send);
  teaching.update({ total: teaching.state.total + 1 });
  if (!working) work();
}

let leftOut = 0;

export function stopTeaching() {
  leftOut += queue.splice(0).length;
  teaching.update({ held: false });
}

async function work() {
  working = true;
  leftOut = 0;
  notify(null); // Its Undo would be taken for that of this teaching.
  const [undo, results] = [newUndoKey(), []];
  while (queue.length || teaching.state.held) {
    if (queue.length) {
      const slow = setTimeout(() => teaching.update({ slow: true }), SLOW_MS);
      const result = await queue.shift()(undo);
      clearTimeout(slow);
      // One bad file says nothing about the others. A server that is gone does, and so does a refused frame.
      if (result.error && !(result.error.status && result.name)) stopTeaching();
      results.push(result);
      teaching.update({ done: results.length, slow: false });
    } else await pause(HOLD_INTERVAL_MS / 5);
  }
  working = false;
  teaching.update({ done: 0, total: 0 });
  const changed = results.some(({ outcome, error }) => (error ? !error.status : outcome !== "unchanged"));
  notify({ text: report(results), failed: results.some(({ error }) => error), undo: changed ? undo : null });
  await refresh();
}

async function sendShot(shot, fields) {
  const result = await api.teach(shot, fields).catch((error) => ({ error, name: shot.image?.name }));
  amend(shot.id, { taught: result.label, failure: result.error?.message, undo: fields.undo });
  if (fields.zone && !result.error) amend(shot.id, { box: null }); // From now on, it is the zone's.
  return { ...result, zone: fields.zone };
}

function aboutMesh({ extent, missing }) {
  const size = `The mesh measures ${extent.map((side) => +side.toPrecision(3)).join(" × ")} mm.`;
  return missing.length ? `${size} An upload cannot bring ${missing.join(" and ")}: use a GLB file.` : size;
}

function report(results) {
  const [added, corrected, known, failed] = ["added", "corrected", "unchanged", undefined].map((wanted) =>
    results.filter(({ outcome }) => outcome === wanted),
  );
  const views = (some) =>
    counted(
      some.reduce((sum, { views = 1 }) => sum + views, 0),
      "view",
    );
  const names = (some) => [...new Set(some.map((result) => quoted(titleOf(result))))].join(" and ");
  const cause = ({ name, error }) => (name ? `${name}: ${error.message}` : error.message);
  const sentences = [
    added.length && `Taught ${views(added)} of ${names(added)}.`,
    corrected.length && `Corrected ${views(corrected)} taught before, now ${names(corrected)}.`,
    known.length && `Knew ${views(known)} already.`,
    ...results.filter(({ extent }) => extent).map(aboutMesh),
    failed.length && `Could not teach ${counted(failed.length, "file")} (${cause(failed[0])}).`,
    leftOut && `Stopped with ${counted(leftOut, "file")} left.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

let holds = 0;

export const release = () => teaching.update({ held: false });

/** Teaches the camera's frames until `release`, without those that repeat the last. */
export async function hold(fields) {
  const turn = ++holds;
  let last = null;
  teaching.update({ held: true });
  while (turn === holds && teaching.state.held) {
    const { live } = stage.state;
    if (!live || (fields.kind === "object" && !live.box)) return release();
    const glance = camera.glance(inPixels(live.box, live.size));
    const change = last && glance.reduce((sum, value, index) => sum + Math.abs(value - last[index]), 0) / glance.length;
    if (!last || (change > NEW_VIEW && !queue.length)) {
      last = glance;
      teach(takeShot(), fields);
    }
    await pause(HOLD_INTERVAL_MS);
  }
}
