// Numbers and names as the page words them.

const ANGLES = new Set(["yaw", "pitch", "roll"]);

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Rounded down, so that only certainty reads as 100%. */
export const percent = (share) => `${Math.floor(share * 100 + 1e-9)}%`;

export const poseText = (pose) =>
  Object.entries(pose ?? {})
    .map(([axis, value]) => (ANGLES.has(axis) ? `${axis} ${Math.round(value)}°` : `${axis} ${+value.toFixed(2)}`))
    .join(", ");

export const placeText = (place) => `${place.map((mm, axis) => `${"xyz"[axis]} ${mm.toFixed(1)}`).join(", ")} mm`;

export const distanceText = (translation) => (translation ? `${Math.round(Math.hypot(...translation))} mm away` : "");

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const titleOf = ({ zone, label }) => (zone ? `${zone}: ${label}` : label);

export const quoted = (label) => `“${label}”`;

/** For searching: without case and accents. Some letters carry a stroke that Unicode does not split off. */
export const plain = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{Diacritic}/gu, "")
    .toUpperCase()
    .replace(/[ØŁĐ]/g, (letter) => ({ Ø: "O", Ł: "L", Đ: "D" })[letter]);
