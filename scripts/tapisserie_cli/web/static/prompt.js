// The panel that says what is happening now, and what the person at the screen should do.

import { html, pawn, picture } from "./dom.js";
import { say } from "./settings.js";

const PHASE_PICTURES = {
  ask: "exchange",
  lion: "lion",
  crow: "crow",
  dog: "dog",
  send_who: "two_dogs",
  send_where: "two_dogs",
};
const OPENING_MOVES = 12; // in which the rule of victory is told whole

/** A browser would break "vas-tu" at its hyphen. */
const unbroken = (text) =>
  text
    .split(/(\p{L}{1,12}(?:-t)?-(?:tu|ils?)\b)/u)
    .map((part, index) => (index % 2 ? html("span.unbroken", {}, part) : part));

function headline(emblem, text, ...more) {
  const words = html("div.words", {}, html("h2", { tabindex: "-1" }, unbroken(text)), more);
  return html("div.headline", {}, picture(emblem), words);
}

/** What others did to the person at the screen, and moves at random; or else the latest news. */
function news(state) {
  const warnings = [...state.replaced, ...state.blows];
  if (warnings.length) {
    const attributes = { tabindex: "0", "aria-label": say("blows") };
    const blows = warnings.map((text) => html("li", {}, text));
    return html("ul.blows.scrolls", attributes, blows);
  }
  const line = state.log.slice(-4).findLast(({ kind }) => kind !== "roll" && kind !== "move");
  return line && html("p.news", { "aria-hidden": "true" }, pawn(line.seat), line.text);
}

export function prompt(scene, state, secret) {
  if (state.verdict) {
    const emblem = state.winner === null ? "wolf" : "episode-6";
    const lines = [...state.replaced, state.standing].map((text) => html("p.standing", {}, text));
    return headline(emblem, state.verdict, ...lines);
  }
  const { name } = scene.players[state.to_act];
  const emblem = PHASE_PICTURES[state.phase] ?? `die-${state.die}`;
  if (state.isPast) {
    const when = html("p.goal", {}, say("before_move", { number: state.moves + 1 }));
    return headline(emblem, state.question, when);
  }
  if (secret && state.seat !== state.to_act)
    return headline(`pawn-${state.to_act}`, say("next_up", { name }), html("p", {}, secret));
  const standing = html(
    state.is_close ? "p.standing.close" : "p.standing",
    {},
    state.task && `${state.task}. `,
    state.moves < OPENING_MOVES ? scene.victory : state.standing,
  );
  const goal = state.goal && html("p.goal", {}, state.goal);
  const top =
    state.next_person === null
      ? headline(emblem, state.question || say("is_playing", { name }), goal)
      : headline(`pawn-${state.to_act}`, say("pass_the_screen", { name }));
  return [top, news(state), standing];
}
