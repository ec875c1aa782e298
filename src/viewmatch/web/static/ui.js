// Rendering from state: Preact, with templates that need no build step, and stores that components follow.

import { useLayoutEffect, useReducer } from "./vendor/hooks.js";
import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
export { render } from "./vendor/preact.js";

export const html = htm.bind(h);

export class Store {
  #listeners = new Set();

  constructor(state) {
    this.state = state;
  }

  update(changes) {
    const before = this.state;
    if (Object.keys(changes).every((name) => changes[name] === before[name])) return;
    this.state = { ...before, ...changes };
    for (const listener of [...this.#listeners]) listener(this.state, before);
  }

  /** Calls `listener` with the new and the old state, until the returned function is called. */
  listen(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

/** The store's state. The component is rendered again whenever that changes. */
export function useStore(store) {
  const [, renderAgain] = useReducer((count) => count + 1, 0);
  useLayoutEffect(() => store.listen(renderAgain), [store]);
  return store.state;
}

export const classes = (names) =>
  Object.keys(names)
    .filter((name) => names[name])
    .join(" ");

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
