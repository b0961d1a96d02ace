// Where the table's parts go. A desk shows them all. A phone shows the board, the hand and the
// choices above a bar for the thumb, and keeps the rest in pages.

import { html } from "./dom.js";
import { closeButton } from "./icons.js";
import { scrolling } from "./scrolling.js";
import { say } from "./settings.js";

export const phone = matchMedia("(max-width: 1180px), (max-height: 600px)");

const page = (name, ...children) => html("section.panel.page", { "data-page": name }, children);

export function deskLayout(parts) {
  const hand = html("section.panel.cards-held", {}, scrolling(parts.hand));
  return [
    html("div.mine", {}, parts.prompt, parts.decision, hand),
    parts.bar,
    parts.board,
    html("section.panel.scores", {}, scrolling(parts.players)),
    parts.tabs,
    page("log", scrolling(parts.log)),
    page("notebook", scrolling(parts.notebook)),
    parts.tapestry,
  ];
}

export function phoneLayout(parts, closePage) {
  const pages = {
    scores: html("div", {}, parts.players, parts.tapestry),
    log: parts.log,
    notebook: parts.notebook,
  };
  const titled = Object.entries(pages).map(([name, content]) => {
    const title = html("h2", { tabindex: "-1" }, say(name));
    const heading = html("div.heading", {}, title, closeButton(say("close_this"), closePage));
    return page(name, heading, scrolling(content));
  });
  return [parts.prompt, parts.decision, titled, parts.bar, parts.hand, parts.board];
}
