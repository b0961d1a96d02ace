// The panel that says what is happening now, and what the person at the screen should do.

import { button, html, pawn, picture } from "./dom.js";
import { say } from "./settings.js";

const PHASE_PICTURES = {
  ask: "exchange",
  lion: "lion",
  crow: "crow",
  dog: "dog",
  send_who: "two_dogs",
  send_where: "two_dogs",
};

function headline(emblem, text, ...more) {
  const words = html("div.words", {}, html("h2", { tabindex: "-1" }, text), more);
  return html("div.headline", {}, picture(emblem), words);
}

/** The last thing worth telling, for those whose log is off the screen. */
function news(state) {
  const line = state.log.findLast((each) => each.kind !== "roll" && each.kind !== "move");
  const isRecent = line && line.number > state.log.at(-1).number - 4;
  return (
    isRecent &&
    html("p.news", { "aria-hidden": "true" }, line.seat !== null && pawn(line.seat), line.text)
  );
}

function ending(state) {
  const again = html("a.button.primary", { href: "#" }, say("play_again"));
  return [
    headline(state.winner === null ? "wolf" : "episode-6", state.log.at(-1).text),
    html("div.actions", {}, again),
    html("p.note", {}, say("saved_as", { file: state.save })),
  ];
}

function handOver(scene, state, send) {
  const { name } = scene.players[state.next_person];
  const isHidden = state.seat === null;
  const step = isHidden ? "reveal" : "hide";
  const secrets = state.log.slice(-12).filter((line) => line.is_secret);
  return [
    headline(`pawn-${state.next_person}`, say(isHidden ? "pass_the_screen" : "next_up", { name })),
    secrets.length ? html("p.news", {}, secrets.at(-1).text) : news(state),
    html(
      "div.actions",
      {},
      button(`.primary.${step}`, () => send(step), say(step, { name })),
    ),
  ];
}

/** `send(verb)` asks the server for the next step of a hand-over. */
export function prompt(scene, state, send) {
  if (state.phase === "over") return ending(state);
  if (state.next_person !== null) return handOver(scene, state, send);
  const emblem = PHASE_PICTURES[state.phase] ?? `die-${state.die}`;
  const text = state.question || say("is_playing", { name: scene.players[state.to_act].name });
  return [headline(emblem, text, state.goal && html("p.goal", {}, state.goal)), news(state)];
}
