// The box that the user drags on the picture, or steers with the keyboard. It is held as shares of the picture's sides.

import { byId } from "./dom.js";

const CENTRED = [0.25, 0.15, 0.5, 0.7];
const SMALLEST = 0.03;
const STEP = 0.02;
const ARROWS = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] };

const [frame, outline, toggle] = ["frame", "box", "toggle-box"].map(byId);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const events = new EventTarget();
export let shares = null;

export function set(box) {
  shares = box;
  draw(box);
}

function draw(box) {
  outline.hidden = !box;
  toggle.textContent = box ? "Remove box" : "Add box";
  if (!box) return;
  const [left, top, width, height] = box.map((share) => `${100 * share}%`);
  Object.assign(outline.style, { left, top, width, height });
}

function choose(box) {
  set(box);
  events.dispatchEvent(new Event("change"));
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [clamp((clientX - left) / width, 0, 1), clamp((clientY - top) / height, 0, 1)];
}

frame.onpointerdown = (press) => {
  if (press.button !== 0) return;
  const [startX, startY] = pointOf(press);
  const dragged = (event) => {
    const [x, y] = pointOf(event);
    const box = [Math.min(x, startX), Math.min(y, startY), Math.abs(x - startX), Math.abs(y - startY)];
    return Math.min(box[2], box[3]) < SMALLEST ? shares : box;
  };
  frame.setPointerCapture(press.pointerId);
  frame.onpointermove = (event) => draw(dragged(event));
  frame.onpointerup = (event) => choose(dragged(event));
  frame.onlostpointercapture = () => {
    frame.onpointermove = frame.onpointerup = null;
    draw(shares);
  };
};

toggle.onclick = () => {
  choose(shares ? null : CENTRED);
  outline.focus();
};

outline.onkeydown = (event) => {
  if (event.key === "Escape") {
    choose(null);
    toggle.focus();
  }
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const [dx, dy] = ARROWS[event.key];
  const [left, top, width, height] = shares;
  choose(
    event.shiftKey
      ? [left, top, clamp(width + dx, SMALLEST, 1 - left), clamp(height + dy, SMALLEST, 1 - top)]
      : [clamp(left + dx, 0, 1 - width), clamp(top + dy, 0, 1 - height), width, height],
  );
};
