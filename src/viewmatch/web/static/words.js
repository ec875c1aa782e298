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

/** Whether a name holds each word that was typed, in any order, and whatever stands between the name's own words. */
export function fits(name, typed) {
  const wordsOf = (text) => plain(text).match(/[^\s\p{P}]+/gu) ?? [];
  const [whole, words] = [wordsOf(name).join(""), wordsOf(typed)];
  return words.length ? words.every((word) => whole.includes(word)) : name.includes(typed.trim());
}

/** The server speaks of options and files. A label may hold any words, so these match whole phrases. */
const REWORDED = [
  [/with the kind scene; use that kind, or forget the label first$/, "as a place; choose another name"],
  [/with the kind object; use that kind, or forget the label first$/, "as an object; choose another name"],
  [/one is an object, the other a scene$/, "one is an object, the other a place"],
  [/exists already; use --force to merge .*$/, "exists already"],
  [/has only zones; ask with recognize or watch$/, "has only zones; choose Recognise to see them"],
  [/leave the box out, or forget the zone first$/, "remove your box, or name a new zone"],
  [/^cannot read the weights .*/, "the weights of this method cannot be read"],
  [/^.* is not the weights of DINOv2-small; .*/, "the weights of this method are damaged"],
];

export const inPageWords = (message) => REWORDED.reduce((text, pair) => text.replace(...pair), message);

/** Rounded up, so that a part which fails never reads as 1. */
export const deviationText = (deviation) => (Math.ceil(deviation * 100 - 1e-9) / 100).toFixed(2);
