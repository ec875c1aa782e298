// What is in view: the camera, or one of the pictures that were chosen, dropped or pasted.

import * as api from "../api.js";
import * as camera from "../camera.js";
import { Store } from "../ui.js";

const RETRY_MS = 2000;
const EMPTY = { live: null, pictures: [], shown: null, problem: null };

/**
 * A source is {id, size, box}. `live` is the camera's, with `next`, the id of another camera. While a hold is
 * `following` its box, the thing may be `lost`. Each of the `pictures` has its file as `image`, maybe a marked `point`,
 * the `url` of its preview or the `error` that there is instead, and the `failure` of its last teaching. It lists as
 * `taught` each {label, zone, view, undo} that it became. `shown` is the id of one of them.
 */
export const stage = new Store(EMPTY);
let lastId = 0;

export const sourceOf = ({ live, pictures, shown }) => live ?? pictures.find(({ id }) => id === shown);

export function amend(id, changes) {
  const amended = (source) => (source?.id === id ? { ...source, ...changes } : source);
  stage.update({ live: amended(stage.state.live), pictures: stage.state.pictures.map(amended) });
}

/** The teaching with this undo key has been taken back. */
export function unmarkTaught(key) {
  const unmarked = (picture) => ({ ...picture, taught: picture.taught.filter(({ undo }) => undo !== key) });
  stage.update({ pictures: stage.state.pictures.map(unmarked) });
}

export const pictureOf = (id) => stage.state.pictures.find((each) => each.id === id);

/** The label that a picture was last taught as. It can teach each zone, and something outside the zones. */
export const taughtAs = ({ taught }, zone = null) => taught.findLast((each) => each.zone === zone)?.label;

export const setBox = (box) => amend(sourceOf(stage.state).id, { box });

/** What is in view now. A picture goes to the server as the file it is, so the answer is the command line's. */
export async function takeShot() {
  const source = sourceOf(stage.state);
  return source.image ? source : { ...source, image: await camera.grab() };
}

export const setPoint = (point) => amend(stage.state.shown, { point });

export function clear(problem = null) {
  camera.stop();
  for (const { url } of stage.state.pictures) URL.revokeObjectURL(url);
  stage.update({ ...EMPTY, problem });
}

/** New files replace the old, which would else be taught along with them. */
export function openPictures(files) {
  clear();
  const pictures = files.map((image) => ({ id: ++lastId, image, box: null, taught: [] }));
  stage.update({ pictures });
  show(pictures[0].id);
}

export function show(id) {
  stage.update({ shown: id });
  loadPreview(id);
}

const loading = new Map();

/** The server makes it, since browsers cannot read some formats, and turn others differently. Gives the picture. */
export async function loadPreview(id) {
  const picture = pictureOf(id);
  if (picture && !picture.url && !loading.has(id)) loading.set(id, fetchPreview(picture));
  await loading.get(id);
  return pictureOf(id);
}

async function fetchPreview({ id, image }) {
  const preview = await api.preview(image).catch((error) => ({ error }));
  amend(id, { error: null, ...preview });
  loading.delete(id);
  if (preview.error?.status === 0) setTimeout(loadPreview, RETRY_MS, id);
}

const videoSize = () => [camera.video.videoWidth, camera.video.videoHeight];
let starting = false;

export async function startCamera(deviceId) {
  if (starting) return;
  starting = true;
  clear();
  try {
    await camera.start(deviceId, () => clear("The camera was disconnected."));
    const next = await camera.nextDevice();
    // Pictures may have been dropped while the browser asked for permission.
    if (stage.state.pictures.length) camera.stop();
    else stage.update({ live: { id: ++lastId, size: videoSize(), box: null, next } });
  } catch (error) {
    if (!stage.state.pictures.length) clear(error.message);
  }
  starting = false;
}

// A phone was turned.
camera.video.onresize = () => stage.state.live && amend(stage.state.live.id, { size: videoSize() });
