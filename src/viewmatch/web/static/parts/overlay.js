// Outlines and captions, drawn over the picture.

import { around } from "../boxes.js";
import { answers } from "../state/answers.js";
import { classes, html, useStore } from "../ui.js";
import { joined, percent, poseText } from "../words.js";

/** Above its outline, and reaching towards the middle of the picture, where there is room. */
function Tag({ points, size, children }) {
  const [left, top, width] = points ? around(points, size) : [0, 0, 0];
  const [side, inset] = left > 0.5 ? ["right", 1 - left - width] : ["left", left];
  const style = {
    [side]: `max(4px, ${100 * inset}%)`,
    top: `max(4px, ${100 * top}% - 2.1em)`,
    maxWidth: `calc(${100 * (1 - inset)}% - 8px)`,
  };
  return html`<span class="tag" style=${style}>${children}</span>`;
}

function caption({ label, confidence, pose }) {
  if (label === null) return "Unknown";
  return html`<bdi>${label}</bdi> ${joined(confidence !== null && percent(confidence), poseText(pose))}`;
}

export function Overlay({ size }) {
  const { answer, stale } = useStore(answers);
  if (!answer) return null;
  const marks = (answer.detections ?? [answer]).map((thing) => ({
    points: thing.label === null ? null : thing.corners,
    words: caption(thing),
  }));
  return html`
    <div class=${classes({ overlay: true, stale })} aria-hidden="true">
      <svg viewBox="0 0 ${size.join(" ")}" preserveAspectRatio="none">
        ${marks.map(({ points }) => points && html`<polygon points=${points.join(" ")} />`)}
      </svg>
      ${marks.map(({ points, words }) => html`<${Tag} points=${points} size=${size}>${words}<//>`)}
    </div>
  `;
}
