// Outlines and captions, drawn over the picture.

import { around, cornersOf, inShares } from "../boxes.js";
import { answers } from "../state/answers.js";
import { classes, html, useLayoutEffect, useRef, useStore } from "../ui.js";
import { deviationText, distanceText, joined, percent, poseText } from "../words.js";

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

/** Inside its box, since zones lie side by side. */
function ZoneTag({ name, label, box, size }) {
  const [left, top] = inShares(box, size).map((share) => `${100 * share}%`);
  return html`<span class="tag zone" style=${{ left, top }}><span>${name} </span><bdi>${label ?? "?"}</bdi></span>`;
}

/** Zones' tags that would cover each other drop their names, or else hide. The list beside the picture has them all. */
function untangle(overlay) {
  const tags = [...overlay.querySelectorAll(".tag.zone")];
  const edge = overlay.getBoundingClientRect().right;
  const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const measured = (forms) => {
    tags.forEach((tag, at) => (tag.dataset.form = forms[at] ?? "long"));
    return tags.map((tag) => tag.getBoundingClientRect());
  };
  const isCrowded = (one, all) => one.right > edge || all.some((other) => meet(one, other));
  const forms = measured([]).map((one, _, all) => (isCrowded(one, all) ? "short" : "long"));
  const shown = [];
  measured(forms).forEach((place, at) => {
    if (shown.some((other) => meet(place, other))) tags[at].dataset.form = "none";
    else shown.push(place);
  });
}

function caption({ label, confidence, pose, translation, defects, passed, deviation }) {
  if (label === null) return defects ? "No part" : "Unknown";
  if (defects) return html`<bdi>${label}</bdi> ${joined(passed ? "passed" : "failed", deviationText(deviation))}`;
  const details = joined(confidence !== null && percent(confidence), distanceText(translation) || poseText(pose));
  return html`<bdi>${label}</bdi> ${details}`;
}

function Shapes({ thing: { corners, outline, axes, point }, radius }) {
  const [origin, ...ends] = axes ?? [];
  return html`
    ${(outline?.length ? outline : [corners]).map((line) => html`<polygon points=${line.join(" ")} />`)}
    ${ends.map((end, axis) => html`<polyline class="axis ${"xyz"[axis]}" points="${origin} ${end}" />`)}
    ${point && html`<circle cx=${point[0]} cy=${point[1]} r=${radius} />`}
  `;
}

export function Overlay({ size }) {
  const { answer, stale } = useStore(answers);
  const element = useRef();
  useLayoutEffect(() => {
    if (!answer?.zones) return;
    const watcher = new ResizeObserver(([{ target }]) => untangle(target)); // It also calls at once, before painting.
    watcher.observe(element.current);
    return () => watcher.disconnect();
  }, [answer]);
  if (!answer) return null;
  const zones = Object.entries(answer.zones ?? {}).filter(([, { view }]) => view !== null);
  // Beside zones, "Unknown" would be taken for theirs.
  const things = answer.detections ?? (zones.length && answer.label === null ? [] : [answer]);
  const marks = things.map((thing) => ({
    thing,
    points: thing.label === null ? null : thing.corners,
    words: caption(thing),
  }));
  return html`
    <div ref=${element} class=${classes({ overlay: true, stale, failed: answer.defects?.length })} aria-hidden="true">
      <svg viewBox="0 0 ${size.join(" ")}" preserveAspectRatio="none">
        ${marks.map(({ points, thing }) => points && html`<${Shapes} thing=${thing} radius=${size[0] / 100} />`)}
        ${zones.map(([, { label, box }]) => html`
          <polygon class=${classes({ zone: true, unknown: !label })} points=${cornersOf(box).join(" ")} />
        `)}
        ${answer.defects?.map(({ box }) => html`<polygon class="defect" points=${cornersOf(box).join(" ")} />`)}
      </svg>
      ${zones.map(([name, state]) => html`<${ZoneTag} name=${name} ...${state} size=${size} />`)}
      ${marks.map(({ points, words }) => html`<${Tag} points=${points} size=${size}>${words}<//>`)}
    </div>
  `;
}
