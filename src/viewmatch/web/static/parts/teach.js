// The form that teaches what is in view.

import { around, CENTRED } from "../boxes.js";
import { answers } from "../state/answers.js";
import { gallery } from "../state/gallery.js";
import { kindOf, lesson, setField, setName, spendLesson } from "../state/lesson.js";
import { setBox, sourceOf, stage, takeShot } from "../state/stage.js";
import { hold, release, teach, teaching } from "../state/teaching.js";
import { classes, html, useRef, useStore } from "../ui.js";
import { plain } from "../words.js";
import { Button, Segments } from "./controls.js";
import { Crop } from "./crop.js";

const SUGGESTIONS = 30;
const KINDS = [
  ["object", "Object"],
  ["scene", "Place"],
];
/** A press this soon after a box was proposed is the rest of a double click, not an approval. */
const GLANCE_MS = 600;

for (const type of ["pointerup", "pointercancel", "keyup", "blur"]) addEventListener(type, release);

/** The region in which something was recognised, or else the middle of the picture. */
export function proposedBox() {
  const { answer, shot } = answers.state;
  const found = answer?.detections?.[0] ?? answer;
  return found?.label && found.corners ? around(found.corners, shot.size) : CENTRED;
}

function hint({ source, holdable, kind, needsBox }) {
  if (!source) return "First start the camera, or choose files.";
  if (needsBox) return "Drag a box around the thing, so that the room is not taught with it.";
  if (holdable) return kind === "object" ? "Keep the thing in the box, and turn it while you hold." : "Look around while you hold.";
  if (source.box) return "Only what is in the box is taught.";
  return kind === "object" ? "The whole picture is taught. Drag a box to leave out the backdrop." : "The whole picture is taught.";
}

function Field({ name, words, ...rest }) {
  const onInput = ({ target }) => setField(name, target.value);
  return html`<label class="field">${words}<input value=${lesson.state[name]} onInput=${onInput} ...${rest} /></label>`;
}

function Suggestions({ name }) {
  const wanted = plain(name);
  const known = (gallery.state.labels ?? []).filter(({ label }) => plain(label).includes(wanted)).slice(0, SUGGESTIONS);
  return html`<datalist id="known-labels">${known.map(({ label }) => html`<option value=${label} />`)}</datalist>`;
}

export function Teach() {
  useStore(gallery);
  const { name, size } = useStore(lesson);
  const { live, pictures } = useStore(stage);
  const { held } = useStore(teaching);
  const [form, proposedAt] = [useRef(), useRef(-Infinity)];
  const [source, kind] = [sourceOf(stage.state), kindOf(lesson.state)];
  const needsBox = Boolean(live) && kind === "object" && !live.box;
  const untaught = pictures.filter(({ taught }) => !taught);

  const justProposed = () => performance.now() - proposedAt.current < GLANCE_MS;
  // A size holds for one frame only, since the thing would not go on filling the box.
  const holdable = live && !(kind === "object" && size);
  const canHold = () => holdable && !needsBox && !justProposed() && form.current.checkValidity();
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
      setBox(proposedBox());
    } else if (source?.size && !justProposed() && form.current.reportValidity()) teach(takeShot(), spendLesson());
  };
  const teachRest = () => {
    if (!form.current.reportValidity()) return;
    const fields = spendLesson();
    for (const picture of untaught) teach(picture, fields);
  };
  const holding = {
    onPointerDown: (event) => event.button === 0 && press(event),
    onKeyDown: (event) => [" ", "Enter"].includes(event.key) && press(event),
    // The click that ends a hold has been served. One with no pointer behind it comes from Enter or a screen reader.
    onClick: (event) => event.detail > 0 && canHold() && event.preventDefault(),
    onContextMenu: (event) => event.preventDefault(), // A long touch would open it.
  };

  return html`
    <form id="teach" ref=${form} class="card" aria-labelledby="teach-title" autocomplete="off" novalidate onSubmit=${submit}>
      <header>
        <h2 id="teach-title" class="eyebrow">Teach</h2>
        <${Segments} name="Kind" options=${KINDS} value=${kind} onChoose=${(chosen) => setField("kind", chosen)} />
      </header>
      <input aria-label="Name" placeholder="Name it" list="known-labels" dir="auto" required value=${name}
        onInput=${({ target }) => setName(target.value)} />
      <${Suggestions} name=${name} />
      <div class="row">
        <${Field} name="pose" words="Pose, if known" placeholder="yaw=30, pitch=10" />
        <${Field} name="size" words="Width, mm" type="number" min="0" step="any" disabled=${kind !== "object"}
          title="Of a flat thing that fills the box, or else the picture. With a camera, it gives a metric pose." />
      </div>
      <div class="action">
        <div id="crop" class="well">${source?.size && !needsBox && html`<${Crop} url=${source.url} box=${source.box} />`}</div>
        <div class="row">
          <${Button} id="hold" type="submit" class=${classes({ primary: true, held })} off=${!source?.size} ...${holding}>
            ${needsBox ? "Place a box" : holdable || !source ? "Hold to teach" : "Teach this"}
          <//>
          ${pictures.length > 1 && html`
            <${Button} id="teach-all" off=${!untaught.length} onClick=${teachRest}>
              ${untaught.length === pictures.length ? `Teach all ${pictures.length}` : `Teach rest (${untaught.length})`}
            <//>
          `}
        </div>
        <p class="muted hint">${hint({ source, holdable, kind, needsBox })}</p>
      </div>
    </form>
  `;
}
