// A box is [left, top, width, height]. The page holds it as shares of the picture's sides, the server takes pixels.

export const CENTRED = [0.3, 0.2, 0.4, 0.6];
export const WHOLE = [0, 0, 1, 1];

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const inPixels = (box, size) => box?.map((share, index) => Math.round(share * size[index % 2]));

export const inShares = (box, size) => box.map((pixels, index) => pixels / size[index % 2]);
export const centreOf = ([left, top, width, height]) => [left + width / 2, top + height / 2];

export const cornersOf = ([left, top, width, height]) => [
  [left, top],
  [left + width, top],
  [left + width, top + height],
  [left, top + height],
];

/** The box around some points, which are in pixels, as far as it lies in the picture. */
export function around(points, size) {
  const [[left, right], [top, bottom]] = size.map((side, axis) =>
    [Math.min, Math.max].map((extreme) => clamp(extreme(...points.map((point) => point[axis])) / side, 0, 1)),
  );
  return [left, top, right - left, bottom - top];
}
