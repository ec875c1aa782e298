// The dialogs that a card opens. Each acts on the label or view as it was when the dialog showed it.

import * as api from "../api.js";
import { openDialog } from "../state/dialog.js";
import { forgetLabel, forgetViews, forgetZone, rename, renameZone } from "../state/edits.js";
import { labelsOfZone, reachOf } from "../state/gallery.js";
import { html, useEffect, useState } from "../ui.js";
import { counted, joined, poseText, quoted, titleOf } from "../words.js";
import { Button, Segments, Thumbnail } from "./controls.js";
import { Sheet } from "./dialog.js";

const viewsOf = (labels) =>
  counted(
    labels.reduce((sum, { views }) => sum + views, 0),
    "view",
  );

/**
 * A zone's card stands for one of its states, and for the zone. Returns which, its labels, the control, and a function
 * that looks at the gallery again.
 */
function useScope({ label, zone }) {
  const [whole, setWhole] = useState(false);
  const look = () => [reachOf(label, zone), zone ? labelsOfZone(zone) : []];
  const [[ofLabel, ofZone], setSeen] = useState(look);
  const options = [
    [false, "This state"],
    [true, "The whole zone"],
  ];
  const control =
    zone &&
    html`<div class="row"><${Segments} name="Scope" options=${options} value=${whole} onChoose=${setWhole} /></div>`;
  return [whole, whole ? ofZone : ofLabel, control, () => setSeen(look)];
}

const alsoInZones = ({ zone }, shown) =>
  !zone && shown.length > 1 && html`<p class="muted">That includes the zones that have it.</p>`;

export function Rename({ info, refused }) {
  const [whole, shown, scope, lookAgain] = useScope(info);
  const [typed, setTyped] = useState(refused?.name ?? null);
  const old = whole ? info.zone : info.label;
  const name = (typed ?? old).normalize().trim();
  const accept = async () => {
    if (name === old) return;
    const into = whole ? [] : reachOf(name, info.zone);
    if (into.length) return openDialog(Merge, { info, shown, into });
    const error = await (whole ? renameZone(old, name, shown) : rename(info, name, shown));
    lookAgain();
    return error;
  };
  return html`
    <${Sheet} title="Rename ${quoted(whole ? old : info.title)}" action="Rename" refusal=${refused?.error}
      onAccept=${accept}>
      <input aria-label="New name" dir="auto" required value=${typed ?? old}
        onInput=${({ target }) => setTyped(target.value)}
        onFocus=${({ target }) => target.select()} />
      ${scope}${alsoInZones(info, shown)}
    <//>
  `;
}

function Merge({ info, shown, into }) {
  const { label } = into[0];
  const accept = async () => {
    const error = await rename(info, label, [...shown, ...into], true);
    if (error) openDialog(Rename, { info, refused: { name: label, error } });
  };
  return html`
    <${Sheet} title="Merge two labels?" action="Merge" danger onAccept=${accept}>
      <p class="muted">
        The ${viewsOf(shown)} of ${quoted(info.title)} will join the ${viewsOf(into)} of ${quoted(label)}.
      </p>
    <//>
  `;
}

export function Forget({ info }) {
  const [whole, shown, scope] = useScope(info);
  // A refusal closes it too: what it shows is no longer true.
  const accept = async () => void (await (whole ? forgetZone(info.zone, shown) : forgetLabel(info, shown)));
  return html`
    <${Sheet} title="Forget ${quoted(whole ? info.zone : info.title)}?" action="Forget" danger onAccept=${accept}>
      ${scope}
      <p class="muted">This erases its ${viewsOf(shown)}. You can undo it for five minutes.</p>
      ${alsoInZones(info, shown)}
    <//>
  `;
}

/** `loaded` are the views that the card has. They serve until all of the label's have come. */
export function Enlarged({ loaded, first }) {
  const [views, setViews] = useState(loaded);
  const [view, setView] = useState(first);
  useEffect(() => {
    const { label, zone } = first;
    const take = (all) =>
      all.some(({ stamp }) => stamp === first.stamp) && setViews(all.filter((each) => each.zone === zone));
    api.views({ label, zone, limit: Number.MAX_SAFE_INTEGER }).then(take, () => {});
  }, []);
  const at = views.findIndex(({ stamp }) => stamp === view.stamp);
  const width = view.size && `${+view.size.toFixed(1)} mm wide`;
  const step = (by) => views[at + by] && setView(views[at + by]);
  return html`
    <div onKeyDown=${({ key }) => step({ ArrowLeft: -1, ArrowRight: 1 }[key])}>
      <${Sheet} title=${titleOf(view)} action=${view.mesh ? "Remove the whole mesh" : "Remove"} danger wide
        onAccept=${async () => void (await forgetViews([view]))}>
        <div class="well"><${Thumbnail} view=${view} side=${null} alt="View ${view.view} of ${view.label}" /></div>
        <div class="row">
          <${Button} aria-label="Newer view" off=${at <= 0} onClick=${() => step(-1)}>‹<//>
          <p class="muted caption">${joined(`View ${view.view}`, poseText(view.pose), width)}</p>
          <${Button} aria-label="Older view" off=${at === views.length - 1} onClick=${() => step(1)}>›<//>
        </div>
      <//>
    </div>
  `;
}
