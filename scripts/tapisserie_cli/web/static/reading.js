// What there is to read: the rules, and an episode's anecdote.

import { showDialog } from "./dialog.js";
import { capitalised, html, picture } from "./dom.js";
import { say } from "./settings.js";

export function showRules(scene) {
  const legend = scene.legend.map(({ square, rule }) => {
    const { name, emblem } = scene.squares[square];
    return html(
      "li",
      {},
      picture(emblem),
      html("span.words", {}, html("b", {}, name), html("small", {}, capitalised(rule))),
    );
  });
  const [aim, ...steps] = scene.how_to_play;
  const notes = [say("aim_for_a_star"), say("keyboard")];
  const paragraphs = [aim, scene.victory, ...steps, ...notes].map((text) => html("p", {}, text));
  return showDialog(say("rules"), [paragraphs, html("ul.legend", {}, legend)], say("close"));
}

export function showAnecdote(scene, episode, news) {
  const { place, title, anecdote } = scene.episodes[episode];
  const story = html(
    "div.anecdote",
    {},
    picture(`episode-${episode}`),
    news && html("p.note", {}, news),
    html("p", {}, anecdote),
  );
  return showDialog(`${place} · ${title}`, story, say("close"));
}
