// The part of the picture or of the camera's frame that will be taught.

import { WHOLE } from "../boxes.js";
import { video } from "../camera.js";
import { html, useEffect, useRef } from "../ui.js";

const SIDE = 192;
const REDRAW_MS = 100;

function draw(canvas, picture, [width, height], box) {
  const [left, top, across, down] = box.map((share, index) => share * [width, height][index % 2]);
  const scale = SIDE / Math.max(across, down);
  Object.assign(canvas, { width: Math.ceil(across * scale), height: Math.ceil(down * scale) });
  canvas.getContext("2d").drawImage(picture, left, top, across, down, 0, 0, canvas.width, canvas.height);
}

/** `url` is that of a picture; without one, this follows the camera. */
export function Crop({ url, box }) {
  const canvas = useRef();
  useEffect(() => {
    const show = (picture, size) => canvas.current && draw(canvas.current, picture, size, box ?? WHOLE);
    if (url) {
      const image = Object.assign(new Image(), { src: url, onload: () => show(image, [image.width, image.height]) });
      return () => (image.onload = null);
    }
    const timer = setInterval(() => video.videoWidth && show(video, [video.videoWidth, video.videoHeight]), REDRAW_MS);
    return () => clearInterval(timer);
  }, [url, `${box}`]);
  return html`<canvas ref=${canvas} />`;
}
