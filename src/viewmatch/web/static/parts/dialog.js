// The frame of every dialog.

import { closeDialog, dialog } from "../state/dialog.js";
import { html, useLayoutEffect, useRef, useState, useStore } from "../ui.js";
import { sentence } from "../words.js";
import { Button } from "./controls.js";

export function Dialog() {
  const { Content, props } = useStore(dialog);
  const element = useRef();
  useLayoutEffect(() => {
    if (!Content) return;
    const opener = document.activeElement;
    element.current.showModal();
    return () => {
      element.current.close();
      (opener.isConnected ? opener : document.getElementById("gallery-title")).focus({ preventScroll: true });
    };
  }, [Content, props]);
  const stayIfBusy = (event) => event.currentTarget.querySelector("[aria-busy=true]") && event.preventDefault();
  return html`
    <dialog ref=${element} aria-labelledby="dialog-title" onCancel=${stayIfBusy}
      onClose=${({ target }) => target.open || closeDialog()}>
      ${Content && html`<${Content} ...${props} />`}
    </dialog>
  `;
}

/**
 * Without an `action`, it only shows something. It stays open until `onAccept` is through, and cannot be cancelled
 * meanwhile. If that resolves to an error, it shows the error and stays, with all that was typed.
 */
export function Sheet({ title, action, off, danger, wide, refusal, onAccept, children }) {
  const [{ busy, error }, setProgress] = useState({ error: refusal });
  const accept = async (event) => {
    event.preventDefault();
    if (busy || off) return;
    const { props } = dialog.state;
    setProgress({ busy: true });
    const result = await onAccept();
    if (dialog.state.props !== props) return;
    if (result instanceof Error) setProgress({ error: result });
    else closeDialog();
  };
  return html`
    <form class=${wide ? "wide" : ""} autocomplete="off" aria-busy=${Boolean(busy)} onSubmit=${accept}>
      <h2 id="dialog-title">${title}</h2>
      ${children}
      ${error && html`<p class="problem" role="alert">${sentence(error.message)}</p>`}
      <div class="row end">
        <${Button} off=${busy} onClick=${closeDialog}>${action ? "Cancel" : "Close"}<//>
        ${
          action &&
          html`<${Button} type="submit" class=${danger ? "danger" : "primary"} off=${busy || off}>${action}<//>`
        }
      </div>
    </form>
  `;
}
