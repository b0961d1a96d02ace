// Builds elements. Text only ever enters the page as a text node, never as markup.

const SVG = "http://www.w3.org/2000/svg";

function dress(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.entries(value).forEach(([key, each]) => node.style.setProperty(key, each));
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

/** French puts a space inside quotes and before some signs, where no line may break. */
export const glued = (text) => text.replace(/ (?=[:;!?»])|(?<=«) /g, "\u00a0");

/** Replaces a node's children. Lists are flattened; false, null and "" are left out. */
export function fill(node, ...children) {
  const kept = children.flat(Infinity).filter((child) => child || child === 0);
  node.replaceChildren(...kept.map((child) => (typeof child === "string" ? glued(child) : child)));
  return node;
}

/** As `fill`, unless the node would look the same: pictures are slow to paint. Says if it filled. */
export function refill(node, ...children) {
  const draft = fill(node.cloneNode(), children);
  const differs = !draft.isEqualNode(node);
  if (differs) fill(node, [...draft.childNodes]);
  return differs;
}

/** `html("p.note", {id: "x"}, "text")` */
export function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  return dress(node, attributes, children);
}

export const svg = (tag, attributes = {}, ...children) =>
  dress(document.createElementNS(SVG, tag), attributes, children);

export const button = (classes, onclick, ...children) =>
  html(`button${classes}`, { type: "button", onclick }, children);

/** Text for screen readers alone. */
export const spoken = (text) => html("span.spoken", {}, text);

export const stamps = (list) =>
  list.map(([name, transform]) => svg("use", { href: `#${name}`, transform: transform || null }));

/** A picture of the sprite, by name or as the server's list of stamps. Its meaning is always in text too. */
export function picture(what, className = "picture") {
  const list = typeof what === "string" ? [[what]] : what;
  return svg(
    "svg",
    { class: className, viewBox: "0 0 100 100", "aria-hidden": "true" },
    stamps(list),
  );
}

export const pawn = (seat) => picture(`pawn-${seat}`, "small-pawn");

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A control that goes takes the focus with it. Put that where a screen reader should start. */
export function keepFocus() {
  const focused = document.activeElement;
  const isInSight = (node) => node.checkVisibility({ visibilityProperty: true });
  if (focused !== document.body && !focused.disabled && isInSight(focused)) return;
  const starts = document.querySelectorAll("#trouble > p, main :is(h2[tabindex], .loading)");
  [...starts].find(isInSight)?.focus({ preventScroll: true });
}
