// Teaching what is in view under a known label. The frame is frozen, so the user sees exactly what will be taught.

import * as api from "../api.js";
import { around, cornersOf, inShares } from "../boxes.js";
import { answers } from "../state/answers.js";
import { dialog, openDialog } from "../state/dialog.js";
import { gallery, normal, reachOf } from "../state/gallery.js";
import { pictureOf, takeShot } from "../state/stage.js";
import { teach, teachAndMove } from "../state/teaching.js";
import { html, useEffect, useState } from "../ui.js";
import { quoted } from "../words.js";
import { Suggestions, Thumbnail } from "./controls.js";
import { Sheet } from "./dialog.js";
import { BoxChooser } from "./frame.js";

const stampsOf = (label, zone) => reachOf(label, zone).map(({ stamp }) => stamp);

/** A detection's box is tighter than its corners, which take in the backdrop of the taught view. */
function boxOf({ box, corners }, { size }) {
  const points = box ? cornersOf(box) : corners;
  return points ? around(points, size) : null;
}

/** What an answer says about the thing that the user calls `label`: where it is, and which view has named it. */
function evidenceFor(label, { detections, candidates, defects, ...match }) {
  if (defects) return match.label !== null && { corners: match.corners };
  if (detections)
    return detections.find((found) => found.label === label) ?? (detections.length === 1 && detections[0]);
  if (match.label !== null) return { ...match, view: candidates[0].view };
  // The closest view of an unknown answer may lie anywhere, unless the user has just agreed with it.
  return candidates[0]?.label === label && { corners: match.corners };
}

export async function offerToTeach(info) {
  const { answer, shot: answered, stale } = answers.state;
  const found = answer && !stale && !info.zone && evidenceFor(info.label, answer);
  const shot = found ? answered : await takeShot();
  const proposal = found && info.kind === "object" ? boxOf(found, shot) : null;
  // The user's box holds the thing, unless it only says where to search.
  const chosen = answer?.detections ? (proposal ?? shot.box) : (shot.box ?? proposal);
  const box = info.zone ? inShares(info.box, info.frame_size) : chosen;
  openDialog(Correction, { info, found, shot: { ...shot, box, point: null } });
}

/** The part of the answered frame that a detection covers. */
export const shotOf = (found, shot) => ({ ...shot, box: boxOf(found, shot), point: null });

export const confirm = (found, shot) => teach(shotOf(found, shot), { label: found.label, kind: "object" });

export const offerToRelabel = (found, shot) =>
  openDialog(Correction, { info: { kind: "object" }, found, shot: shotOf(found, shot) });

/** The taught view behind an answer, if it can be moved to a label of this kind. Undefined until that is known. */
function useMovable(found, kind) {
  const [view, setView] = useState(found?.view ? undefined : null);
  useEffect(() => {
    const take = (view) => setView(view.kind === kind && !view.mesh ? view : null);
    if (found?.view) api.view(found.view).then(take, () => setView(null));
  }, []);
  return view;
}

/** Without a label in `info`, the user names one. */
function Correction({ info, found, shot, refused }) {
  const { zone, kind } = info;
  const [box, setBox] = useState(shot.box);
  const [typed, setTyped] = useState(refused?.label ?? "");
  const label = info.label ?? normal(typed);
  const [url] = useState(() => shot.url ?? URL.createObjectURL(shot.image));
  useEffect(() => () => shot.url || URL.revokeObjectURL(url), []);
  const [seen] = useState(() => info.label && stampsOf(label, zone));
  const movable = useMovable(found?.label !== info.label && found, kind);
  const wrong = movable?.label !== label && movable;
  // A view that only looks alike has the right label. One that was taught from this very picture cannot have.
  const isOwn = () => pictureOf(shot.id)?.taught.some(({ view }) => view === found?.view);
  const [moving, setMoving] = useState(refused?.moving ?? isOwn);
  const accept = () => {
    const lesson = [{ ...shot, box: zone ? null : box }, { label, zone, kind, seen }];
    const again = (error) => ({ info, found, shot: { ...shot, box }, refused: { label, moving, error } });
    (wrong && moving ? teachAndMove(...lesson, wrong) : teach(...lesson)).then(
      ({ error }) => error && !info.label && !dialog.state.Content && openDialog(Correction, again(error)),
    );
  };
  const needsBox = kind === "object" && !box;
  const others = gallery.state.labels.filter((each) => each.kind === kind && !each.zone && each.label !== found?.label);
  const title = info.label ? `Teach this as ${quoted(info.title)}?` : `If not ${quoted(found.label)}, what is it?`;
  const boxless = needsBox ? "Drag a box around the thing." : "The whole picture is taught.";
  return html`
    <${Sheet} title=${title} action="Teach" wide off=${needsBox || movable === undefined} refusal=${refused?.error}
      onAccept=${accept}>
      ${
        !info.label &&
        html`
        <input aria-label="Its name" placeholder="Its name" list="other-labels" dir="auto" required value=${typed}
          onInput=${({ target }) => setTyped(target.value)} />
        <${Suggestions} id="other-labels" names=${others.map((each) => each.label)} typed=${typed} />
      `
      }
      <${BoxChooser} url=${url} size=${shot.size} box=${box} onBox=${!zone && setBox}
        whole=${Boolean(shot.url) || kind !== "object"} />
      <p class="muted">
        ${box ? "Only what is in the box is taught." : boxless}
        ${box && !zone && " Drag a new one if it does not fit."}
      </p>
      ${
        movable !== null &&
        html`
        <label class="row move">
          ${
            wrong &&
            html`
            <input type="checkbox" checked=${moving} onChange=${({ target }) => setMoving(target.checked)} />
            <${Thumbnail} view=${wrong} alt="" />
            <span>Move this view too. It was taught as ${quoted(wrong.label)}, and gave the wrong answer.</span>
          `
          }
        </label>
      `
      }
    <//>
  `;
}
