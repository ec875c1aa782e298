// The gallery as the server last described it. Other tabs and programs may change it at any time.

import * as api from "../api.js";
import { pause, Store } from "../ui.js";
import { titleOf } from "../words.js";
import { heldKeys } from "./history.js";

const POLL_MS = 1500;

export const gallery = new Store({
  /** Those of `GET /api/gallery`, each with a `key` and a `title`; null until the server has answered. */
  labels: null,
  methods: [],
  locating_methods: [],
  inspecting_methods: [],
  stamp: null,
  /** Why the server cannot be used just now. */
  trouble: null,
  /** Counts the server's returns, after each of which all that failed to load is loaded again. */
  visit: 0,
});

export const normal = (name) => name.normalize().trim();

export const findLabel = (name, zone = null) =>
  gallery.state.labels?.find((info) => info.label === normal(name) && info.zone === zone);

export const labelsOfZone = (name) => (gallery.state.labels ?? []).filter(({ zone }) => zone === normal(name));

/** What a change to this label reaches. Outside a zone, that is the label in every zone too. */
export const reachOf = (name, zone) =>
  gallery.state.labels.filter((info) => info.label === normal(name) && (!zone || info.zone === zone));

let [asked, shown] = [0, 0];

export async function refresh() {
  const turn = ++asked;
  const { stamp, trouble, visit } = gallery.state;
  const [keys, keepOnly] = heldKeys();
  const answer = await api.overview(trouble ? null : stamp, keys).catch((error) => error);
  if (answer.undo) keepOnly(answer.undo);
  if (turn < shown) return;
  shown = turn;
  if (answer instanceof Error) return gallery.update({ trouble: answer });
  if (!answer.labels) return gallery.update({ trouble: null });
  const labels = answer.labels.map((info) => ({
    ...info,
    key: JSON.stringify([info.zone, info.label]),
    title: titleOf(info),
  }));
  gallery.update({ ...answer, labels, trouble: null, visit: visit + Boolean(trouble) });
}

export async function followGallery() {
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  for (;;) {
    if (!document.hidden) await refresh();
    await pause(POLL_MS);
  }
}
