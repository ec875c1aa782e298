// The bar at the foot of the window. It is always there, so a notice never covers a control or moves one.

import { dialog } from "../state/dialog.js";
import { undo } from "../state/edits.js";
import { gallery } from "../state/gallery.js";
import { history, latestStep } from "../state/history.js";
import { notices } from "../state/notices.js";
import { stopTeaching, teaching } from "../state/teaching.js";
import { classes, html, useStore } from "../ui.js";
import { counted, joined, sentence } from "../words.js";
import { Button } from "./controls.js";

/** A field keeps the focus after a teaching. Ctrl+Z there is for whichever came last: the typing, or the change. */
let typedAfter = null;
const isText = (target) => target.matches("textarea, input:not([type=radio], [type=checkbox], [type=range])");
const canUndo = () => Boolean(latestStep()) && gallery.state.trouble?.status !== 0;

addEventListener("input", ({ target }) => isText(target) && (typedAfter = { target, step: latestStep() }));
addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase() === "z";
  const isTyping = typedAfter?.target === event.target && typedAfter.step === latestStep();
  if (!isUndo || isTyping || dialog.state.Content || !canUndo()) return;
  event.preventDefault();
  typedAfter = null;
  if (!event.repeat) undo(); // A key that is held down must not empty the gallery.
});

function troubleText({ status, message }) {
  if (status === 401) return "The server wants another token. Reload the page to enter it.";
  return sentence(message) + (status ? "" : " Start “viewmatch serve” again, and this page carries on.");
}

function totals(labels) {
  const views = labels.reduce((sum, info) => sum + info.views, 0);
  return joined(counted(labels.length, "label"), counted(views, "view"));
}

export function Status() {
  const { labels, trouble } = useStore(gallery);
  const { notice } = useStore(notices);
  const { done, total, held, slow } = useStore(teaching);
  const progress =
    total > 0 && (held ? `Teaching: ${counted(done, "view")} so far…` : `Teaching ${done + 1} of ${total}…`);
  const saving = useStore(history).waiting > 0 && !progress && "Saving…";
  const wait = slow && "The first teaching after an install can take a few minutes.";
  const text = [notice?.text, progress, wait, saving, trouble && troubleText(trouble)].filter(Boolean).join(" ");
  const failed = trouble || notice?.failed;
  return html`
    <footer id="status" class=${classes({ telling: text, failed })}>
      ${total > 1 && !held && html`<progress max=${total} value=${done} aria-label="Teaching" />`}
      <div>
        <${Button} class="small" hidden=${total < 2 || held} onClick=${stopTeaching}>Stop<//>
        <p role="status">${text || (labels ? totals(labels) : "Connecting…")}</p>
        <${Button} class="small" off=${!canUndo()} title=${joined("Ctrl+Z", latestStep()?.words)} onClick=${undo}>
          Undo
        <//>
      </div>
    </footer>
  `;
}
