// The server's HTTP API and its WebSocket.

import { inPixels, inShares } from "./boxes.js";
import { inPageWords } from "./words.js";

const LISTING_MS = 10_000;
/** The first answer after an install waits for the compiler, and a change for other programs that hold the file. */
const WORK_MS = 180_000;
const MESH_MS = 900_000;

export class ApiError extends Error {
  /** `status` is 0 if the server did not answer. */
  constructor(message, status = 0) {
    super(inPageWords(message));
    this.status = status;
  }
}

const gone = () => new ApiError("the server does not answer");

/** A list is a repeated field, and what is null or empty is left out. */
function filled(form, fields) {
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null && value !== "") form.append(name, value);
  }
  return form;
}

const address = (path, fields) => `api/${path}?${filled(new URLSearchParams(), fields)}`;
const asJson = (response) => response.json();
const asPicture = async (response) => ({ url: URL.createObjectURL(await response.blob()), headers: response.headers });

async function request(method, path, fields, { limit = WORK_MS, read = asJson, signal, keepalive } = {}) {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), limit);
  signal?.addEventListener("abort", () => stop.abort());
  const [url, body] = method === "POST" ? [`api/${path}`, filled(new FormData(), fields)] : [address(path, fields)];
  try {
    const response = await fetch(url, { method, body, keepalive, signal: stop.signal });
    if (response.ok) return await read(response);
    const refusal = await response.json().catch(() => ({}));
    throw new ApiError(refusal.error ?? `the server failed with status ${response.status}`, response.status);
  } catch (error) {
    throw error instanceof ApiError ? error : gone();
  } finally {
    clearTimeout(timer);
  }
}

// A shot is {image, size, box}: the bytes of a picture, its width and height, and a box or null. It may have a point.
const upload = ({ image, size, box }) => ({ image, box: inPixels(box, size)?.join() });

/** The `question` is "recognize", "locate" or "inspect". */
export const ask = (shot, { question, ...options }, signal) =>
  request("POST", question, { ...upload(shot), ...options }, { signal });
export const drawDefects = (shot, { question, ...options }) =>
  request("POST", "draw-defects", { ...upload(shot), ...options }, { read: asPicture });
export const explain = (shot, options) =>
  request("POST", "explain", { ...upload(shot), ...options }, { read: asPicture });

/** Where the thing in the example's box is in the picture, or null. */
export async function carry(example, { image, size }, signal) {
  const fields = { ...upload(example), example: example.image, image };
  const { box } = await request("POST", "carry", fields, { signal });
  return box && inShares(box, size);
}

export const checkCalibration = (camera) => request("POST", "calibration", { camera });

export async function preview(image) {
  const { url, headers } = await request("POST", "preview", { image }, { read: asPicture });
  return { url, size: headers.get("picture-size").split(",").map(Number) };
}

export const overview = (seen, undo) => request("GET", "gallery", { seen, undo }, { limit: LISTING_MS });
export const view = (id) => request("GET", `views/${id}`, {}, { limit: LISTING_MS });
export const views = (fields) => request("GET", "views", fields, { limit: LISTING_MS });
/** A stamp makes the address a new one when another picture takes the id, as in a gallery that was replaced. */
export const picture = ({ view, stamp }, side) => `${address(`views/${view}/picture`, { side })}#${stamp}`;

// Each change takes `seen`, the stamps of what the user was shown, and `undo`, the key that takes it back.
export const teach = (shot, fields) =>
  request("POST", "teach", { ...upload(shot), point: inPixels(shot.point, shot.size)?.join(), ...fields });
export const teachMesh = (fields) => request("POST", "teach-mesh", fields, { limit: MESH_MS });
export const rename = (fields) => request("POST", "rename", fields);
export const move = (fields) => request("POST", "move", fields);
export const renameZone = (fields) => request("POST", "rename-zone", fields);
export const forgetZone = (fields) => request("DELETE", "zones", fields);
export const forgetLabel = (fields) => request("DELETE", "labels", fields);
export const forgetViews = (fields) => request("DELETE", "views", fields);
export const undo = (key) => request("POST", "undo", { undo: key });
export const dropUndo = (key) => request("DELETE", "undo", { undo: key }, { keepalive: true });

/** Questions about a camera's frames, one at a time, so that answers never lag. `signal` closes the connection. */
export class Frames {
  #socket = null;
  #options = null;
  #signal;

  constructor(signal) {
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#drop());
  }

  ask(shot, { question, ...options }) {
    const kind = question === "inspect" ? { inspect: true } : { locate: question === "locate", steady: true };
    return this.#exchange(shot, { ...options, ...kind });
  }

  /** Where that which the box held in the first shot is now, or null. Each shot has that first box. */
  async follow(shot) {
    const { box } = await this.#exchange(shot, { follow: true });
    return box && inShares(box, shot.size);
  }

  async #exchange(shot, options) {
    if (this.#signal.aborted) throw gone(); // Nothing would close a new connection.
    if (this.#socket?.readyState !== WebSocket.OPEN) {
      this.#socket = new WebSocket(new URL("api/frames", location.href).href.replace(/^http/, "ws"));
      this.#options = null;
      await this.#next("open", LISTING_MS);
    }
    const { image, box } = upload(shot);
    const text = JSON.stringify({ ...options, box });
    // New options make the server forget what it was following.
    if (text !== this.#options) this.#socket.send((this.#options = text));
    this.#socket.send(image);
    const answer = JSON.parse((await this.#next("message", WORK_MS)).data);
    if (answer.error) throw new ApiError(answer.error, 422);
    return answer;
  }

  #next(type, limit) {
    const timer = setTimeout(() => this.#drop(), limit);
    return new Promise((resolve, reject) => {
      this.#socket[`on${type}`] = resolve;
      this.#socket.onclose = () => reject(gone());
    }).finally(() => clearTimeout(timer));
  }

  /** A server that hangs would not confirm the closing, so nobody waits for that. */
  #drop() {
    this.#socket?.close();
    this.#socket?.onclose();
  }
}
