// Building the page. Strings become text nodes, so a label can never turn into markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Screen readers announce every write, so leave equal text alone. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** Shows `text` in the element, or hides the element if there is none. */
export function showText(target, text) {
  target.hidden = !text;
  setText(target, text || "");
}

/** Like replaceChildren, but children that keep their order stay put, and so keep the focus. */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}
