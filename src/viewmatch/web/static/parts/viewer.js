// The camera or the chosen pictures, and the ways to bring them in.

import { CENTRED, centreOf } from "../boxes.js";
import { video } from "../camera.js";
import { dialog, openDialog } from "../state/dialog.js";
import {
  clear,
  loadPreview,
  openPictures,
  setBox,
  setPoint,
  show,
  sourceOf,
  stage,
  startCamera,
} from "../state/stage.js";
import { classes, html, useEffect, useLayoutEffect, useRef, useState, useStore } from "../ui.js";
import { joined, quoted, sentence, titleOf } from "../words.js";
import { Button } from "./controls.js";
import { Crop } from "./crop.js";
import { Frame, Point } from "./frame.js";
import { isMesh, Mesh, MESH_SUFFIXES } from "./mesh.js";
import { Overlay } from "./overlay.js";

function receive(files) {
  if (!files.length || dialog.state.Content) return;
  const meshes = [...files].filter(isMesh);
  if (meshes.length) openDialog(Mesh, { file: meshes[0], others: files.length - 1 });
  else openPictures([...files]);
}

/** Takes files that are dropped or pasted anywhere on the page. True while some are dragged over it. */
function useDropping() {
  const [dropping, setDropping] = useState(false);
  useLayoutEffect(() => {
    const take = (event, { files }) => {
      if (files.length) event.preventDefault();
      setDropping(false);
      receive(files);
    };
    document.onpaste = (event) => take(event, event.clipboardData);
    document.ondrop = (event) => take(event, event.dataTransfer);
    document.ondragleave = () => setDropping(false);
    document.ondragover = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      setDropping(true);
    };
  }, []);
  return dropping;
}

function Video() {
  const holder = useRef();
  useLayoutEffect(() => holder.current.append(video), []);
  return html`<div class="picture" ref=${holder} />`;
}

function Scene({ source, problem }) {
  if (source?.size) {
    return html`
      <${Frame} key=${source.id} size=${source.size} box=${source.box} onBox=${setBox}>
        ${source.url ? html`<img class="picture" src=${source.url} alt=${source.image.name} />` : html`<${Video} />`}
        <${Overlay} size=${source.size} />
        ${source.point && html`<${Point} point=${source.point} onPoint=${setPoint} />`}
      <//>
    `;
  }
  if (source && !source.error) return html`<p class="muted">Reading the picture…</p>`;
  if (source) problem = `${source.image.name}: ${source.error.message}.`;
  return html`
    <div class="welcome">
      <img src="static/icon.svg" alt="" width="56" height="56" />
      ${
        problem
          ? html`<p class="problem" role="alert">${problem}</p>`
          : html`<h2>Show it something</h2>
            <p class="muted">Start the camera, or drop or paste pictures or a mesh anywhere on this page.</p>`
      }
    </div>
  `;
}

function Slide({ picture: { id, image, url, box, error, taught, failure }, shown }) {
  const element = useRef();
  useEffect(() => {
    const watcher = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && loadPreview(id));
    watcher.observe(element.current);
    return () => watcher.disconnect();
  }, [id]);
  const cause = failure ?? error?.message;
  const last = taught.at(-1);
  const title = joined(image.name, last && `taught as ${quoted(titleOf(last))}`, cause && sentence(cause));
  return html`
    <button ref=${element} class=${classes({ taught: last, failed: cause })} title=${title} aria-label=${title}
      aria-pressed=${shown} tabindex=${shown ? 0 : -1} onClick=${() => show(id)}>
      ${url && html`<${Crop} url=${url} box=${box} />`}
    </button>
  `;
}

/** One stop for the Tab key, however many pictures there are. */
function Strip({ pictures, shown }) {
  const step = (event) => {
    const at = pictures.findIndex(({ id }) => id === shown) + { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!pictures[at]) return;
    event.preventDefault();
    show(pictures[at].id);
    event.currentTarget.children[at].focus();
  };
  return html`
    <div id="strip" role="toolbar" aria-label="Chosen pictures" onKeyDown=${step}>
      ${pictures.map((each) => html`<${Slide} key=${each.id} picture=${each} shown=${each.id === shown} />`)}
    </div>
  `;
}

export function Viewer() {
  const { live, pictures, shown, problem } = useStore(stage);
  const source = sourceOf(stage.state);
  const dropping = useDropping();
  const files = useRef();
  const choose = ({ target }) => {
    receive(target.files);
    target.value = ""; // So that the same file can be chosen again.
  };
  return html`
    <section id="viewer" class="card" aria-label="Camera or picture">
      <div class="toolbar">
        <${Button} class=${source ? "" : "primary"} onClick=${() => (live ? clear() : startCamera())}>
          ${live ? "Stop camera" : "Start camera"}
        <//>
        <${Button} onClick=${() => files.current.click()}>Choose files<//>
        <${Button} off=${!source?.size} title="Or drag a box on the picture"
          onClick=${() => setBox(source.box ? null : CENTRED)}>
          ${source?.box ? "Remove box" : "Add box"}
        <//>
        <${Button} off=${!source?.url} title="Such as where to grip. It is taught and located with the thing."
          onClick=${() => setPoint(source.point ? null : centreOf(source.box ?? CENTRED))}>
          ${source?.point ? "Remove point" : "Add point"}
        <//>
        <input id="files" ref=${files} type="file" accept="image/*,.heic,.heif,${MESH_SUFFIXES}" multiple hidden
          onChange=${choose} />
      </div>
      <div id="stage" class=${classes({ well: true, dropping, lost: live?.lost })}>
        <${Scene} source=${source} problem=${problem} />
        ${live?.next && html`<${Button} class="small corner" onClick=${() => startCamera(live.next)}>Switch camera<//>`}
      </div>
      ${pictures.length > 1 && html`<${Strip} pictures=${pictures} shown=${shown} />`}
    </section>
  `;
}
