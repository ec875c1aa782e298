// The one notice in the status bar. A change can be undone for as long as its notice shows.

import * as api from "../api.js";
import { Store } from "../ui.js";
import { sentence } from "../words.js";

const NOTICE_MS = 20_000;

/** `notice` is null, or {text, failed, undo}, where `undo` is the key of the changes that it tells of. */
export const notices = new Store({ notice: null });
let timer;

export const newUndoKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function notify(notice) {
  const { undo } = notices.state.notice ?? {};
  // If this fails, the server lets go of what was erased by itself, a little later.
  if (undo && undo !== notice?.undo) api.dropUndo(undo).catch(() => {});
  notices.update({ notice });
  clearTimeout(timer);
  if (notice) timer = setTimeout(notify, NOTICE_MS, null);
}

export const complain = (error) => notify({ text: sentence(error.message), failed: true });

/** Takes the undo key from the notice, so that it serves once. */
export function takeUndoKey() {
  const { undo } = notices.state.notice ?? {};
  if (undo) notices.update({ notice: { text: "Undoing…" } });
  return undo;
}

addEventListener("pagehide", () => notify(null));
