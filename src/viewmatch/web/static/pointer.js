// Nothing may move or appear under the pointer, where it would take a press that was meant for something else.

import { useRef, useState } from "./ui.js";

/** A finger gives no warning of its next press, so it counts as aiming for this long after it has lifted. */
const AFTER_TOUCH_MS = 1200;

/** Whether the pointer or the keyboard is on an element, and the handlers that the element needs for telling. */
export function useAim() {
  const [pointed, setPointed] = useState(false);
  const [focused, setFocused] = useState(false);
  const lifted = useRef();
  const handlers = {
    onPointerEnter() {
      clearTimeout(lifted.current);
      setPointed(true);
    },
    onPointerLeave({ pointerType }) {
      lifted.current = setTimeout(setPointed, pointerType === "mouse" ? 0 : AFTER_TOUCH_MS, false);
    },
    onFocusIn: ({ target }) => setFocused(target.matches(":focus-visible")),
    onFocusOut: ({ currentTarget, relatedTarget }) => setFocused(currentTarget.contains(relatedTarget)),
  };
  return [pointed || focused, handlers];
}

/**
 * The `items`, which each have a `key`. While `aimed`, each keeps its place: one that has left stays as it last was,
 * marked `gone`. A new one takes the place of a gone one for which `succeeds(item, gone, place)` holds, or else joins
 * at the end, marked `late`. Another `topic` starts afresh.
 */
export function useSteady(items, aimed, topic, succeeds = () => false) {
  const shown = useRef({ items, topic });
  if (aimed && shown.current.topic === topic) {
    const fresh = new Map(items.map((item) => [item.key, item]));
    items = shown.current.items.map((old) => ({ ...(fresh.get(old.key) ?? { ...old, gone: true }), late: old.late }));
    for (const { key } of items) fresh.delete(key);
    for (const item of fresh.values()) {
      const place = items.findIndex((old, at) => old.gone && succeeds(item, old, at));
      if (place < 0) items.push({ ...item, late: true });
      else items[place] = { ...item, late: items[place].late };
    }
  }
  shown.current = { items, topic };
  return items;
}

/** The first click of a double click may open a dialog, or close one. The second must not press what that reveals. */
export function dropStrayClicks() {
  let first = null;
  const check = (event) => {
    const control = event.target.closest("button, label, a");
    if (event.detail === 1) first = control;
    if (event.detail < 2 || !control || control === first) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", check, { capture: true });
}
