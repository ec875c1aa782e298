// The gallery's labels, kept in step with the server, which other programs may be teaching too.

import * as api from "./api.js";
import { byId, showText } from "./dom.js";
import { sentence } from "./words.js";

const POLL_MS = 2000;

/** Fires "change" when the labels differ, and when the server has gone or come back. */
export const events = new EventTarget();
/** Each {label, kind, views}; null until the server has answered. */
export let all = null;
export let offline = false;
let signature = null;
let latest = 0;

export const find = (name) => all?.find(({ label }) => label === name);

export async function refresh() {
  const turn = ++latest;
  const answer = await api.labels().catch((error) => error);
  if (turn !== latest) return;
  offline = answer instanceof Error;
  if (!offline) all = answer;
  const advice = answer.status ? "" : " Start “viewmatch serve” again, and this page carries on by itself.";
  showText(byId("offline"), offline && sentence(answer.message) + advice);
  const previous = signature;
  signature = JSON.stringify(answer);
  if (signature !== previous) events.dispatchEvent(new Event("change"));
}

export async function follow() {
  if (!document.hidden) await refresh();
  setTimeout(follow, POLL_MS);
}
