// The form that teaches what is in view.

import { around, CENTRED, inShares } from "../boxes.js";
import { answers } from "../state/answers.js";
import { openDialog } from "../state/dialog.js";
import { gallery, labelsOfZone, normal } from "../state/gallery.js";
import { kindOf, lesson, setField, setName, spendLesson, teachLesson } from "../state/lesson.js";
import { setBox, sourceOf, stage, takeShot, taughtAs } from "../state/stage.js";
import { hold, release, teach, teaching } from "../state/teaching.js";
import { classes, html, useRef, useStore } from "../ui.js";
import { Button, Segments, Suggestions } from "./controls.js";
import { Crop } from "./crop.js";
import { Review } from "./review.js";

const KINDS = [
  ["object", "Object"],
  ["scene", "Place"],
  ["zone", "Zone"],
];
/** A press this soon after a box was proposed is the rest of a double click, not an approval. */
const GLANCE_MS = 600;

for (const type of ["pointerup", "pointercancel", "keyup", "blur"]) addEventListener(type, release);

/** The region in which something was recognised, or else a frame in the middle, to hold the thing in. */
function proposedBox() {
  const { answer, shot } = answers.state;
  const found = answer?.detections?.[0] ?? answer;
  return found?.label && found.corners ? around(found.corners, shot.size) : CENTRED;
}

/** What a press would teach: `box` is the region, and the rest says what stands in the way. */
function plan(source, live, { zone, pose, size }, kind) {
  if (!source?.size) return { off: true, hint: "First start the camera, or choose files." };
  const { box } = source;
  if (kind === "zone") {
    const [known] = labelsOfZone(zone);
    if (known && box) return { off: true, hint: "That zone has its box. Name a new zone, or remove this box." };
    if (known)
      return { box: inShares(known.box, known.frame_size), hint: "Teach each state of the zone, in several lights." };
    if (box) return { box, hint: "The box becomes the zone. The camera must stay put." };
    return { needsBox: true, hint: "Drag a box around the spot to watch." };
  }
  if (live && !box && kind === "object")
    return { needsBox: true, hint: "Drag a box around the thing, so that the room is not taught with it." };
  if (pose.trim()) return { box, single: true, hint: "A pose is that of one view, so only this one is taught." };
  if (live && kind === "scene") return { box, holdable: true, hint: "Look around while you hold." };
  // A size holds for one frame only, since the thing would not go on filling the box.
  if (live?.lost) return { box, holdable: true, hint: "The thing is lost. Nothing is taught until it is found again." };
  if (live && !size) return { box, holdable: true, hint: "Turn the thing slowly while you hold. The box follows it." };
  if (box) return { box, hint: "Only what is in the box is taught." };
  return { hint: `The whole picture is taught.${kind === "object" ? " Drag a box to leave out the backdrop." : ""}` };
}

function Field({ name, words, ...rest }) {
  const onInput = ({ target }) => setField(name, target.value);
  return html`<label class="field">${words}<input value=${lesson.state[name]} onInput=${onInput} ...${rest} /></label>`;
}

export function Teach() {
  const labels = useStore(gallery).labels ?? [];
  const { name, zone } = useStore(lesson);
  const { live, pictures } = useStore(stage);
  const { held } = useStore(teaching);
  const [form, proposedAt] = [useRef(), useRef(-Infinity)];
  const [source, kind] = [sourceOf(stage.state), kindOf(lesson.state)];
  const { box, off, needsBox, holdable, single, hint } = plan(source, live, lesson.state, kind);
  const zoned = kind === "zone";
  const known = labels.filter((info) => Boolean(info.zone) === zoned);
  const untaught = pictures.filter((picture) => !taughtAs(picture, zoned ? normal(zone) : null));

  const justProposed = () => performance.now() - proposedAt.current < GLANCE_MS;
  const canHold = () => holdable && !justProposed() && form.current.checkValidity();
  const press = (event) => {
    if (event.repeat) return event.preventDefault();
    if (!canHold()) return;
    event.preventDefault();
    hold(spendLesson());
  };
  const submit = (event) => {
    event.preventDefault();
    if (needsBox) {
      proposedAt.current = performance.now();
      setBox(zoned ? CENTRED : proposedBox());
    } else if (!off && !justProposed() && form.current.reportValidity())
      teachLesson((fields) => teach(takeShot(), fields));
  };
  const teachRest = () => {
    if (!form.current.reportValidity()) return;
    if (!zoned && pictures.some(({ box }) => box)) return openDialog(Review, { untaught });
    // A new zone gets its box from the picture that it was drawn on, which therefore goes first.
    const rest = untaught.filter(({ id }) => id !== source.id).map((picture) => ({ ...picture, box: null }));
    const shots = rest.length < untaught.length ? [source, ...rest] : rest;
    teachLesson((fields) => Promise.all(shots.map((shot) => teach(shot, fields))));
  };
  const holding = {
    onPointerDown: (event) => event.button === 0 && press(event),
    onKeyDown: (event) => [" ", "Enter"].includes(event.key) && press(event),
    // The click that ends a hold has been served. One with no pointer behind it comes from Enter or a screen reader.
    // The second click of a double click means nothing.
    onClick: (event) => (event.detail > 1 || (event.detail > 0 && canHold())) && event.preventDefault(),
    onContextMenu: (event) => event.preventDefault(), // A long touch would open it.
  };

  return html`
    <form id="teach" ref=${form} class="card" aria-labelledby="teach-title" autocomplete="off" novalidate
      onSubmit=${submit}>
      <header>
        <h2 id="teach-title" class="eyebrow">Teach</h2>
        <${Segments} name="Kind" options=${KINDS} value=${kind} onChoose=${(chosen) => setField("kind", chosen)} />
      </header>
      <input id="name" aria-label="Name" placeholder=${zoned ? "Name its state, such as free" : "Name it"}
        list="known-labels" dir="auto" required value=${name} onInput=${({ target }) => setName(target.value)} />
      <${Suggestions} id="known-labels" names=${known.map(({ label }) => label)} typed=${name} />
      <div class="row" hidden=${!zoned}>
        <${Field} name="zone" words="Which zone" placeholder="such as bay1" list="known-zones" dir="auto"
          required=${zoned} />
        <${Suggestions} id="known-zones" names=${zoned ? known.map((info) => info.zone) : []} typed=${zone} />
      </div>
      <div class="row" hidden=${zoned}>
        <${Field} name="pose" words="Pose, if known" placeholder="yaw=30, pitch=10" />
        <${Field} name="size" words="Width, mm" type="number" min="0" step="any" disabled=${kind !== "object"}
          title="Of a flat thing that fills the box, or else the picture. With a camera, it gives a metric pose." />
      </div>
      <div class="action">
        <div id="crop" class="well" role="img" aria-label="What will be taught" title="What will be taught">
          ${!off && !needsBox && html`<${Crop} url=${source.url} box=${box} />`}
        </div>
        <div class="row">
          <${Button} id="hold" type="submit" class=${classes({ primary: true, held })} off=${off} ...${holding}>
            ${needsBox ? "Place a box" : holdable || !(source || zoned) ? "Hold to teach" : "Teach this"}
          <//>
          ${
            pictures.length > 1 &&
            html`
            <${Button} id="teach-all" off=${!untaught.length || single || (zoned && (off || needsBox))}
              onClick=${(event) => event.detail > 1 || teachRest()}>
              ${untaught.length < pictures.length ? `Teach rest (${untaught.length})` : `Teach all ${pictures.length}`}
            <//>
          `
          }
        </div>
        <p class="muted hint">${hint}</p>
      </div>
    </form>
  `;
}
