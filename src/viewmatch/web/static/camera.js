// The browser's camera.

const JPEG_QUALITY = 0.9;
const REASONS = {
  NotAllowedError: "The camera was refused. Allow it in the browser's settings for this page, or choose pictures.",
  NotFoundError: "No camera was found. Connect one, or choose pictures.",
  NotReadableError: "The camera cannot be read. Another program may be using it.",
};

/** It lives outside the rendered page, which shows it while it plays. */
export const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
const canvas = document.createElement("canvas");

/** Throws an error whose message tells the user what to do. `onLost` is called if the camera goes away. */
export async function start(deviceId, onLost) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow the camera only over HTTPS here. Serve with --cert and --key, or choose pictures.");
  }
  stop();
  const choice = deviceId ? { deviceId: { exact: deviceId } } : { facingMode: "environment" };
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { height: 480, ...choice } });
    video.srcObject.getVideoTracks()[0].onended = onLost;
    await video.play();
  } catch (error) {
    stop();
    throw new Error(REASONS[error.name] ?? `The camera did not start: ${error.message}`);
  }
}

export function stop() {
  for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  video.srcObject = null;
}

/** The id of the camera after the one in use, or null if there is no other. */
export async function nextDevice() {
  const devices = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  const used = video.srcObject?.getVideoTracks()[0].getSettings().deviceId;
  const index = devices.findIndex(({ deviceId }) => deviceId === used);
  return devices.length > 1 ? devices[(index + 1) % devices.length].deviceId : null;
}

/** The present frame as a JPEG. */
export function grab() {
  Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
}

/** The colours of a region of the present frame on a coarse grid, by which to tell that the view has changed. */
export function glance(region) {
  const side = 16;
  const pen = new OffscreenCanvas(side, side).getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(video, ...(region ?? [0, 0, video.videoWidth, video.videoHeight]), 0, 0, side, side);
  return pen.getImageData(0, 0, side, side).data;
}
