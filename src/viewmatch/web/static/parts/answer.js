// The answer in words, and the closest taught views.

import * as api from "../api.js";
import { useAim, useSteady } from "../pointer.js";
import { answers, settings } from "../state/answers.js";
import { dialog, openDialog } from "../state/dialog.js";
import { findLabel, gallery, labelsOfZone } from "../state/gallery.js";
import { lesson } from "../state/lesson.js";
import { sourceOf, stage } from "../state/stage.js";
import { classes, html, useEffect, useState, useStore } from "../ui.js";
import { counted, joined, percent, placeText, poseText, sentence, titleOf } from "../words.js";
import { Button, Segments, Thumbnail } from "./controls.js";
import { offerToTeach } from "./correction.js";
import { Sheet } from "./dialog.js";
import { Settings } from "./settings.js";

const QUESTIONS = [
  [false, "Recognise"],
  [true, "Locate"],
];

/** Such as "3 free · 1 unknown". */
function tally(zones) {
  const counts = new Map();
  for (const { label } of zones) counts.set(label, (counts.get(label) ?? 0) + 1);
  return joined(...[...counts].map(([label, count]) => `${count} ${label ?? "unknown"}`));
}

/** The verdict, a line of details, and whether the verdict names something. */
function headline({ labels, trouble }, source, { answer, error, slow }) {
  if (trouble || !labels) return ["No server", "Waiting for it to answer."];
  if (!labels.length) return ["Nothing taught yet", ""];
  if (!source || source.error) return ["Nothing in view", "Start the camera, or choose a picture."];
  if (slow) return ["Looking…", "The first answer after an install waits for the compiler."];
  if (error) return ["No answer", sentence(error.message)];
  if (!answer) return ["Looking…", ""];
  const { detections, label, confidence, pose } = answer;
  if (detections?.length) return [counted(detections.length, "object"), "Found in the picture:", true];
  if (detections) return ["Nothing found", "No taught object is in the picture."];
  const zones = Object.values(answer.zones).filter(({ view }) => view !== null);
  if (label === null && zones.length) return [counted(zones.length, "zone"), tally(zones), true];
  if (label === null) return ["Unknown", "Nothing taught is close enough."];
  return [label, joined(confidence !== null && `${percent(confidence)} confident`, poseText(pose)), true];
}

function rowsOf(answer) {
  if (answer.detections) {
    return answer.detections.map((thing, index) => ({ ...thing, key: thing.id ?? index, share: thing.confidence }));
  }
  // The published methods have no confidence, and their scores are not shares.
  const candidates = answer.candidates.map((candidate) => ({
    ...candidate,
    key: `label ${candidate.label}`,
    share: answer.confidence === null ? null : candidate.score,
    named: candidate.label === answer.label,
    teachable: true,
  }));
  const zones = Object.entries(answer.zones).map(([zone, state]) => ({ ...state, zone, key: `zone ${zone}` }));
  return [...zones, ...candidates];
}

function Row({ row: { label, view, score, share, translation, named, teachable, gone } }) {
  const info = findLabel(label);
  return html`
    <li class=${classes({ named: named && !gone, gone })}>
      <${Thumbnail} view=${{ view, stamp: info?.stamp }} alt="Closest view of ${label}" />
      <div>
        <bdi class="name" title=${label}>${label}</bdi>
        ${share !== null && html`<span class="bar" style=${{ "--share": percent(gone ? 0 : share) }} />`}
        <span class="score">${gone ? "–" : share === null ? score.toPrecision(3) : percent(share)}</span>
        ${translation && html`<span class="name place">${placeText(translation)}</span>`}
      </div>
      ${
        teachable &&
        html`
        <${Button} class="small" aria-label="It's this: ${label}" off=${!info}
          onClick=${() => offerToTeach(info)}>It's this<//>
      `
      }
    </li>
  `;
}

function ZoneRow({ row: { zone, label, confidence, view, gone } }) {
  const teachIt = () => {
    lesson.update({ kind: "zone", zone, name: "", spent: [] });
    document.getElementById("name").focus();
  };
  return html`
    <li class=${classes({ zone: true, gone })}>
      ${
        view && !gone
          ? html`<${Thumbnail} view=${{ view, stamp: labelsOfZone(zone)[0]?.stamp }} alt="Closest view of ${zone}" />`
          : html`<span class="thumbnail" />`
      }
      <div>
        <bdi class="name">${titleOf({ zone, label: label ?? "unknown" })}</bdi>
        <span class="bar" style=${{ "--share": percent(confidence) }} />
        <span class="score">${percent(confidence)}</span>
      </div>
      <${Button} class="small" aria-label="Teach a state of ${zone}" off=${gone} onClick=${teachIt}>Teach<//>
    </li>
  `;
}

function Rows({ answer, topic }) {
  const [aimed, aiming] = useAim();
  const covered = Boolean(useStore(dialog).Content);
  const rows = useSteady(answer ? rowsOf(answer) : [], aimed && !covered && answer?.candidates, topic);
  return html`
    <ol id="candidates" aria-label="Closest taught views" ...${aiming}>
      ${rows.map((row) => html`<${row.zone ? ZoneRow : Row} key=${row.key} row=${row} />`)}
    </ol>
  `;
}

function Why({ shot, options: { method, min_confidence } }) {
  const [{ url, error }, setDrawing] = useState({});
  useEffect(
    () => void api.explain(shot, { method, min_confidence }).then(setDrawing, (error) => setDrawing({ error })),
    [],
  );
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return html`
    <${Sheet} title="Why this answer" wide>
      <div class="well explanation">
        ${
          url
            ? html`<img src=${url} alt="The picture, the closest taught view laid over it, and where the two agree" />`
            : html`<p class=${error ? "problem" : "muted"}>${error ? sentence(error.message) : "Drawing…"}</p>`
        }
      </div>
    <//>
  `;
}

export function Answer() {
  const { labels } = useStore(gallery);
  const source = sourceOf(useStore(stage));
  const { answer, shot, options, stale } = useStore(answers);
  const { locate } = useStore(settings);
  const [verdict, details, named] = headline(gallery.state, source, answers.state);
  return html`
    <section id="answer" class=${classes({ card: true, named, stale: stale && answer })} aria-labelledby="answer-title">
      <header>
        <h2 id="answer-title" class="eyebrow">It sees</h2>
        <${Segments} name="Question" options=${QUESTIONS} value=${locate}
          onChoose=${(locate) => settings.update({ locate })} />
      </header>
      <p id="verdict" class=${classes({ long: verdict.length > 18 })} dir="auto" aria-live="polite">${verdict}</p>
      <div class="row">
        <p id="details" class="muted">${details}</p>
        <${Button} class="small" off=${!answer?.candidates?.length || stale}
          onClick=${() => openDialog(Why, { shot, options })}>
          Why?
        <//>
      </div>
      <div class="results">
        ${
          labels?.length === 0 &&
          html`
          <ol id="first-steps">
            <li>Start the camera, or choose files.</li>
            <li>Box the thing, and name it.</li>
            <li>Hold the button, and turn the thing.</li>
          </ol>
        `
        }
        <${Rows} answer=${answer} topic=${source?.id} />
      </div>
      <${Settings} />
    </section>
  `;
}
