// The line to facesim: commands, files and camera frames go out; changes of state and pictures come back.
const ENDED = 4000, REFUSED = 4003, RETRY_MS = 1000, CAMERA_MS = 1000 / 30;
const secret = new URLSearchParams(location.search).get("secret") ?? "";

/** What facesim says. `heard` counts the commands that it answers. */
export const state = Vue.shallowReactive({ readings: Vue.shallowReactive({}) });
/** What only this page knows. */
export const page = Vue.shallowReactive({
  trouble: "Starting ...", notice: {}, noticed: false, sent: 0, opening: "", camera: null, connections: 0,
});
/** The stage's canvas, and the video's. */
export const canvases = [];
let socket, shown = Promise.resolve();

export const address = (path) => `${path}?secret=${encodeURIComponent(secret)}`;

export function send(...command) {
  if (socket.readyState !== WebSocket.OPEN) return;
  socket.send(JSON.stringify(command));
  page.sent += 1;
}

export function notify(text, failed = true, file = null) {
  Object.assign(page, { notice: { text, failed, file }, noticed: true });
}

export function connect() {
  const own = socket = new WebSocket(new URL(address("socket"), location).href.replace(/^http/, "ws"));
  own.binaryType = "arraybuffer";
  own.onopen = () => { page.sent = 0; };
  own.onmessage = ({ data }) => {
    shown = shown.then(() => typeof data === "string" ? update(own, JSON.parse(data)) : paint(data)).catch(reportError);
  };
  own.onclose = async ({ code, reason }) => {
    await shown;
    stopCamera();
    if (code === REFUSED) {
      page.trouble = "This address is out of date or incomplete. Open the whole of the one that facesim printed last.";
    } else if (code === ENDED) {
      page.trouble = `The viewer has ended${reason && `: ${reason}`}. Run facesim view again, and open its new address.`;
    } else {
      page.trouble = "The connection to facesim is lost. Trying again ...";
      setTimeout(connect, RETRY_MS);
    }
  };
}

function update(own, { readings, notice, ...changes }) {
  Object.assign(state.readings, readings);
  Object.assign(state, changes);
  if (changes.layout) Object.assign(page, { trouble: "", connections: page.connections + 1 });
  if (notice) notify(notice.text, notice.failed ?? false, notice.file);
  if (changes.camera === false) stopCamera();
  requestAnimationFrame(() => own.readyState === WebSocket.OPEN && own.send('["shown"]')); // a hidden page asks for no more
}

async function paint(data) {
  const picture = await createImageBitmap(new Blob([new Uint8Array(data, 1)], { type: "image/jpeg" }));
  const canvas = canvases[new Uint8Array(data)[0]];
  if (canvas.width !== picture.width || canvas.height !== picture.height) {
    [canvas.width, canvas.height] = [picture.width, picture.height];
  }
  canvas.getContext("bitmaprenderer", { alpha: false }).transferFromImageBitmap(picture);
}

export async function open([...files]) {
  if (!files.length) return;
  const body = new FormData();
  files.forEach((file) => body.append("file", file));
  Object.assign(page, { opening: `Opening ${files[0].name} ...`, noticed: false });
  try {
    const answer = await fetch(address("open"), { method: "POST", body });
    if (!answer.ok) notify(await answer.text());
  } catch {
    notify(`${files[0].name}: it could not be sent; name it to facesim view instead`);
  }
  page.opening = "";
}

export async function useCamera(on) {
  stopCamera();
  if (!on) return send("camera", false);
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  try {
    page.camera = video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480 } });
    await video.play();
  } catch (error) {
    stopCamera();
    return notify(`The camera cannot be used (${error.message}); allow it for this page, and close what else uses it`);
  }
  send("camera", true);
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight), stream = video.srcObject;
  while (stream.active) {
    const pause = new Promise((resolve) => setTimeout(resolve, CAMERA_MS));
    canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
    const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
    if (stream.active && !socket.bufferedAmount) socket.send(jpeg);
    await pause;
  }
  if (page.camera === stream) useCamera(false); // it was unplugged
}

function stopCamera() {
  page.camera?.getTracks().forEach((track) => track.stop());
  page.camera = null;
}
