// The panel that says what is happening now, and what the person at the screen should do.

import { button, html, pawn, picture, spoken } from "./dom.js";
import { phone } from "./layouts.js";
import { say } from "./settings.js";

const PHASE_PICTURES = {
  ask: "exchange",
  lion: "lion",
  crow: "crow",
  dog: "dog",
  send_who: "two_dogs",
  send_where: "two_dogs",
};
const MOST_BLOWS = 3; // on a desk; the log has the rest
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
function news(game, state) {
  const warnings = [...state.blows, ...state.replaced];
  if (warnings.length) {
    const room = phone.matches ? 1 : MOST_BLOWS;
    const blows = warnings.slice(-room).map((text) => html("li", {}, text));
    const count = warnings.length - blows.length;
    const showLog = () => (phone.matches ? game.togglePage("log") : game.showTab("log"));
    return html(
      "div.blows",
      {},
      html("ul", { "aria-label": say("blows") }, blows),
      count > 0 && button(".more-blows", showLog, `+${count}`, spoken(say("more_in_log"))),
    );
  }
  const line = state.log.slice(-4).findLast(({ kind }) => kind !== "roll" && kind !== "move");
  return line && html("p.news", { "aria-hidden": "true" }, pawn(line.seat), line.text);
}

export function prompt(game, state, secret) {
  const { scene } = game;
  if (state.verdict) {
    const emblem = state.winner === null ? "wolf" : "episode-6";
    const lines = [...state.replaced, state.standing].map((text) => html("p.standing", {}, text));
    return headline(emblem, state.verdict, ...lines);
  }
  const { name } = scene.players[state.to_act];
  const emblem = PHASE_PICTURES[state.phase] ?? `die-${state.die}`;
  if (state.isPast) {
    const when = html("p.when", {}, say("before_move", { number: state.moves + 1 }));
    return headline(emblem, state.question, when);
  }
  if (secret && state.seat !== state.to_act)
    return headline(`pawn-${state.to_act}`, say("next_up", { name }), html("p", {}, secret));
  const isOpening = state.moves < OPENING_MOVES;
  const standing = html(
    state.is_close ? "p.standing.urgent" : isOpening ? "p.standing" : "p.standing.known",
    {},
    state.task && `${state.task}. `,
    isOpening ? scene.victory : state.standing,
  );
  const goal = state.goal && html("p.goal", {}, state.goal);
  const top =
    state.next_person === null
      ? headline(emblem, state.question || say("is_playing", { name }), goal)
      : headline(`pawn-${state.to_act}`, say("pass_the_screen", { name }));
  return [top, news(game, state), standing];
}
