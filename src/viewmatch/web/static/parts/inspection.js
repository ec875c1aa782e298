// The answer of Inspect: its verdict, the part and its defects.

import { inShares } from "../boxes.js";
import { findLabel } from "../state/gallery.js";
import { html } from "../ui.js";
import { deviationText, joined } from "../words.js";
import { Button, Thumbnail } from "./controls.js";
import { offerToTeach } from "./correction.js";
import { Crop } from "./crop.js";

/** As `headline` in answer.js. */
export function inspectionHeadline({ label, passed, deviation }) {
  if (label === null) return ["No part", "No taught part was found in the picture."];
  return [passed ? "Passed" : "Failed", joined(`Deviation ${deviationText(deviation)}`, "the limit is 1"), true];
}

/** A square around a defect, with some of what surrounds it. */
function closeUp([left, top, width, height], size) {
  const side = Math.min(1.5 * Math.max(width, height), ...size);
  const start = (middle, axis) => Math.min(Math.max(middle - side / 2, 0), size[axis] - side);
  return inShares([start(left + width / 2, 0), start(top + height / 2, 1), side, side], size);
}

export function Findings({ answer: { label, defects }, shot }) {
  const info = label !== null && findLabel(label);
  if (!info) return null;
  const defect = ({ box, deviation }, at) => html`
    <li class="defect">
      <span class="thumbnail"><${Crop} url=${shot.url} box=${closeUp(box, shot.size)} /></span>
      <div><span class="name">Defect ${at + 1}</span><span class="name place">${deviationText(deviation)}</span></div>
    </li>
  `;
  return html`
    <ol id="findings" aria-label="The part and its defects">
      <li>
        <${Thumbnail} view=${{ view: info.newest, stamp: info.stamp }} alt="A good ${label}" />
        <div><bdi class="name">${label}</bdi></div>
        <${Button} class="small" title="Teach this as a good part" onClick=${() => offerToTeach(info)}>It's good<//>
      </li>
      ${defects.map(defect)}
    </ol>
  `;
}
