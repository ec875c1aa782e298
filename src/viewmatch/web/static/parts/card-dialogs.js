// The dialogs that a card opens. Each acts on the label or view as it was when the dialog showed it.

import { openDialog } from "../state/dialog.js";
import { forgetLabel, forgetViews, rename } from "../state/edits.js";
import { findLabel } from "../state/gallery.js";
import { html, useState } from "../ui.js";
import { counted, joined, poseText, quoted } from "../words.js";
import { Button, Thumbnail } from "./controls.js";
import { Sheet } from "./dialog.js";

export function Rename({ info }) {
  const [name, setName] = useState(info.label);
  const accept = () => {
    const into = findLabel(name);
    if (!into) return rename(info, name.trim());
    if (into.key !== info.key) openDialog(Merge, { info, into });
  };
  return html`
    <${Sheet} title="Rename ${quoted(info.label)}" action="Rename" onAccept=${accept}>
      <input aria-label="New name" dir="auto" required value=${name} onInput=${({ target }) => setName(target.value)}
        onFocus=${({ target }) => target.select()} />
    <//>
  `;
}

function Merge({ info, into }) {
  const whose = ({ label, views }) => `${counted(views, "view")} of ${quoted(label)}`;
  return html`
    <${Sheet} title="Merge two labels?" action="Merge" danger onAccept=${() => rename(info, into.label, into)}>
      <p class="muted">The ${whose(info)} will join the ${whose(into)}.</p>
    <//>
  `;
}

export function Forget({ info }) {
  return html`
    <${Sheet} title="Forget ${quoted(info.label)}?" action="Forget" danger onAccept=${() => forgetLabel(info)}>
      <p class="muted">This erases its ${counted(info.views, "view")}. You can undo it while its notice shows.</p>
    <//>
  `;
}

export function Enlarged({ views, first }) {
  const [at, setAt] = useState(views.indexOf(first));
  const view = views[at];
  const step = (by) => views[at + by] && setAt(at + by);
  return html`
    <div onKeyDown=${({ key }) => step({ ArrowLeft: -1, ArrowRight: 1 }[key])}>
      <${Sheet} title=${view.label} action=${view.mesh ? "Remove the whole mesh" : "Remove"} danger wide onAccept=${() => forgetViews([view])}>
        <div class="well"><${Thumbnail} view=${view} side=${null} alt="View ${view.view} of ${view.label}" /></div>
        <div class="row">
          <${Button} aria-label="Newer view" off=${at === 0} onClick=${() => step(-1)}>‹<//>
          <p class="muted caption">${joined(`View ${view.view}`, poseText(view.pose), view.size && `${+view.size.toFixed(1)} mm wide`)}</p>
          <${Button} aria-label="Older view" off=${at === views.length - 1} onClick=${() => step(1)}>›<//>
        </div>
      <//>
    </div>
  `;
}
