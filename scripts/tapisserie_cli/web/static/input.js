// Keeps a click or a key that was meant for one control from reaching the one that replaces it.

const DOUBLE_CLICK_MS = 500;
const REACTION_MS = 200; // nobody answers what they have seen for less
const GLANCE_MS = 300; // to take in a preview
const { classList, dataset } = document.documentElement;
const timers = {};
let lastClick = -Infinity;
let hasChanged = false;

function markFor(name, milliseconds) {
  classList.add(name);
  clearTimeout(timers[name]);
  timers[name] = setTimeout(() => classList.remove(name), milliseconds);
}

/** Call this when new controls appear. All but the `.steady` ones then wait a moment. */
export function controlsChanged() {
  hasChanged = true;
  markFor("settling", Math.max(lastClick + DOUBLE_CLICK_MS - performance.now(), REACTION_MS));
}

/** Call this when a preview appears. Its `.confirm` then waits, except for the keyboard. */
export function previewChanged() {
  if (dataset.input !== "keys") markFor("glancing", GLANCE_MS);
}

export const isSettling = () => classList.contains("settling");

/** A finger or a pen, which points at nothing before it presses. */
export const isByTouch = () => ["touch", "pen"].includes(dataset.input);

/** The handlers of any control that stands for a square. A finger that scrolls points at nothing. */
export const pointing = ({ point, chooseSquare }, square) => ({
  onclick: () => chooseSquare(square),
  onfocus: () => point(square),
  onpointerenter: (event) => event.pointerType !== "touch" && point(square),
  onpointerleave: (event) => event.pointerType === "mouse" && point(null),
});

function onClick(event) {
  const isUnread = classList.contains("glancing") && event.target.closest(".confirm");
  const isEarly = isSettling() || isUnread || (event.detail > 1 && hasChanged);
  if (isEarly && !event.target.closest(".steady")) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else {
    // A shortcut's click is no half of a double one.
    if (event.isTrusted) lastClick = performance.now();
    hasChanged = false;
  }
}

function onKey(event) {
  dataset.input = "keys";
  const presses = ["Enter", " "].includes(event.key) && event.target.closest("button, a");
  if (event.repeat && presses) event.preventDefault();
}

addEventListener("click", onClick, true);
addEventListener("keydown", onKey, true);
addEventListener("pointerdown", (event) => (dataset.input = event.pointerType), true);
