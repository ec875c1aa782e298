// The one notice in the status bar.

import { Store } from "../ui.js";
import { sentence } from "../words.js";

const NOTICE_MS = 20_000;

/** `notice` is null, or {text, failed}. */
export const notices = new Store({ notice: null });
let timer;

export function notify(notice) {
  const old = notices.state.notice;
  // The next change in the queue must not wipe out a failure before it has been read.
  if (notice && old?.failed) notice = { text: `${old.text} ${notice.text}`, failed: true };
  notices.update({ notice });
  clearTimeout(timer);
  if (notice) timer = setTimeout(notify, NOTICE_MS, null);
}

export const complain = (error) => notify({ text: sentence(error.message), failed: true });
