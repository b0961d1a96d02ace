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

/** Replaces a node's children. Lists are flattened; false, null and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** As `fill`, but leaves the node alone if it would look the same: pictures are slow to paint. */
export function refill(node, ...children) {
  const draft = fill(node.cloneNode(), children);
  if (!draft.isEqualNode(node)) fill(node, [...draft.childNodes]);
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

/** Shows a dialog, and resolves once it is closed. */
export function showDialog(title, content, closeLabel) {
  const close = button(".primary", () => dialog.close(), closeLabel);
  const heading = html("h2", { id: "dialog-title", tabindex: "-1", autofocus: true }, title);
  const dialog = html("dialog.panel", { "aria-labelledby": heading.id }, heading, content, close);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.remove())));
}
