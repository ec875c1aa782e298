// The frame of every dialog.

import { closeDialog, dialog } from "../state/dialog.js";
import { html, useLayoutEffect, useRef, useState, useStore } from "../ui.js";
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
  return html`
    <dialog ref=${element} aria-labelledby="dialog-title" onClose=${({ target }) => target.open || closeDialog()}>
      ${Content && html`<${Content} ...${props} />`}
    </dialog>
  `;
}

/** Without an `action`, it only shows something. It stays open until `onAccept` is through. */
export function Sheet({ title, action, danger, wide, onAccept, children }) {
  const [busy, setBusy] = useState(false);
  const accept = async (event) => {
    event.preventDefault();
    if (busy) return;
    const { props } = dialog.state;
    setBusy(true);
    await onAccept();
    if (dialog.state.props === props) closeDialog();
  };
  return html`
    <form class=${wide ? "wide" : ""} autocomplete="off" onSubmit=${accept}>
      <h2 id="dialog-title">${title}</h2>
      ${children}
      <div class="row end">
        <${Button} onClick=${closeDialog}>${action ? "Cancel" : "Close"}<//>
        ${action && html`<${Button} type="submit" class=${danger ? "danger" : "primary"} off=${busy}>${action}<//>`}
      </div>
    </form>
  `;
}
