// The dialog for a mesh that was dropped or chosen.

import { dialog, openDialog } from "../state/dialog.js";
import { teachMesh } from "../state/teaching.js";
import { html, useState } from "../ui.js";
import { counted } from "../words.js";
import { Choice } from "./controls.js";
import { Sheet } from "./dialog.js";

export const MESH_SUFFIXES = [".ply", ".obj", ".stl", ".gltf", ".glb", ".step", ".stp"];
const UNITS = [["", "mm; glTF: m"], ...["um", "mm", "cm", "m", "in"].map((unit) => [unit, unit])];
const UP = [["", "Any"], ...["x", "y", "z", "-x", "-y", "-z"].map((axis) => [axis, axis])];

export const isMesh = ({ name }) => MESH_SUFFIXES.some((suffix) => name.toLowerCase().endsWith(suffix));

export function Mesh({ file, others, refused }) {
  const blank = { label: file.name.replace(/\.\w+$/, ""), units: "", up: "" };
  const [fields, setFields] = useState(refused?.fields ?? blank);
  // Rendering takes too long to wait for, so the dialog closes, and comes back with a refusal.
  const reopen = ({ error }) =>
    error && !dialog.state.Content && openDialog(Mesh, { file, refused: { fields, error } });
  const accept = () => void teachMesh({ ...fields, mesh: file }).then(reopen);
  const setter = (name) => (value) => setFields({ ...fields, [name]: value });
  return html`
    <${Sheet} title="Teach the mesh ${file.name}" action="Teach" refusal=${refused?.error} onAccept=${accept}>
      <label class="field">
        Its name
        <input dir="auto" required value=${fields.label} onInput=${({ target }) => setter("label")(target.value)} />
      </label>
      <div class="row">
        <${Choice} words="Units" options=${UNITS} value=${fields.units} onChoose=${setter("units")} />
        <${Choice} words="Axis that points up" options=${UP} value=${fields.up} onChoose=${setter("up")} />
      </div>
      <p class="muted">
        Its sides are rendered, which takes a while.
        ${others > 0 && ` A mesh is taught alone, without the ${counted(others, "other file")}.`}
      </p>
    <//>
  `;
}
