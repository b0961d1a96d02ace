// The list of saved games: those that can go on, and those that can be reviewed.

import { clearTrouble, request, showTrouble } from "./api.js";
import { isConfirmed } from "./dialog.js";
import { capitalised, fill, html, keepFocus } from "./dom.js";
import { language, say } from "./settings.js";

/** A row goes without a reload, so that the list keeps its place. `removed()` follows. */
function row({ id, players, facts, saved }, removed) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  const date = new Date(saved * 1000).toLocaleString(language(), style);
  const details = capitalised([...facts, date].join(" · "));
  const summary = () => [html("b.name", {}, players), html("small", {}, details)];
  const remove = async () => {
    await request(`games/${id}/delete`, {});
    const neighbour = node.nextElementSibling ?? node.previousElementSibling;
    node.remove();
    neighbour?.firstChild.focus({ preventScroll: true });
    removed();
  };
  const onclick = async () => {
    const question = html("p.words", {}, summary());
    if (!(await isConfirmed(say("delete_title"), question, say("keep"), say("delete")))) return;
    clearTrouble();
    await remove().catch(showTrouble);
  };
  const label = say("delete_game", { players });
  const node = html(
    "li",
    {},
    html("a.button.words", { href: `#${id}` }, summary()),
    html("button.delete", { type: "button", "aria-label": label, title: label, onclick }, "×"),
  );
  return node;
}

export function savedGames({ unfinished, finished }) {
  const [toGoOn, toReview] = [unfinished, finished].map((games) =>
    html("ul", {}, ...games.map((game) => row(game, recount))),
  );
  const summary = html("summary");
  const node = html(
    "section.panel.saved",
    {},
    html("div", {}, html("h2", {}, say("go_on")), toGoOn),
    html("details", {}, summary, toReview),
  );
  function recount() {
    fill(summary, say("finished", { count: toReview.children.length }));
    for (const list of [toGoOn, toReview]) list.parentNode.hidden = !list.children.length;
    node.hidden = !node.querySelector("li");
    keepFocus();
  }
  recount();
  return node;
}
