// Outlines and captions, drawn over the picture.

import { byId, element } from "./dom.js";
import { joined, percent, poseText } from "./words.js";

const [outlines, tags] = ["outlines", "tags"].map(byId);

const cornersOfBox = ([left, top, width, height]) => [
  [left, top],
  [left + width, top],
  [left + width, top + height],
  [left, top + height],
];

/** `answers` are detections, or one match; `size` is the picture's width and height. */
export function draw(answers, size) {
  outlines.replaceChildren();
  tags.replaceChildren();
  if (!size) return;
  outlines.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  for (const { label, confidence, pose, box, corners } of answers) {
    const points = box ? cornersOfBox(box) : label === null ? null : corners;
    const words = label === null ? ["Unknown"] : [element("bdi", {}, label), " ", joined(percent(confidence), poseText(pose))];
    const tag = tags.appendChild(element("span", { className: "tag" }, ...words));
    const [left, top] = size.map((side, axis) => (points ? Math.min(...points.map((point) => point[axis])) / side : 0));
    tag.style.left = `clamp(8px, ${100 * left}% - 2px, 100% - ${tag.offsetWidth + 8}px)`;
    tag.style.top = `max(8px, ${100 * top}% - 2.2em)`;
    if (points) {
      outlines.appendChild(document.createElementNS(outlines.namespaceURI, "polygon")).setAttribute("points", points);
    }
  }
}
