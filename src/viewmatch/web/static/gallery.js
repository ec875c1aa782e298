// The gallery as thumbnails by label. Only a page of labels, and a row of views of each, is ever fetched unasked.

import * as api from "./api.js";
import { byId, element, setChildren, setText, showText } from "./dom.js";
import * as labels from "./labels.js";
import { notify, question, reporting } from "./messages.js";
import * as stage from "./stage.js";
import { teachAs } from "./teaching.js";
import { counted, joined, poseText } from "./words.js";

const LABELS_AT_ONCE = 18;
const FIRST_VIEWS = 6;
const MORE_VIEWS = 48;

let cards = new Map();
let labelLimit = LABELS_AT_ONCE;

/** Carries out a change whose button is about to vanish, and so gives the focus to `heir`. */
async function change(request, message, heir = byId("gallery-title")) {
  await request;
  notify(message);
  heir.focus({ preventScroll: true });
  await labels.refresh();
}

async function rename(label) {
  const text = "Its views stay as they are.";
  const name = (await question({ title: `Rename “${label}”`, text, action: "Rename", name: label }) || label).trim();
  if (name === label) return;
  const merging = Boolean(labels.find(name));
  const warning = `“${name}” exists. The views of “${label}” will join it, and cannot be told apart afterwards.`;
  if (merging && !(await question({ title: "Merge two labels?", text: warning, action: "Merge" }))) return;
  await change(api.rename(label, name, merging), `Renamed “${label}” to “${name}”.`);
}

async function forget(label) {
  const text = `This removes its ${counted(labels.find(label).views, "view")} from the gallery for good.`;
  if (await question({ title: `Forget “${label}”?`, text, action: "Forget" })) {
    await change(api.forget(label), `Forgot “${label}”.`);
  }
}

class Card {
  limit = FIRST_VIEWS;
  tiles = new Map();
  turn = 0;

  constructor(label) {
    const button = (text, ariaLabel, action) =>
      element("button", { className: "small quiet", ariaLabel, title: ariaLabel, onclick: reporting(action) }, text);
    this.label = label;
    this.title = element("h3", { className: "name", dir: "auto", title: label, tabIndex: -1 }, label);
    this.count = element("span", { className: "count muted" });
    this.views = element("ul", { className: "views" });
    this.add = button("Add", `Add what is in view to ${label}`, async () => teachAs(await stage.shot(), label));
    this.more = button("Show more", `Show more views of ${label}`, () => {
      this.limit += MORE_VIEWS;
      return this.load();
    });
    const actions = [
      this.add,
      button("Rename", `Rename ${label}`, () => rename(label)),
      button("Forget", `Forget ${label}`, () => forget(label)),
    ];
    const header = element("header", {}, this.title, this.count, ...actions);
    this.element = element("li", { className: "card" }, header, this.views, this.more);
  }

  update({ kind, views }) {
    setText(this.count, joined(counted(views, "view"), kind === "scene" && "place"));
    this.add.hidden = !stage.isShowing();
    this.more.hidden = views <= this.limit;
    if (views === this.total) return;
    this.total = views;
    this.load().catch(() => (this.total = null)); // The label or the server has just gone, as the next poll will show.
  }

  async load() {
    const turn = ++this.turn;
    const views = await api.views(this.label, this.limit);
    if (turn !== this.turn) return;
    this.tiles = new Map(views.map((view) => [view.view, this.tiles.get(view.view) ?? this.tile(view)]));
    setChildren(this.views, [...this.tiles.values()]);
    this.more.hidden = this.total <= this.limit;
  }

  tile({ view, pose }) {
    const name = `view ${view} of ${this.label}`;
    const onclick = reporting(() => change(api.forgetViews([view]), `Removed a view of “${this.label}”.`, this.title));
    return element(
      "li",
      { title: poseText(pose) },
      element("img", { className: "thumbnail", loading: "lazy", src: api.thumbnail(view), alt: name }),
      element("button", { ariaLabel: `Remove ${name}`, title: "Remove this view", onclick }, "×"),
    );
  }
}

function render() {
  if (!labels.all || labels.offline) return;
  const filter = byId("filter");
  const wanted = labels.all.filter(({ label }) => label.toLowerCase().includes(filter.value.toLowerCase()));
  const shown = wanted.slice(0, labelLimit);
  cards = new Map(shown.map(({ label }) => [label, cards.get(label) ?? new Card(label)]));
  for (const info of shown) cards.get(info.label).update(info);
  setChildren(byId("labels"), [...cards.values()].map((card) => card.element));

  const views = labels.all.reduce((sum, info) => sum + info.views, 0);
  showText(byId("totals"), views && joined(counted(labels.all.length, "label"), counted(views, "view")));
  showText(byId("no-labels"), !shown.length && (views ? "No label matches." : "What you teach appears here."));
  filter.hidden = !views;
  byId("more-labels").hidden = shown.length === wanted.length;
}

byId("filter").oninput = render;
byId("more-labels").onclick = () => {
  labelLimit += LABELS_AT_ONCE;
  render();
};
labels.events.addEventListener("change", render);
stage.events.addEventListener("change", render);
