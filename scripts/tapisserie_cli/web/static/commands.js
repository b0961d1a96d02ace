// The buttons that are no move: a hint, taking back, pausing, the pages, and the next game.

import { button, html } from "./dom.js";
import { say } from "./settings.js";

/** Its id keeps the focus on it when it is drawn again. */
function command(id, classes, key, onclick, isOn = true) {
  return Object.assign(button(`.${id}${classes}`, onclick, say(key)), { id, disabled: !isOn });
}

function advice(game, { state, hint, review, work }) {
  if (review) return command("review", "", "close_review", game.closeAdvice);
  if (hint) return command("hint", "", "close_hint", game.closeAdvice);
  if (state.verdict)
    return command("review", "", "review", () => game.review(game.reviewedSeats[0]));
  const label = work === "hint" ? "thinking" : "hint";
  return command("hint", "", label, game.hint, state.choices.length > 1);
}

export function commands(game, screen) {
  const { state } = screen;
  if (game.isWatched && !state.verdict)
    return [
      command("pause", ".steady", game.isPaused ? "resume" : "pause", game.togglePause),
      command("step", ".steady", "step", game.step, game.isPaused),
    ];
  const mayTakeBack = state.can_take_back && !state.policy_to_act;
  const hide = state.choices.length ? ".steady" : ".steady.primary";
  const isAlone = !game.isWatched && !game.isShared;
  return [
    advice(game, screen),
    isAlone && command("take-back", "", "take_back", game.takeBack, mayTakeBack),
    game.isShared && !state.verdict && command("hide", hide, "hide", game.hide, state.seat !== null),
  ];
}

/** A harder game is offered after a win only. */
export function nextGames({ scene, again }, { winner }) {
  const isStepUp = scene.next_level && winner !== null && !scene.players[winner].policy;
  const label = say(scene.next_is_longer ? "next_longer" : "next_level", {
    level: scene.next_level,
  });
  return html(
    "div.actions.next-games",
    {},
    button(isStepUp ? ".again" : ".again.primary", () => again(false), say("play_again")),
    isStepUp && button(".harder.primary", () => again(true), label),
  );
}

/** Where a page lies over the choices, its own tab closes it. */
export function pageTabs(page, isCompact, openPage) {
  return ["scores", "log", "notebook"].slice(isCompact ? 0 : 1).map((name) => {
    const onclick = () => openPage(isCompact && name === page ? null : name);
    const pressed = String(name === page);
    const attributes = { type: "button", id: `show-${name}`, "aria-pressed": pressed, onclick };
    return html("button", attributes, say(name));
  });
}
