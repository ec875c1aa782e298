// The dialogs that a card opens. Each acts on the label or view as it was when the dialog showed it.

import { openDialog } from "../state/dialog.js";
import { forgetLabel, forgetViews, forgetZone, rename, renameZone } from "../state/edits.js";
import { labelsOfZone, reachOf } from "../state/gallery.js";
import { html, useState } from "../ui.js";
import { counted, joined, poseText, quoted, titleOf } from "../words.js";
import { Button, Segments, Thumbnail } from "./controls.js";
import { Sheet } from "./dialog.js";

const viewsOf = (labels) =>
  counted(
    labels.reduce((sum, { views }) => sum + views, 0),
    "view",
  );

/** A zone's card stands for one of its states, and for the zone. Returns which, its labels, and the control. */
function useScope({ label, zone }) {
  const [whole, setWhole] = useState(false);
  const [[ofLabel, ofZone]] = useState(() => [reachOf(label, zone), zone ? labelsOfZone(zone) : []]);
  const options = [
    [false, "This state"],
    [true, "The whole zone"],
  ];
  const control =
    zone &&
    html`<div class="row"><${Segments} name="Scope" options=${options} value=${whole} onChoose=${setWhole} /></div>`;
  return [whole, whole ? ofZone : ofLabel, control];
}

const alsoInZones = ({ zone }, shown) =>
  !zone && shown.length > 1 && html`<p class="muted">That includes the zones that have it.</p>`;

export function Rename({ info }) {
  const [whole, shown, scope] = useScope(info);
  const [typed, setTyped] = useState(null);
  const old = whole ? info.zone : info.label;
  const name = (typed ?? old).normalize().trim();
  const accept = () => {
    if (name === old) return;
    if (whole) return renameZone(old, name, shown);
    const into = reachOf(name, info.zone);
    return into.length ? openDialog(Merge, { info, shown, into }) : rename(info, name, shown);
  };
  return html`
    <${Sheet} title="Rename ${quoted(whole ? old : info.title)}" action="Rename" onAccept=${accept}>
      <input aria-label="New name" dir="auto" required value=${typed ?? old}
        onInput=${({ target }) => setTyped(target.value)}
        onFocus=${({ target }) => target.select()} />
      ${scope}${alsoInZones(info, shown)}
    <//>
  `;
}

function Merge({ info, shown, into }) {
  const { label } = into[0];
  return html`
    <${Sheet} title="Merge two labels?" action="Merge" danger
      onAccept=${() => rename(info, label, [...shown, ...into], true)}>
      <p class="muted">
        The ${viewsOf(shown)} of ${quoted(info.title)} will join the ${viewsOf(into)} of ${quoted(label)}.
      </p>
    <//>
  `;
}

export function Forget({ info }) {
  const [whole, shown, scope] = useScope(info);
  const accept = () => (whole ? forgetZone(info.zone, shown) : forgetLabel(info, shown));
  return html`
    <${Sheet} title="Forget ${quoted(whole ? info.zone : info.title)}?" action="Forget" danger onAccept=${accept}>
      ${scope}
      <p class="muted">This erases its ${viewsOf(shown)}. You can undo it while its notice shows.</p>
      ${alsoInZones(info, shown)}
    <//>
  `;
}

export function Enlarged({ views, first }) {
  const [at, setAt] = useState(views.indexOf(first));
  const view = views[at];
  const width = view.size && `${+view.size.toFixed(1)} mm wide`;
  const step = (by) => views[at + by] && setAt(at + by);
  return html`
    <div onKeyDown=${({ key }) => step({ ArrowLeft: -1, ArrowRight: 1 }[key])}>
      <${Sheet} title=${titleOf(view)} action=${view.mesh ? "Remove the whole mesh" : "Remove"} danger wide
        onAccept=${() => forgetViews([view])}>
        <div class="well"><${Thumbnail} view=${view} side=${null} alt="View ${view.view} of ${view.label}" /></div>
        <div class="row">
          <${Button} aria-label="Newer view" off=${at === 0} onClick=${() => step(-1)}>‹<//>
          <p class="muted caption">${joined(`View ${view.view}`, poseText(view.pose), width)}</p>
          <${Button} aria-label="Older view" off=${at === views.length - 1} onClick=${() => step(1)}>›<//>
        </div>
      <//>
    </div>
  `;
}
