// Teaching several pictures of which some have a box. Each is shown as it will be taught, and none whole unasked.

import * as api from "../api.js";
import { around, cornersOf, WHOLE } from "../boxes.js";
import { normal } from "../state/gallery.js";
import { lesson, teachLesson } from "../state/lesson.js";
import { amend, loadPreview, pictureOf, stage, taughtAs } from "../state/stage.js";
import { teach } from "../state/teaching.js";
import { classes, html, useEffect, useState, useStore } from "../ui.js";
import { counted, quoted } from "../words.js";
import { Button } from "./controls.js";
import { Crop } from "./crop.js";
import { Sheet } from "./dialog.js";
import { BoxChooser } from "./frame.js";

/** Photos that were taken one after the other are most alike, so the nearest in the strip are tried. */
const EXAMPLES_TRIED = 3;

async function search(id, examples, signal) {
  const picture = await loadPreview(id);
  if (!picture.url) return { words: picture.error.status ? "Unreadable" : "No answer" };
  const nearest = examples.toSorted((one, other) => Math.abs(one.id - id) - Math.abs(other.id - id));
  for (const example of nearest.slice(0, EXAMPLES_TRIED)) {
    const found = await api.carry(example, picture, signal);
    if (found) return { box: around(cornersOf(found), [1, 1]), words: "Found" };
  }
  return { words: examples.length ? "Not found" : "No box" };
}

/** For each picture's id, its {box, words}, or nothing while it is searched. The user's own choice always wins. */
function useBoxes(untaught) {
  const boxed = untaught.filter(({ box }) => box);
  const [boxes, setBoxes] = useState(Object.fromEntries(boxed.map(({ id, box }) => [id, { box, words: "Your box" }])));
  useEffect(() => {
    const stop = new AbortController();
    const name = normal(lesson.state.name);
    const examples = stage.state.pictures.filter((each) => each.box && (taughtAs(each) ?? name) === name);
    (async () => {
      for (const { id } of untaught.filter(({ box }) => !box)) {
        const outcome = await search(id, examples, stop.signal).catch(() => ({ words: "No answer" }));
        if (stop.signal.aborted) return;
        setBoxes((known) => ({ [id]: outcome, ...known }));
      }
    })();
    return () => stop.abort();
  }, []);
  return [boxes, (id, choice) => setBoxes((known) => ({ ...known, [id]: choice }))];
}

export function Review({ untaught }) {
  useStore(stage);
  const pictures = untaught.map(({ id }) => pictureOf(id));
  const [boxes, choose] = useBoxes(untaught);
  const [shown, setShown] = useState((untaught.find(({ box }) => !box) ?? untaught[0]).id);
  const ready = pictures.filter(({ id }) => boxes[id]?.box);
  const searching = pictures.some(({ id }) => !boxes[id]);
  const accept = () => {
    for (const { id } of ready) amend(id, { box: boxes[id].box === WHOLE ? null : boxes[id].box });
    teachLesson((fields) => Promise.all(ready.map(({ id }) => teach(pictureOf(id), fields))));
  };
  const tile = ({ id, image, url }) => {
    const { box, words } = boxes[id] ?? { words: "Looking…" };
    return html`
      <li key=${id} class=${classes({ out: !box })}>
        <${Button} aria-label="${image.name}: ${words}" aria-pressed=${id === shown} onClick=${() => setShown(id)}>
          ${url && html`<${Crop} url=${url} box=${box} />`}
        <//>
        <span>${words}</span>
      </li>
    `;
  };
  const { url, size } = pictureOf(shown);
  const missing = pictures.length - ready.length;
  return html`
    <${Sheet} title="Teach these as ${quoted(normal(lesson.state.name))}?" action="Teach ${ready.length}" wide
      off=${searching || !ready.length} onAccept=${accept}>
      <ul id="review">${pictures.map(tile)}</ul>
      <${BoxChooser} key=${shown} url=${url} size=${size} box=${boxes[shown]?.box} whole
        onBox=${(box) => box && choose(shown, { box, words: box === WHOLE ? "Whole" : "Your box" })}>
        <${Button} class="small" onClick=${() => choose(shown, { words: "Left out" })}>Leave out<//>
      <//>
      <p class="muted note" role="status">
        ${searching ? "Looking for the thing in the other pictures…" : "Only what is in each box is taught."}
        ${!searching && missing > 0 && ` Without a box, ${counted(missing, "picture")} will be left out.`}
      </p>
    <//>
  `;
}
