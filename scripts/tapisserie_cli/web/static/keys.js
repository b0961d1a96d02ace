// The table's shortcuts: a choice's letter picks it, "?" asks for a hint, and Escape backs out.

import { openDialog } from "./dialog.js";
import { isSettling } from "./input.js";

export function obeyKey(game, table, event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || openDialog()) return;
  if (event.key === "Escape") return game.backOut();
  const key = event.key.toUpperCase();
  const control = table.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control || isSettling()) return;
  event.preventDefault();
  if (control.dataset.action) game.pick(Number(control.dataset.action));
  else control.click();
}
