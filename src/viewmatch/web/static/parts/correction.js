// Teaching what is in view under a known label. The frame is frozen, so the user sees exactly what will be taught.

import { inShares } from "../boxes.js";
import { openDialog } from "../state/dialog.js";
import { reachOf } from "../state/gallery.js";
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
  const box = info.zone ? inShares(info.box, info.frame_size) : (shot.box ?? proposal);
  openDialog(Correction, { info, shot: { ...shot, box, point: null } });
}

function Correction({ info: { label, zone, title, kind }, shot }) {
  const [box, setBox] = useState(shot.box);
  const [url] = useState(() => shot.url ?? URL.createObjectURL(shot.image));
  useEffect(() => () => shot.url || URL.revokeObjectURL(url), []);
  const [seen] = useState(() => reachOf(label, zone).map(({ stamp }) => stamp));
  const accept = () => teach({ ...shot, box: zone ? null : box }, { label, zone, kind, seen });
  return html`
    <${Sheet} title="Teach this as ${quoted(title)}?" action="Teach" wide onAccept=${accept}>
      <div class="well">
        <${Frame} size=${shot.size} box=${box} onBox=${!zone && setBox}>
          <img class="picture" src=${url} alt="What is in view" />
        <//>
      </div>
      <p class="muted">
        ${box ? "Only what is in the box is taught." : "The whole picture is taught."}
        ${box && !zone && " Drag a new one if it does not fit."}
      </p>
    <//>
  `;
}
