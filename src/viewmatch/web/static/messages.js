// Passing notices, and questions that need an answer.

import { byId } from "./dom.js";
import { sentence } from "./words.js";

const NOTICE_MS = 8000;
let noticeTimer;

export function notify(text, { undo, failed = false } = {}) {
  const toast = byId("toast");
  toast.hidden = false;
  toast.classList.toggle("failed", failed);
  byId("toast-text").textContent = text;
  byId("undo").hidden = !undo;
  byId("undo").onclick = reporting(undo);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (toast.hidden = true), failed ? 2 * NOTICE_MS : NOTICE_MS);
}

/** An event handler that shows the failure of `action` to the user. */
export function reporting(action) {
  return async (...parameters) => {
    try {
      await action(...parameters);
    } catch (error) {
      notify(sentence(error.message), { failed: true });
    }
  };
}

/** Resolves to the text typed over `name`, or without a name to true; to false if the user cancels. */
export function question({ title, text, action, name }) {
  const [dialog, input, accept] = ["dialog", "dialog-input", "dialog-accept"].map(byId);
  const typed = name !== undefined;
  byId("dialog-title").textContent = title;
  byId("dialog-text").textContent = text;
  byId("dialog-cancel").onclick = () => dialog.close();
  Object.assign(input, { hidden: !typed, disabled: !typed, value: name ?? "" });
  Object.assign(accept, { textContent: action, className: typed ? "primary" : "danger" });
  dialog.returnValue = "";
  dialog.showModal();
  if (typed) input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === accept.value && (typed ? input.value : true));
  });
}
