// Dialogs. No move plays itself while one is open.

import { button, html, keepFocus } from "./dom.js";
import { controlsChanged } from "./input.js";

const closing = (dialog) => new Promise((resolve) => dialog.addEventListener("close", resolve));

/** Shows a dialog with a button for each label. Resolves to the one pressed, or "" for Escape. */
export async function showDialog(title, content, ...labels) {
  const buttons = labels.map((label, index) =>
    button(index ? "" : ".primary", () => dialog.close(label), label),
  );
  const heading = html("h2", { tabindex: "-1", autofocus: true }, title);
  const actions = html("div.actions", {}, buttons);
  const dialog = html("dialog.panel", { "aria-label": title }, heading, content, actions);
  document.body.append(dialog);
  dialog.showModal();
  controlsChanged();
  await closing(dialog);
  controlsChanged();
  dialog.remove();
  keepFocus();
  return dialog.returnValue;
}

export const isConfirmed = async (question, content, no, yes) =>
  (await showDialog(question, content, no, yes)) === yes;

export async function dialogsClosed() {
  for (let open; (open = document.querySelector("dialog[open]")); ) await closing(open);
}

export function closeDialogs(selector = "") {
  document.querySelectorAll(`dialog${selector}`).forEach((dialog) => dialog.close());
}
