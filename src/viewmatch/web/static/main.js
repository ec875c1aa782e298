// Asks the server about what is in view: about each frame of the camera, and about a picture when anything changes.

import * as answer from "./answer.js";
import * as api from "./api.js";
import { byId } from "./dom.js";
import "./gallery.js";
import * as labels from "./labels.js";
import * as stage from "./stage.js";
import { sentence } from "./words.js";

const FRAME_MS = 50;
const RETRY_MS = 500;
const PATIENCE_MS = 1500;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
/** Counts the changes that make an answer under way worthless. */
let question = 0;
let due = false;
let asking = false;

async function askOnce() {
  if (labels.offline || !labels.all) return answer.showNone("No server", "Waiting for it to answer.");
  if (!labels.all.length) return answer.showNone("Nothing taught yet", "", { firstSteps: true });
  if (!stage.isShowing()) return answer.showNone("Nothing in view", "Start the camera, or choose a picture.");

  const [asked, size, send] = [question, stage.size(), stage.isLive() ? api.askLive : api.ask];
  const waiting = setTimeout(() => answer.showNone("Looking…", "The first answer after a start takes longest."), PATIENCE_MS);
  try {
    const shot = await stage.shot();
    const reply = await send(shot, byId("locate").checked);
    if (asked === question) answer.show(reply, shot, size);
  } catch (error) {
    if (asked === question) answer.showNone("No answer", sentence(error.message));
    clearTimeout(waiting);
    await Promise.all([labels.refresh(), pause(RETRY_MS)]);
  }
  clearTimeout(waiting);
}

async function ask() {
  due = true;
  if (asking) return;
  asking = true;
  while (due || stage.isLive()) {
    due = false;
    await Promise.all([askOnce(), pause(FRAME_MS)]);
    await new Promise(requestAnimationFrame); // Rests while the tab is hidden.
  }
  asking = false;
}

function askAnew() {
  question++;
  // Until the new answer comes, the old one must not be taken for it, nor be corrected.
  if (!stage.isLive()) answer.showNone("Looking…", "");
  ask();
}

// By now the token is in a cookie. It must not stay in the address bar, to be copied or bookmarked.
history.replaceState(null, "", location.pathname);

stage.events.addEventListener("change", askAnew);
byId("mode").onchange = askAnew;
labels.events.addEventListener("change", ask);
labels.follow();
