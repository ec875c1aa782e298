// The server's HTTP API and its WebSocket.

export class ApiError extends Error {
  /** `status` is 0 if the server did not answer. */
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

const gone = () => new ApiError("the server does not answer");

async function request(method, path, body) {
  const response = await fetch(`api/${path}`, { method, body }).catch(() => Promise.reject(gone()));
  const answer = await response.json().catch(() => ({ error: `the server failed with status ${response.status}` }));
  if (answer.error) throw new ApiError(answer.error, response.status);
  return answer;
}

function post(path, fields) {
  const form = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null) form.append(name, value);
  }
  return request("POST", path, form);
}

// A shot is {image, box}: the bytes of a picture, and "left,top,width,height" or null.
export const ask = (shot, locate) => post(locate ? "locate" : "recognize", shot);
export const teach = (shot, lesson) => post("teach", { ...shot, ...lesson });
export const labels = () => request("GET", "labels");
export const views = (label, limit) => request("GET", `views?${new URLSearchParams({ label, limit })}`);
export const rename = (old, name, force) => post("rename", { old, new: name, force });
export const forget = (label) => request("DELETE", `labels?${new URLSearchParams({ label })}`);
export const forgetViews = (ids) => request("DELETE", `views?${ids.map((view) => `view=${view}`).join("&")}`);
export const thumbnail = (view) => `api/views/${view}/picture?side=128`;

let socket = null;

function nextEvent(type) {
  return new Promise((resolve, reject) => {
    socket[`on${type}`] = resolve;
    socket.onclose = () => reject(gone());
  });
}

/** Like `ask`, over the WebSocket, which is opened as needed. One frame at a time, so answers never lag. */
export async function askLive({ image, box }, locate) {
  if (socket?.readyState !== WebSocket.OPEN) {
    socket = new WebSocket(new URL("api/frames", location.href).href.replace(/^http/, "ws"));
    await nextEvent("open");
  }
  socket.send(JSON.stringify({ locate, box }));
  socket.send(image);
  const answer = JSON.parse((await nextEvent("message")).data);
  if (answer.error) throw new ApiError(answer.error, 422);
  return answer;
}
