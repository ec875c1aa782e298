// Teaching. Presses that follow each other before the server is through form a run, with one notice and one Undo.

import * as api from "../api.js";
import { inPixels } from "../boxes.js";
import * as camera from "../camera.js";
import { pause, Store } from "../ui.js";
import { counted, quoted, titleOf } from "../words.js";
import { normal, refresh } from "./gallery.js";
import { latestStep, record } from "./history.js";
import { complain, notify } from "./notices.js";
import { amend, pictureOf, stage, takeShot } from "./stage.js";

const HOLD_INTERVAL_MS = 250;
const FOLLOW_INTERVAL_MS = 50;
const SLOW_MS = 4000;
/** The mean change of a glance, in grey levels, from which a frame is a new view and not the camera's noise. */
const NEW_VIEW = 2;

/** `done` of `total` lessons are through. `held` is true while the button is, and `slow` while a lesson takes long. */
export const teaching = new Store({ done: 0, total: 0, held: false, slow: false });
/** Each is {step, queue, leftOut}, and the oldest is under way. */
const runs = [];

// Each of these resolves to the server's answer, or to {error}, or to {} if it was left out.

/** `shot` may be a promise. `fields` are those of the request. */
export const teach = (shot, fields) => enqueue(async (undo) => sendShot(await shot, { ...fields, undo }));

export const teachMesh = (fields) =>
  enqueue((undo) => api.teachMesh({ ...fields, undo }).catch((error) => ({ error, name: fields.mesh.name })));

/** Teaches a shot, and gives its label to a view that had a wrong one. */
export const teachAndMove = (shot, fields, { view, stamp, label: from }) =>
  enqueue(async (undo) => {
    const result = await sendShot(shot, { ...fields, undo });
    if (result.error || result.view === view) return result; // The same pixels have moved it already.
    const moving = api.move({ view, label: fields.label, seen: stamp, undo });
    return { ...result, moved: await moving.then(() => ({ from }), (error) => ({ error })) };
  });

function enqueue(send) {
  if (!runs.length || runs.at(-1).step !== latestStep()) {
    const run = { queue: [], leftOut: 0 };
    record(() => work(run)).then(refresh);
    runs.push(Object.assign(run, { step: latestStep() }));
  }
  teaching.update({ total: teaching.state.total + 1 });
  return new Promise((resolve) => runs.at(-1).queue.push({ send, resolve }));
}

function stop(run) {
  const rest = run.queue.splice(0);
  for (const { resolve } of rest) resolve({});
  run.leftOut += rest.length;
  teaching.update({ held: false, total: teaching.state.total - rest.length });
}

export const stopTeaching = () => runs.forEach(stop);

async function work(run) {
  const { step, queue } = run;
  const results = [];
  while (queue.length || (teaching.state.held && step === latestStep())) {
    if (step.undoing) stop(run);
    else if (queue.length) {
      const slow = setTimeout(() => teaching.update({ slow: true }), SLOW_MS);
      const { send, resolve } = queue.shift();
      const result = await send(step.key).catch((error) => ({ error }));
      clearTimeout(slow);
      // One bad file says nothing about the others. A server that is gone does, and so does a refused frame.
      if (result.error && !(result.error.status && result.name)) stop(run);
      results.push(result);
      resolve(result);
      teaching.update({ done: teaching.state.done + 1, slow: false });
    } else await pause(HOLD_INTERVAL_MS / 5);
  }
  runs.shift();
  if (step.undoing) release();
  if (!runs.length) teaching.update({ done: 0, total: 0 });
  const text = report(results, run.leftOut);
  const mayHaveChanged = ({ outcome, error, moved }) => (error ? !error.status : outcome !== "unchanged" || moved);
  if (results.some(mayHaveChanged)) step.words = text;
  notify({ text, failed: results.some(({ error, moved }) => error ?? moved?.error) });
}

async function sendShot(shot, fields) {
  const result = await api.teach(shot, fields).catch((error) => ({ error, name: shot.image?.name }));
  const zone = fields.zone ? normal(fields.zone) : null;
  const taught = result.error ? [] : [{ label: result.label, zone, view: result.view, undo: fields.undo }];
  const picture = pictureOf(shot.id);
  if (picture) amend(shot.id, { taught: [...picture.taught, ...taught], failure: result.error?.message });
  if (zone && shot.box && !result.error) amend(shot.id, { box: null }); // From now on, it is the zone's.
  return { ...result, zone };
}

function aboutMesh({ extent, missing }) {
  const size = `The mesh measures ${extent.map((side) => +side.toPrecision(3)).join(" × ")} mm.`;
  return missing.length ? `${size} An upload cannot bring ${missing.join(" and ")}: use a GLB file.` : size;
}

const aboutMove = ({ label, moved: { from, error } }) =>
  error ? `Could not move the other view: ${error.message}.` : `Moved 1 view from ${quoted(from)} to ${quoted(label)}.`;

function report(results, leftOut) {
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
    ...results.filter(({ moved }) => moved).map(aboutMove),
    ...results.filter(({ extent }) => extent).map(aboutMesh),
    failed.length && `Could not teach ${counted(failed.length, "file")} (${cause(failed[0])}).`,
    leftOut && `Stopped with ${counted(leftOut, "file")} left.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

export const release = () => teaching.update({ held: false });

/** Teaches the camera's frames until `release`, without those that repeat the last. An object's box follows it. */
export async function hold(fields) {
  const { id, box: start } = stage.state.live;
  const following = fields.kind === "object";
  const over = new AbortController();
  const frames = new api.Frames(over.signal);
  teaching.update({ held: true });
  const unlisten = teaching.listen(({ held }) => {
    if (held) return;
    unlisten();
    over.abort();
    amend(id, { following: false, lost: false });
  });
  amend(id, { following });

  let last = null;
  const teachIfNew = (shot, box) => {
    const [glance, time] = [camera.glance(inPixels(box, stage.state.live.size)), performance.now()];
    const isDue = () => (!following || time - last.time >= HOLD_INTERVAL_MS) && !runs.at(-1)?.queue.length;
    if (last && !(isDue() && difference(glance, last.glance) > NEW_VIEW)) return;
    last = { glance, time };
    teach(shot.then((taken) => ({ ...taken, box })), fields);
  };
  while (!over.signal.aborted) {
    if (stage.state.live?.id !== id) return release();
    const [shot, rest] = [takeShot(), pause(following ? FOLLOW_INTERVAL_MS : HOLD_INTERVAL_MS)];
    if (!last || !following) teachIfNew(shot, start);
    if (following) {
      // A frame is taught with the box that was found in that very frame.
      const box = await shot.then((taken) => frames.follow({ ...taken, box: start })).catch((error) => error);
      if (over.signal.aborted || stage.state.live?.id !== id) continue;
      if (box instanceof Error) {
        complain(box);
        return release();
      }
      amend(id, box ? { box, lost: false } : { lost: true });
      if (box) teachIfNew(shot, box);
    }
    await rest;
  }
}

const difference = (one, other) => one.reduce((sum, value, at) => sum + Math.abs(value - other[at]), 0) / one.length;
