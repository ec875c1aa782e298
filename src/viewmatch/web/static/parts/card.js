// One label and its views. A card changes its height only when the user opens or closes it.

import * as api from "../api.js";
import { useAim, useSteady } from "../pointer.js";
import { dialog, openDialog } from "../state/dialog.js";
import { forgetViews } from "../state/edits.js";
import { gallery } from "../state/gallery.js";
import { sourceOf, stage } from "../state/stage.js";
import { classes, html, useEffect, useRef, useState, useStore } from "../ui.js";
import { counted, joined, poseText, titleOf } from "../words.js";
import { Enlarged, Forget, Rename } from "./card-dialogs.js";
import { Button, Thumbnail } from "./controls.js";
import { offerToTeach } from "./correction.js";

const IN_A_ROW = 6;
const OPEN_ROWS = 4;
const MORE_VIEWS = 48;
const RETRY_MS = 2000;

/** The newest views of a label, fetched again whenever it changes. */
function useViews({ label, zone, stamp, gone }, limit) {
  const { visit } = useStore(gallery);
  const [views, setViews] = useState([]);
  const [failures, setFailures] = useState(0);
  useEffect(() => {
    let wanted = !gone;
    if (wanted) {
      api.views({ label, zone, limit }).then(
        (found) =>
          wanted && setViews(found.filter((view) => view.zone === zone).map((view) => ({ ...view, key: view.stamp }))),
        () => setTimeout(() => wanted && setFailures(failures + 1), RETRY_MS),
      );
    }
    return () => (wanted = false);
  }, [stamp, gone, limit, visit, failures]);
  return gone ? [] : views;
}

/** The views of a mesh go together, so one of them is neither removed nor selected. */
function Tile({ view, selected, onOpen }) {
  const [removing, setRemoving] = useState(false);
  const name = `view ${view.view} of ${titleOf(view)}`;
  const remove = async ({ detail }) => {
    if (detail > 1) return;
    setRemoving(true);
    await forgetViews([view]);
    setRemoving(false);
  };
  const selecting = selected !== undefined;
  const off = view.gone || removing;
  return html`
    <li class=${classes({ gone: off })}>
      <${Button} class="tile" aria-label="${selecting ? "Select" : "Enlarge"} ${name}" aria-pressed=${selected}
        title=${poseText(view.pose)} off=${off || (selecting && view.mesh)} onClick=${onOpen}>
        ${!view.gone && html`<${Thumbnail} view=${view} alt="" />`}
      <//>
      ${
        !selecting &&
        !view.mesh &&
        html`
        <${Button} class="remove" aria-label="Remove ${name}" title="Remove this view" off=${off}
          onClick=${remove}>×<//>
      `
      }
    </li>
  `;
}

export function Card({ info, selected, onSelect }) {
  const { title, zone, kind, gone } = info;
  const covered = Boolean(useStore(dialog).Content);
  const inView = Boolean(sourceOf(useStore(stage))?.size);
  const [{ rows, limit }, setExtent] = useState({ rows: 1, limit: IN_A_ROW });
  const [aimed, aiming] = useAim();
  const [list, lastPicked] = [useRef(), useRef()];
  // A row has no room at its end, so a view takes any free place but the one that is aimed at.
  const isFree = (_, __, at) => at < limit && !list.current.children[at]?.matches(":hover, :has(:focus-visible)");
  const views = useSteady(useViews(info, limit), aimed && !covered, null, isFree).slice(0, limit);

  const isOpen = rows > 1;
  const toggle = () => {
    const needed = Math.min(Math.ceil(info.views / IN_A_ROW), OPEN_ROWS);
    const hidden = isOpen ? views.slice(IN_A_ROW) : [];
    if (selected) onSelect(selected.filter(({ key }) => !hidden.some((view) => view.key === key)));
    setExtent(isOpen ? { rows: 1, limit: IN_A_ROW } : { rows: needed, limit: MORE_VIEWS });
  };
  const loadMore = ({ target }) => {
    const nearEnd = target.scrollTop + 2 * target.clientHeight > target.scrollHeight;
    if (nearEnd && views.length === limit) setExtent({ rows, limit: limit + MORE_VIEWS });
  };
  const isSelected = ({ key }) => selected?.some((view) => view.key === key);
  const pick = (at, { shiftKey }) => {
    const last = shiftKey ? views.findIndex(({ key }) => key === lastPicked.current) : -1;
    const range = last < 0 ? [views[at]] : views.slice(Math.min(last, at), Math.max(last, at) + 1);
    const others = selected.filter(({ key }) => !range.some((view) => view.key === key));
    lastPicked.current = views[at].key;
    const picked = range.filter((view) => !view.gone && !view.mesh).map((view) => ({ ...view, card: info.stamp }));
    onSelect(isSelected(views[at]) ? others : [...others, ...picked]);
  };
  const enlarge = (at) => openDialog(Enlarged, { loaded: views.filter((view) => !view.gone), first: views[at] });
  const action = (words, name, onClick, off) =>
    html`<${Button} class="small quiet" aria-label=${name} off=${gone || off} onClick=${onClick}>${words}<//>`;

  return html`
    <li class=${classes({ card: true, gone })}>
      <h3 class="name" dir="auto">${title}</h3>
      <div class="actions">
        <${Button} class="small quiet count" aria-expanded=${isOpen}
          off=${!isOpen && (gone || info.views <= IN_A_ROW)} onClick=${toggle}>
          ${gone ? "Gone" : joined(counted(info.views, "view"), zone ? "zone" : kind === "scene" && "place")}
        <//>
        ${action("Add", `Add what is in view to ${title}`, () => offerToTeach(info), !inView)}
        ${action("Rename", `Rename ${title}`, () => openDialog(Rename, { info }))}
        ${action("Forget", `Forget ${title}`, () => openDialog(Forget, { info }))}
      </div>
      <ul ref=${list} class="views" style=${{ "--rows": rows }} onScroll=${loadMore} ...${aiming}>
        ${views.map(
          (view, at) => html`
          <${Tile} key=${view.key} view=${view} selected=${isSelected(view)}
            onOpen=${(event) => (selected ? pick(at, event) : enlarge(at))} />
        `,
        )}
      </ul>
    </li>
  `;
}
