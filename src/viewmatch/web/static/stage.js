// What is in view: the camera, or one of the pictures that were chosen, dropped or pasted.

import * as box from "./box.js";
import * as camera from "./camera.js";
import { byId, element, showText } from "./dom.js";

const still = byId("still");

/** Fires "change" when the source or its box changes. */
export const events = new EventTarget();
/** The chosen pictures, each {file, url, button}, and once it has been shown its `size` and `shares` of a box. */
export let pictures = [];
let shown = null;

export const isLive = () => camera.isOn() && camera.video.videoWidth > 0;
export const isShowing = () => isLive() || shown !== null;
export const size = () => (isLive() ? [camera.video.videoWidth, camera.video.videoHeight] : shown?.size);

const inPixels = (shares, sides) => shares?.map((share, index) => Math.round(share * sides[index % 2]));
export const region = () => inPixels(box.shares, size());

/** A picture goes to the server as the file it is, so the answer is the command line's. */
export const shotOf = ({ file, shares, size }) => ({ image: file, box: inPixels(shares, size)?.join() });
export const shot = async () => (shown ? shotOf(shown) : { box: region()?.join(), image: await camera.grab() });

function update() {
  const sides = size();
  byId("welcome").hidden = isShowing();
  byId("no-preview").hidden = !shown || Boolean(sides);
  byId("frame").hidden = byId("toggle-box").disabled = !sides;
  if (sides) byId("frame").style.setProperty("--ratio", sides[0] / sides[1]);
  camera.video.hidden = !isLive();
  still.hidden = !shown;
  byId("camera").textContent = isLive() ? "Stop camera" : "Start camera";
  byId("camera").classList.toggle("primary", !isShowing());
  if (!isLive()) byId("next-camera").hidden = true;
  byId("strip").hidden = pictures.length < 2;
  for (const picture of pictures) picture.button.ariaPressed = picture === shown;
  events.dispatchEvent(new Event("change"));
}

function show(picture) {
  const reveal = (sides) => {
    shown = Object.assign(picture, { size: sides });
    box.set(picture.shares);
    update();
  };
  still.onload = () => reveal([still.naturalWidth, still.naturalHeight]);
  still.onerror = () => reveal(null);
  still.src = picture.url;
}

/** Clears the stage, and puts these files on it. */
function open(files) {
  camera.stop();
  showText(byId("camera-problem"), null);
  for (const { url } of pictures) URL.revokeObjectURL(url);
  pictures = [...files].map((file) => {
    const url = URL.createObjectURL(file);
    const button = element("button", { title: file.name }, element("img", { loading: "lazy", src: url, alt: file.name }));
    const picture = { file, url, button };
    button.onclick = () => show(picture);
    return picture;
  });
  byId("strip").replaceChildren(...pictures.map(({ button }) => button));
  shown = still.onload = still.onerror = null;
  box.set(null);
  update();
  if (pictures.length) show(pictures[0]);
}

let starting = false;

async function startCamera(deviceId) {
  if (starting) return;
  starting = true;
  const fail = (message) => {
    open([]);
    showText(byId("camera-problem"), message);
  };
  open([]);
  try {
    await camera.start(deviceId, () => fail("The camera was disconnected."));
    update();
    byId("next-camera").hidden = !(await camera.nextDevice());
  } catch (error) {
    fail(error.message);
  }
  starting = false;
}

byId("camera").onclick = () => (camera.isOn() ? open([]) : startCamera());
byId("next-camera").onclick = async () => startCamera(await camera.nextDevice());
camera.video.onresize = () => isLive() && update(); // A phone was turned.

box.events.addEventListener("change", () => {
  if (shown) shown.shares = box.shares;
  update();
});

byId("choose").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  if (target.files.length) open(target.files);
  target.value = ""; // So that the same file can be chosen again.
};

function receive(event, { files }) {
  if (!files.length) return;
  event.preventDefault();
  open(files);
}

document.onpaste = (event) => receive(event, event.clipboardData);
document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  document.ondragleave();
  receive(event, event.dataTransfer);
};
