// How the question is asked: the method, the camera, and the threshold.

import * as api from "../api.js";
import { settings } from "../state/answers.js";
import { openDialog } from "../state/dialog.js";
import { gallery } from "../state/gallery.js";
import { sourceOf, stage } from "../state/stage.js";
import { html, useRef, useState, useStore } from "../ui.js";
import { percent } from "../words.js";
import { Button, Choice } from "./controls.js";
import { Sheet } from "./dialog.js";

/** Enough for the server to tell that a file is too large, or no calibration. */
const MOST_BYTES = 4_000_001;
const OTHER_SHAPE = 0.01;

function Calibration() {
  const [text, setText] = useState(settings.state.camera);
  const file = useRef();
  const size = sourceOf(stage.state)?.size;
  const load = async ({ target }) => target.files[0] && setText(await target.files[0].slice(0, MOST_BYTES).text());
  const accept = async () => {
    const camera = text.trim();
    const checked = camera && (await api.checkCalibration(camera).catch((error) => error));
    if (checked instanceof Error) return checked;
    const [across, down] = size && checked.size ? size.map((side, axis) => side / checked.size[axis]) : [1, 1];
    if (Math.abs(across / down - 1) > OTHER_SHAPE)
      return new Error(`This is for pictures of ${checked.size.join(" × ")}, and the one in view has another shape`);
    settings.update({ camera });
  };
  return html`
    <${Sheet} title="The camera" action="Use" onAccept=${accept}>
      <p class="muted">
        With its calibration, meshes and things of known width get their axes and their place in millimetres.
        ${size && ` Numbers are in pixels of the ${size.join(" × ")} in view.`}
      </p>
      <label class="field">
        FX,FY,CX,CY[,K1,…], or a file of OpenCV or ROS
        <textarea rows="5" spellcheck=${false} value=${text} onInput=${({ target }) => setText(target.value)} />
      </label>
      <div class="row"><${Button} onClick=${() => file.current.click()}>Load a file<//></div>
      <input ref=${file} type="file" accept=".yaml,.yml,.xml,.json" hidden onChange=${load} />
    <//>
  `;
}

/** The part that Inspect expects. One that has been renamed or forgotten stays listed, as the answer says. */
function Part() {
  const { part } = settings.state;
  const objects = (gallery.state.labels ?? []).filter(({ kind, zone }) => kind === "object" && !zone);
  const names = new Set(["", ...objects.map(({ label }) => label), part]);
  return html`
    <${Choice} words="Part" options=${[...names].map((name) => [name, name || "Any"])} value=${part}
      onChoose=${(part) => settings.update({ part })} />
  `;
}

function Slider({ name, words, title, ...range }) {
  const onInput = ({ target }) => settings.update({ [name]: target.valueAsNumber });
  return html`
    <label class="field" title=${title}>
      <span>${words}</span>
      <input type="range" ...${range} onInput=${onInput} />
    </label>
  `;
}

export function Settings() {
  const { question, methods: chosen, threshold, camera, tolerance } = useStore(settings);
  const { methods, locating_methods, inspecting_methods, min_confidence } = useStore(gallery);
  const least = threshold ?? min_confidence ?? 0;
  const offered = { recognize: methods, locate: locating_methods, inspect: inspecting_methods }[question];
  return html`
    <div class="row settings">
      <${Choice} words="Method" options=${offered.map((name) => [name, name])} value=${chosen[question] ?? offered[0]}
        onChoose=${(name) => settings.update({ methods: { ...chosen, [question]: name } })} />
      ${
        question === "locate" &&
        html`
          <div class="field">
            Camera
            <${Button} onClick=${() => openDialog(Calibration, {})}>${camera ? "Change…" : "Calibration…"}<//>
          </div>
        `
      }
      ${
        question === "inspect"
          ? html`
            <${Part} />
            <${Slider} key="tolerance" name="tolerance" words="Tolerance ${tolerance.toFixed(2)}"
              title="Above 1, more parts pass" min="0.5" max="3" step="0.05" value=${tolerance} />
          `
          : html`
            <${Slider} key="threshold" name="threshold" words="Threshold ${percent(least)}"
              title="Below this confidence, nothing is named" min="0" max="1" step="0.01" value=${least} />
          `
      }
    </div>
  `;
}
