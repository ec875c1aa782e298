// The gallery: a card for each label. Only a page of labels, and a row of views of each, is ever fetched unasked.

import { useAim, useSteady } from "../pointer.js";
import { dialog } from "../state/dialog.js";
import { forgetViews } from "../state/edits.js";
import { gallery } from "../state/gallery.js";
import { classes, html, useLayoutEffect, useState, useStore } from "../ui.js";
import { counted, fits } from "../words.js";
import { Card } from "./card.js";
import { Button } from "./controls.js";

const LABELS_AT_ONCE = 18;
const alphabet = new Intl.Collator(undefined, { numeric: true });
const byName = (first, second) => alphabet.compare(first.title, second.title);
const ORDERS = {
  "By name": byName,
  "Newest first": (first, second) => second.newest - first.newest,
  "Most views": (first, second) => second.views - first.views || byName(first, second),
  "Fewest views": (first, second) => first.views - second.views || byName(first, second),
};

export function Gallery() {
  const labels = useStore(gallery).labels ?? [];
  const covered = Boolean(useStore(dialog).Content);
  const [search, setSearch] = useState("");
  const [order, setOrder] = useState("By name");
  const [limit, setLimit] = useState(LABELS_AT_ONCE);
  /** Null, or while the user selects, the selected views as they were shown, each with the stamp of its `card`. */
  const [picked, setSelected] = useState(null);
  const [aimed, aiming] = useAim();

  const wanted = labels.filter(({ title }) => fits(title, search)).sort(ORDERS[order]);
  const isRenamed = (card, gone) => card.newest === gone.newest;
  const cards = useSteady(wanted, aimed && !covered, `${order} ${search}`, isRenamed);
  const visible = cards.filter(({ late }, at) => at < limit || late);
  // Only what the user can see stays selected: not the views of a card that is hidden, or has changed.
  const selected = picked?.filter(({ card }) => visible.some(({ stamp, gone }) => stamp === card && !gone)) ?? null;
  useLayoutEffect(() => void (selected?.length < picked?.length && setSelected(selected)));
  const whyEmpty = labels.length ? "No label matches." : "What you teach appears here.";
  const removeSelected = () => {
    setSelected(null);
    forgetViews(selected);
  };
  return html`
    <section id="gallery" class=${classes({ filled: labels.length })} aria-labelledby="gallery-title">
      <header>
        <h2 id="gallery-title" tabindex="-1">Gallery</h2>
        <input type="search" aria-label="Find a label" placeholder="Find a label" value=${search}
          onInput=${({ target }) => setSearch(target.value)} />
        <select aria-label="Order" value=${order} onChange=${({ target }) => setOrder(target.value)}>
          ${Object.keys(ORDERS).map((name) => html`<option>${name}</option>`)}
        </select>
        <${Button} off=${!labels.length} onClick=${() => setSelected(selected ? null : [])}>
          ${selected ? "Stop selecting" : "Select views"}
        <//>
        <${Button} class=${selected?.length ? "danger" : ""} off=${!selected?.length} onClick=${removeSelected}>
          Remove ${selected?.length ? counted(selected.length, "view") : "selected"}
        <//>
      </header>
      <div ...${aiming}>
        <ul id="labels">
          ${visible.map(
            (info) => html`<${Card} key=${info.key} info=${info} selected=${selected} onSelect=${setSelected} />`,
          )}
        </ul>
        ${
          cards.length > visible.length &&
          html`
          <${Button} id="more-labels" onClick=${() => setLimit(2 * limit)}>
            Show more (${counted(cards.length - visible.length, "label")} left)
          <//>
        `
        }
      </div>
      ${!cards.length && html`<p class="muted empty">${whyEmpty}</p>`}
    </section>
  `;
}
