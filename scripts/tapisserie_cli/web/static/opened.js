// One thing is open at a time: a page, a hint, a review or a dialog. Back closes it.

let closeCurrent = null;
// Opening adds one entry to the history, for Back to leave. This is its address while we are on it.
let extraEntry = history.state?.isExtra ? location.href : null;

/** Notes that something has opened which `close()` closes, and closes what was open. */
export function opened(close) {
  const closePrevious = closeCurrent;
  if (close === closePrevious) return;
  closeCurrent = close;
  closePrevious?.();
  if (!history.state?.isExtra) history.pushState({ isExtra: true }, "");
  extraEntry = location.href;
}

export function closed(close) {
  if (close === closeCurrent) closeCurrent = null;
}

export const isAnythingOpen = () => closeCurrent !== null;

export const closeOpened = () => closeCurrent?.();

// The entry outlasts a close by button, since to go back from a script would race with the next
// opening. So Back skips it when nothing is open.
addEventListener("popstate", ({ state }) => {
  const hasLeftIt = !state?.isExtra && location.href === extraEntry;
  extraEntry = state?.isExtra ? location.href : null;
  if (!hasLeftIt) return;
  if (isAnythingOpen()) closeOpened();
  else history.back();
});
