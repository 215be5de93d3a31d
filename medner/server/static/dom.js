// Build and replace elements. Strings become text nodes, so a note's words are never read as markup.

export const byId = (id) => document.getElementById(id);

/** `onclick` and its kin are listeners. An attribute or child that is false, null or undefined is left out. */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isThere(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const isThere = (value) => value !== false && value !== null && value !== undefined;
const present = (children) => children.flat(2).filter((child) => isThere(child) && child !== "");

/** Replace an element's content. The keyboard stays on the control with the same id, if there still is one. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.id;
  element.replaceChildren(...present(children));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

/** As `fill`, for content without listeners. What has not changed stays, which spares the browser laying it out again. */
export function patch(element, ...children) {
  const earlier = new Map(keyed([...element.childNodes]));
  const wanted = keyed(present(children)).map(([key, node]) => {
    const old = earlier.get(key);
    earlier.delete(key);
    return old && becomes(old, node) ? old : node;
  });
  const staying = new Set(wanted);
  for (const node of [...element.childNodes]) if (!staying.has(node)) node.remove();
  wanted.forEach((node, place) => {
    const there = place ? wanted[place - 1].nextSibling : element.firstChild;
    if (node !== there) element.insertBefore(node, there);
  });
}

/** A node is known by its `data-key`, or else by the node before it. */
function keyed(nodes) {
  let key = "";
  return nodes.map((node) => [(key = node.dataset?.key ?? `${key}+`), node]);
}

/** Whether the old node could be made the same as the new one. An added mention renumbers all those after it. */
function becomes(old, node) {
  if (old.isEqualNode(node)) return true;
  if (old.dataset?.entity && node.dataset?.entity) old.dataset.entity = node.dataset.entity;
  if (!old.cloneNode().isEqualNode(node.cloneNode())) return false;
  patch(old, [...node.childNodes]);
  return true;
}

export function button(text, onclick, attributes = {}) {
  return make("button", { type: "button", onclick, ...attributes }, text);
}

/** `options` are pairs of a value and its words. */
export function choice(id, options, chosen, onchoose = () => {}) {
  const items = options.map(([value, words]) => make("option", { value, selected: value === chosen }, words));
  return make("select", { id, onchange: (event) => onchoose(event.target.value) }, items);
}

export const isTyping = (event) => Boolean(event.target.closest?.("input, textarea, select, dialog"));
