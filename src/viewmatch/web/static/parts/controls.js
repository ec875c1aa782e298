// Small parts that several others use.

import * as api from "../api.js";
import { gallery } from "../state/gallery.js";
import { html, useStore } from "../ui.js";
import { fits } from "../words.js";

const SUGGESTIONS = 30;

/** While it is `off` it keeps the focus, which a disabled button would drop. */
export function Button({ off, onClick, ...rest }) {
  const press = (event) => (off ? event.preventDefault() : onClick?.(event));
  return html`<button type="button" aria-disabled=${off ? "true" : undefined} onClick=${press} ...${rest} />`;
}

/** `options` are pairs of a value and its words. Choosing the present one again counts too. */
export function Segments({ name, options, value, onChoose }) {
  const segment = ([option, words]) => html`
    <label>
      <input type="radio" name=${name} checked=${option === value} onClick=${() => onChoose(option)} />${words}
    </label>
  `;
  return html`<div class="segments" role="radiogroup" aria-label=${name}>${options.map(segment)}</div>`;
}

export function Thumbnail({ view, alt, side = 128 }) {
  const { visit } = useStore(gallery);
  return html`<img key=${visit} class="thumbnail" loading="lazy" src=${api.picture(view, side)} alt=${alt} />`;
}

/** `options` are pairs of a value and its words. */
export function Choice({ words, options, value, onChoose }) {
  return html`
    <label class="field">
      ${words}
      <select value=${value} onChange=${({ target }) => onChoose(target.value)}>
        ${options.map(([option, text]) => html`<option value=${option}>${text}</option>`)}
      </select>
    </label>
  `;
}

export function Suggestions({ id, names, typed }) {
  const fitting = [...new Set(names)].filter((name) => fits(name, typed)).slice(0, SUGGESTIONS);
  return html`<datalist id=${id}>${fitting.map((name) => html`<option value=${name} />`)}</datalist>`;
}
