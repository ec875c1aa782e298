// Teaching what is in view under a known label. The frame is frozen, so the user sees exactly what will be taught.

import { openDialog } from "../state/dialog.js";
import { takeShot } from "../state/stage.js";
import { teach } from "../state/teaching.js";
import { html, useEffect, useState } from "../ui.js";
import { quoted } from "../words.js";
import { Sheet } from "./dialog.js";
import { Frame } from "./frame.js";
import { proposedBox } from "./teach.js";

export async function offerToTeach(info) {
  const proposal = info.kind === "object" ? proposedBox() : null;
  const shot = await takeShot();
  openDialog(Correction, { info, shot: { ...shot, box: shot.box ?? proposal } });
}

function Correction({ info: { label, kind, stamp }, shot }) {
  const [box, setBox] = useState(shot.box);
  const [url] = useState(() => shot.url ?? URL.createObjectURL(shot.image));
  useEffect(() => () => shot.url || URL.revokeObjectURL(url), []);
  const accept = () => teach({ ...shot, box }, { label, kind, seen: stamp });
  return html`
    <${Sheet} title="Teach this as ${quoted(label)}?" action="Teach" wide onAccept=${accept}>
      <div class="well">
        <${Frame} size=${shot.size} box=${box} onBox=${setBox}><img class="picture" src=${url} alt="What is in view" /><//>
      </div>
      <p class="muted">
        ${box ? "Only what is in the box is taught. Drag a new one if it does not fit." : "The whole picture is taught."}
      </p>
    <//>
  `;
}
