// The bar at the foot of the window. It is always there, so a notice never covers a control or moves one.

import { dialog } from "../state/dialog.js";
import { undo } from "../state/edits.js";
import { gallery } from "../state/gallery.js";
import { notices } from "../state/notices.js";
import { stopTeaching, teaching } from "../state/teaching.js";
import { classes, html, useStore } from "../ui.js";
import { counted, joined, sentence } from "../words.js";
import { Button } from "./controls.js";

addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  const isTyping = event.target.matches("input:not([type=radio], [type=checkbox], [type=range])");
  if (isUndo && !isTyping && !dialog.state.Content) undo();
});

function troubleText({ status, message }) {
  if (status === 401) return "The server wants another token. Open the address that “viewmatch serve” printed.";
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
  const wait = slow && "The first teaching after an install waits for the compiler.";
  const text = [progress, wait, notice?.text, trouble && troubleText(trouble)].filter(Boolean).join(" ");
  const failed = trouble || notice?.failed;
  return html`
    <footer id="status" class=${classes({ telling: text, failed })}>
      ${total > 1 && !held && html`<progress max=${total} value=${done} aria-label="Teaching" />`}
      <div>
        <${Button} class="small" hidden=${total < 2 || held} onClick=${stopTeaching}>Stop<//>
        <p role="status">${text || (labels ? totals(labels) : "Connecting…")}</p>
        <${Button} class="small" off=${!notice?.undo} title="Ctrl+Z" onClick=${undo}>Undo<//>
      </div>
    </footer>
  `;
}
