// Changes and their undoing, sent one after the other in the order in which the user asked for them.

import * as api from "../api.js";
import { Store } from "../ui.js";
import { complain, notify } from "./notices.js";

const MOST_STEPS = 50;

/**
 * A step is {key, words, settled, undoing}. It joins `steps` at the press, so that Undo always means the latest press,
 * and has `words` once it has changed something. `waiting` counts the changes and undoings that are not through.
 */
export const history = new Store({ steps: [], waiting: 0 });
let queue = Promise.resolve();

const count = (more) => history.update({ waiting: history.state.waiting + more });
const without = (gone) => history.update({ steps: history.state.steps.filter((step) => !gone.includes(step)) });

function inTurn(work) {
  notify(null);
  count(1);
  const done = queue.then(work).finally(() => count(-1));
  queue = done.catch(() => {});
  return done;
}

/** If this fails, the server lets go of what was erased by itself, a little later. */
function makeFinal(steps) {
  for (const { key } of steps) api.dropUndo(key).catch(() => {});
  without(steps);
}

/** The step that Undo would take back. */
export const latestStep = () => history.state.steps.findLast(({ undoing }) => !undoing);

/** Runs `work` with its new step, after all that came before. */
export function record(work) {
  const step = { key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  history.update({ steps: [...history.state.steps, step] });
  return inTurn(async () => {
    try {
      return await work(step);
    } finally {
      step.settled = true;
      const settled = history.state.steps.filter((each) => each.settled && !each.undoing);
      makeFinal(step.words ? settled.slice(0, -MOST_STEPS) : [step]);
    }
  });
}

/** Takes back the latest step, even one that is still being saved. Resolves to its key, if that went well. */
export async function takeBack() {
  const step = latestStep();
  if (!step) return;
  step.undoing = true;
  return inTurn(async () => {
    if (!step.words) return notify({ text: "That changed nothing, so nothing was undone." });
    try {
      await api.undo(step.key);
    } catch (error) {
      step.undoing = false; // The server tells whether it can be tried again.
      return complain(error.status ? error : { message: "The server did not answer. Try again." });
    }
    without([step]);
    notify({ text: `Undone: ${step.words}` });
    return step.key;
  });
}

/** The keys to ask the server about, and what to call with those that it still holds. A restart loses them all. */
export function heldKeys() {
  const asked = history.state.steps.filter(({ settled }) => settled);
  const keepOnly = (held) => {
    const lost = asked.filter(({ key }) => !held.includes(key));
    if (lost.length) without(lost);
  };
  return [asked.map(({ key }) => key), keepOnly];
}

addEventListener("pagehide", () => makeFinal(history.state.steps));
// What waits in the queue exists in this tab only.
addEventListener("beforeunload", (event) => history.state.waiting && event.preventDefault());
