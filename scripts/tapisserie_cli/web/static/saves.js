// The list of saved games: those that can go on, and those that can be reviewed.

import { request, showTrouble } from "./api.js";
import { capitalised, html, showDialog } from "./dom.js";
import { say, setting } from "./settings.js";

function list(games, reload) {
  const dates = new Intl.DateTimeFormat(setting("language"), {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const rows = games.map(({ id, players, facts, saved }) => {
    const details = capitalised([...facts, dates.format(saved * 1000)].join(" · "));
    const summary = () => [html("b.name", {}, players), html("small", {}, details)];
    const onclick = async () => {
      const question = html("p.words", {}, summary());
      const answer = await showDialog(say("delete_title"), question, say("keep"), say("delete"));
      if (answer === say("delete"))
        await request(`games/${id}/delete`, {}).then(() => reload(), showTrouble);
    };
    const label = say("delete_game", { players });
    return html(
      "li",
      {},
      html("a.button.words", { href: `#${id}` }, summary()),
      html("button.delete", { type: "button", "aria-label": label, title: label, onclick }, "×"),
    );
  });
  return html("ul", {}, rows);
}

export function savedGames({ unfinished, finished }, reload) {
  const summary = html("summary", {}, say("finished", { count: finished.length }));
  const parts = [
    unfinished.length > 0 && [html("h2", {}, say("go_on")), list(unfinished, reload)],
    finished.length > 0 && html("details", {}, summary, list(finished, reload)),
  ];
  return parts.some(Boolean) && html("section.panel.saved", {}, parts);
}
