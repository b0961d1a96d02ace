// Dialogs. No move plays itself while one is open.

import { button, html, keepFocus } from "./dom.js";
import { controlsChanged } from "./input.js";
import { closed, opened } from "./opened.js";
import { scrolling } from "./scrolling.js";

const closing = (dialog) => new Promise((resolve) => dialog.addEventListener("close", resolve));

/** Shows a dialog with a button for each label. Resolves to the one pressed, or else to "". */
export async function showDialog(title, content, ...labels) {
  const buttons = labels.map((label, index) =>
    button(index ? "" : ".primary", () => dialog.close(label), label),
  );
  const dialog = html(
    "dialog.panel",
    { "aria-label": title },
    html("h2", { tabindex: "-1", autofocus: true }, title),
    scrolling(html("div", {}, content)),
    html("div.actions", {}, buttons),
  );
  const close = () => dialog.close();
  opened(close);
  document.body.append(dialog);
  dialog.showModal();
  controlsChanged();
  await closing(dialog);
  closed(close);
  controlsChanged();
  dialog.remove();
  keepFocus();
  return dialog.returnValue;
}

export const isConfirmed = async (question, content, no, yes) =>
  (await showDialog(question, content, no, yes)) === yes;

export const openDialog = () => document.querySelector("dialog[open]");

export async function dialogsClosed() {
  while (openDialog()) await closing(openDialog());
}
