// A picture with the box that the user drags on it, or steers with the keyboard.

import { CENTRED, clamp, WHOLE } from "../boxes.js";
import { html, useState } from "../ui.js";
import { Button } from "./controls.js";

const SMALLEST = 0.02;
const STEP = 0.02;
const ARROWS = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] };

function pointOf({ currentTarget, clientX, clientY }) {
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  return [clamp((clientX - left) / width, 0, 1), clamp((clientY - top) / height, 0, 1)];
}

function spanned([startX, startY], [x, y]) {
  const box = [Math.min(x, startX), Math.min(y, startY), Math.abs(x - startX), Math.abs(y - startY)];
  return Math.min(box[2], box[3]) < SMALLEST ? null : box;
}

function steered([left, top, width, height], [dx, dy], resizing) {
  return resizing
    ? [left, top, clamp(width + dx, SMALLEST, 1 - left), clamp(height + dy, SMALLEST, 1 - top)]
    : [clamp(left + dx, 0, 1 - width), clamp(top + dy, 0, 1 - height), width, height];
}

/** A mark inside a `Frame`, which is dragged or steered. */
export function Point({ point, onPoint }) {
  const grab = (event) => {
    event.stopPropagation();
    event.currentTarget.setPointerCapture(event.pointerId);
  };
  const move = ({ currentTarget, pointerId, clientX, clientY }) => {
    if (currentTarget.hasPointerCapture(pointerId))
      onPoint(pointOf({ currentTarget: currentTarget.parentNode, clientX, clientY }));
  };
  const steer = (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    onPoint(point.map((share, axis) => clamp(share + ARROWS[event.key][axis] / 4, 0, 1)));
  };
  return html`
    <div class="point" tabindex="0" role="group" aria-label="Point. Arrow keys move it." onPointerDown=${grab}
      onPointerMove=${move} onKeyDown=${steer} style=${{ left: `${100 * point[0]}%`, top: `${100 * point[1]}%` }} />
  `;
}

/** Without `onBox`, the box cannot be changed. */
export function Frame({ size, box, onBox, children }) {
  const [drag, setDrag] = useState(null);
  const dragging = onBox && {
    onPointerDown(event) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      setDrag({ start: pointOf(event) });
    },
    onPointerMove: (event) => drag && setDrag({ ...drag, box: spanned(drag.start, pointOf(event)) }),
    onPointerUp(event) {
      if (drag) onBox(spanned(drag.start, pointOf(event)) ?? box);
      setDrag(null);
    },
    onPointerCancel: () => setDrag(null),
  };
  const steer = (event) => {
    if (!onBox || !(event.key in ARROWS)) return;
    event.preventDefault();
    onBox(steered(box, ARROWS[event.key], event.shiftKey));
  };
  const shown = drag?.box ?? box;
  const [left, top, width, height] = (shown ?? []).map((share) => `${100 * share}%`);
  return html`
    <div class=${onBox ? "frame drawable" : "frame"} style=${{ "--ratio": size[0] / size[1] }} ...${dragging}>
      ${
        shown &&
        html`
        <div class="box" tabindex="0" role="group" style=${{ left, top, width, height }} onKeyDown=${steer}
          aria-label="Box. Arrow keys move it; Shift and arrow keys resize it." />
      `
      }
      ${children}
    </div>
  `;
}

/** A `Frame` in a dialog, with buttons for those who cannot drag. Without `whole`, the whole picture is not offered. */
export function BoxChooser({ url, size, box, onBox, whole, children }) {
  return html`
    <div class="well">
      ${
        url &&
        html`
        <${Frame} size=${size} box=${box} onBox=${onBox}><img class="picture" src=${url} alt="What is in view" /><//>
      `
      }
    </div>
    ${
      onBox &&
      html`
      <div class="row">
        <${Button} class="small" off=${!url} onClick=${() => onBox(CENTRED)}>New box<//>
        ${whole && html`<${Button} class="small" off=${!url} onClick=${() => onBox(WHOLE)}>Whole picture<//>`}
        ${children}
      </div>
    `
    }
  `;
}
