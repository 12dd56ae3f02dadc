// Helpers that build and update elements. Strings always become text nodes, never markup.

const MAX_ANNOUNCED = 12_000; // characters; a quarter of an hour of speech

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function svgElement(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export function icon(name) {
  const svg = svgElement("svg", { class: `icon icon-${name}`, "aria-hidden": true });
  svg.append(svgElement("use", { href: `#i-${name}` }));
  return svg;
}

/** The first `limit` whole characters, with an ellipsis if there are more. */
export function shortened(text, limit) {
  const characters = [...text];
  return characters.length > limit ? `${characters.slice(0, limit).join("")}…` : text;
}

/** One of claw's sentences, in which backticks mark code, as children for an element. */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

export function setLabel(node, label) {
  node.setAttribute("aria-label", label);
  if (node.tagName === "BUTTON") node.title = label;
}

/** Has a screen reader say the text. Of a long one it gets the start, since the browser lays out all of it. */
export function announce(text) {
  byId("announcer").textContent = text.length > MAX_ANNOUNCED ? `${text.slice(0, MAX_ANNOUNCED)}…` : text;
}

/** Leaves equal text alone, so that a selection in it survives. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Moves only what is out of place, so that focus, selection and scrolling survive. */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** Returns a function that shows a list in `parent`. Each key keeps the `{node, update}` that `create` made for it. */
export function keyedList(parent, keyOf, create) {
  let views = new Map();
  return (items) => {
    views = new Map(items.map((item) => [keyOf(item), views.get(keyOf(item)) ?? create(item)]));
    for (const item of items) views.get(keyOf(item)).update(item);
    setChildren(parent, [...views.values()].map((view) => view.node));
  };
}

/** `options` are [value, label] pairs. Equal ones are left alone, so that an open list stays open. */
export function setOptions(select, options, value) {
  const shown = [...select.options].map((option) => [option.value, option.textContent]);
  if (JSON.stringify(shown) !== JSON.stringify(options)) {
    select.replaceChildren(...options.map(([key, label]) => new Option(label, key)));
  }
  if (select.value !== value) select.value = value;
}

/** Safari ends the composition before its keydown, and marks that key only with the code 229. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export const touchScreen = matchMedia("(pointer: coarse)");

/** A touch keyboard has no Shift+Enter, so there Enter makes a new line. Ctrl+Enter and ⌘+Enter always send. */
export function sendsOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return false;
  return event.ctrlKey || event.metaKey || !touchScreen.matches;
}
