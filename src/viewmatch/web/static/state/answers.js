// Asks the server about what is in view: about each frame of the camera, and about a picture when anything changes.

import * as api from "../api.js";
import { pause, Store } from "../ui.js";
import { gallery, refresh } from "./gallery.js";
import { sourceOf, stage, takeShot } from "./stage.js";

const FRAME_MS = 50;
const RETRY_MS = 1000;
/** Keys and sliders change the question many times a second. */
const SETTLE_MS = 60;
const SLOW_MS = 2000;

/** `methods` has the one that was chosen for each question. What is unset is the server's default. */
export const settings = new Store({
  question: "recognize",
  methods: {},
  threshold: null,
  camera: "",
  /** The label that Inspect expects, or "" for any. */
  part: "",
  tolerance: 1,
});

// A calibration outlives a reload, unless the browser refuses to store anything.
try {
  settings.update({ camera: localStorage.getItem("camera") ?? "" });
} catch {}
settings.listen(({ camera }, before) => {
  try {
    if (camera !== before.camera) localStorage.setItem("camera", camera);
  } catch {}
});

/** `answer` is about `shot`, asked with `options`. It is `stale` while a newer one is awaited. */
export const answers = new Store({ answer: null, shot: null, options: null, error: null, stale: false, slow: false });

function chosenOptions() {
  const { question, methods, threshold, camera, part, tolerance } = settings.state;
  const shared = { question, method: methods[question], overlay: true };
  if (question === "inspect") return { ...shared, label: part ? [part] : [], tolerance };
  return { ...shared, min_confidence: threshold ?? undefined, camera: (question === "locate" && camera) || undefined };
}

async function askOnce(send, signal) {
  const slow = setTimeout(() => signal.aborted || answers.update({ slow: true }), SLOW_MS);
  const options = chosenOptions();
  const outcome = await takeShot()
    .then(async (shot) => ({ shot, answer: await send(shot, options, signal), error: null }))
    .catch((error) => ({ answer: null, error }));
  clearTimeout(slow);
  if (!signal.aborted) answers.update({ ...outcome, options, stale: false, slow: false });
  return outcome;
}

async function keepAsking(live, signal) {
  const frames = new api.Frames(signal);
  const send = live ? (shot, options) => frames.ask(shot, options) : api.ask;
  await pause(SETTLE_MS);
  while (!signal.aborted) {
    const [{ error }] = await Promise.all([askOnce(send, signal), pause(FRAME_MS)]);
    if (signal.aborted || (!live && error?.status !== 0)) return;
    if (error) await Promise.all([refresh(), pause(RETRY_MS)]);
    await new Promise(requestAnimationFrame); // Rests while the tab is hidden.
  }
}

let asking = new AbortController();
let [subject, question] = [];

function reconsider() {
  const { labels, stamp, trouble } = gallery.state;
  const source = sourceOf(stage.state);
  const live = Boolean(stage.state.live);
  // A box that is being followed would change the question with every frame.
  const possible = Boolean(source?.size && labels?.length && !trouble && !source.following);
  const newSubject = JSON.stringify([possible, source?.id, source?.size, settings.state.question]);
  // The next frame of a camera meets the changed gallery by itself.
  const newQuestion = JSON.stringify([newSubject, source?.box, settings.state, live || stamp]);
  if (newQuestion === question) return;
  answers.update({ stale: true, slow: false, ...(newSubject !== subject && { answer: null, error: null }) });
  [subject, question] = [newSubject, newQuestion];
  asking.abort();
  asking = new AbortController();
  if (possible) keepAsking(live, asking.signal);
}

for (const store of [gallery, stage, settings]) store.listen(reconsider);
