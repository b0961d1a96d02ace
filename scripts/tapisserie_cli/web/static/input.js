// Keeps a click or a key that was meant for one control from reaching the one that replaces it.

const DOUBLE_CLICK_MS = 500;
const REACTION_MS = 200; // nobody answers what they have seen for less
const { classList, dataset } = document.documentElement;
let lastClick = -Infinity;
let hasChanged = false;
let timer = null;

/** Call this when new controls appear. All but the `.steady` ones then wait a moment. */
export function controlsChanged() {
  const wait = Math.max(lastClick + DOUBLE_CLICK_MS - performance.now(), REACTION_MS);
  hasChanged = true;
  classList.add("settling");
  clearTimeout(timer);
  timer = setTimeout(() => classList.remove("settling"), wait);
}

export const isByTouch = () => dataset.input === "touch";

/** The handlers of any control that stands for a square. A finger that scrolls points at nothing. */
export const pointing = ({ point, chooseSquare }, square) => ({
  onclick: () => chooseSquare(square),
  onfocus: () => point(square),
  onpointerenter: (event) => event.pointerType !== "touch" && point(square),
  onpointerleave: (event) => event.pointerType === "mouse" && point(null),
});

function onClick(event) {
  const isEarly = classList.contains("settling") || (event.detail > 1 && hasChanged);
  if (isEarly && !event.target.closest(".steady")) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else {
    lastClick = performance.now();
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
