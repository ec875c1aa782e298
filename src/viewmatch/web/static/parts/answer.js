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
import { confirm, offerToRelabel, offerToTeach, shotOf } from "./correction.js";
import { Sheet } from "./dialog.js";
import { Findings, inspectionHeadline } from "./inspection.js";
import { Settings } from "./settings.js";

const QUESTIONS = [
  ["recognize", "Recognise"],
  ["locate", "Locate"],
  ["inspect", "Inspect"],
];
const WIDE_DRAWING = 1000;

/** Such as "3 free · 1 unknown". */
function tally(zones) {
  const counts = new Map();
  for (const { label } of zones) counts.set(label, (counts.get(label) ?? 0) + 1);
  return joined(...[...counts].map(([label, count]) => `${count} ${label ?? "unknown"}`));
}

/** The verdict, a line of details, and whether the verdict names something. */
function headline({ labels, trouble }, source, { answer, error, slow }) {
  if (trouble?.status === 401) return ["Locked", "The server wants another token."];
  if (trouble?.status) return ["Gallery out of order", sentence(trouble.message)];
  if (trouble) return ["No server", "Waiting for it to answer."];
  if (!labels) return ["Connecting…", ""];
  if (!labels.length) return ["Nothing taught yet", ""];
  if (!source || source.error) return ["Nothing in view", "Start the camera, or choose a picture."];
  if (source.following) return ["Teaching…", "The box follows the thing."];
  if (slow) return ["Looking…", "The first answer after an install can take a few minutes."];
  if (error) return ["No answer", sentence(error.message)];
  if (!answer) return ["Looking…", ""];
  if (answer.defects) return inspectionHeadline(answer);
  const { detections, label, confidence, pose } = answer;
  if (detections?.length) return [counted(detections.length, "object"), "Found in the picture:", true];
  if (detections) return ["Nothing found", "No taught object is in the picture."];
  const zones = Object.values(answer.zones).filter(({ view }) => view !== null);
  if (label === null && zones.length) return [counted(zones.length, "zone"), tally(zones), true];
  if (label === null) return ["Unknown", "Nothing taught is close enough."];
  return [label, joined(confidence !== null && `${percent(confidence)} confident`, poseText(pose)), true];
}

function rowsOf({ answer, shot, options }) {
  if (answer.detections) {
    // A row must stay with its thing when the order changes. In a still picture, things of a label count from the left.
    const isBefore = (thing) => (other) =>
      other.label === thing.label && (other.box[0] - thing.box[0] || other.box[1] - thing.box[1]) < 0;
    const keyOf = (thing) => `${thing.label} ${thing.id ?? answer.detections.filter(isBefore(thing)).length}`;
    return answer.detections.map((thing) => ({ ...thing, key: keyOf(thing), share: thing.confidence, shot, options }));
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

const askWhy = (shot, options) => openDialog(Why, { shot, options });

/** Each button acts on the frame in which the thing was found. */
function Verdicts({ found }) {
  const { label, shot, options, gone } = found;
  const verdict = (words, name, onClick) =>
    html`<${Button} class="small" aria-label=${name} title=${name} off=${gone} onClick=${onClick}>${words}<//>`;
  return html`
    <span class="verdicts">
      ${verdict("Yes", `Yes, teach this as ${label}`, ({ detail }) => detail > 1 || confirm(found, shot))}
      ${verdict("No", `No, this is not ${label}`, () => offerToRelabel(found, shot))}
      ${verdict("Why?", `Why ${label}?`, () => askWhy(shotOf(found, shot), options))}
    </span>
  `;
}

function Row({ row }) {
  const { label, view, score, share, translation, named, teachable, gone } = row;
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
      ${row.shot && html`<${Verdicts} found=${row} />`}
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
  const rows = useSteady(answer ? rowsOf(answers.state) : [], aimed && !covered && answer, topic);
  return html`
    <ol id="candidates" aria-label="Closest taught views" ...${aiming}>
      ${rows.map((row) => html`<${row.zone ? ZoneRow : Row} key=${row.key} row=${row} />`)}
    </ol>
  `;
}

function Why({ shot, options }) {
  const { question, method, min_confidence } = options;
  const inspecting = question === "inspect";
  const [{ url, error }, setDrawing] = useState({});
  useEffect(() => {
    // The drawing is shown at its own size, or its captions could not be read.
    const narrow = innerWidth < WIDE_DRAWING;
    const drawing = inspecting ? api.drawDefects(shot, options) : api.explain(shot, { method, min_confidence, narrow });
    drawing.then(setDrawing, (error) => setDrawing({ error }));
  }, []);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  const alt = inspecting
    ? "The picture, coloured where it differs from the good parts"
    : "The picture, the closest taught view laid over it, and where the two agree";
  return html`
    <${Sheet} title="Why this answer" wide>
      <div class=${inspecting ? "well" : "explanation"} tabindex="0">
        ${
          url
            ? html`<img src=${url} alt=${alt} />`
            : html`<p class=${error ? "problem" : "muted"}>${error ? sentence(error.message) : "Drawing…"}</p>`
        }
      </div>
      ${inspecting && html`<p class="muted">Yellow is at the limit, red is beyond it, and grey is not inspected.</p>`}
    <//>
  `;
}

export function Answer() {
  const { labels } = useStore(gallery);
  const source = sourceOf(useStore(stage));
  const { answer, shot, options, stale } = useStore(answers);
  const { question } = useStore(settings);
  const surest = answer?.detections?.[0];
  const [verdict, details, named] = headline(gallery.state, source, answers.state);
  const state = classes({ card: true, named, failed: answer?.defects?.length, stale: stale && answer });
  return html`
    <section id="answer" class=${state} aria-labelledby="answer-title">
      <header>
        <h2 id="answer-title" class="eyebrow">It sees</h2>
        <${Segments} name="Question" options=${QUESTIONS} value=${question}
          onChoose=${(question) => settings.update({ question })} />
      </header>
      <p id="verdict" class=${classes({ long: verdict.length > 18 })} dir="auto" aria-live="polite">${verdict}</p>
      <div class="row">
        <p id="details" class="muted">${details}</p>
        <${Button} class="small" off=${!(answer?.candidates?.length || surest || answer?.corners) || stale}
          onClick=${() => askWhy(surest ? shotOf(surest, shot) : shot, options)}>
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
        ${
          answer?.defects
            ? html`<${Findings} answer=${answer} shot=${shot} />`
            : html`<${Rows} answer=${answer} topic=${source?.id} />`
        }
      </div>
      <${Settings} />
    </section>
  `;
}
