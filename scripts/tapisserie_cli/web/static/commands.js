// The buttons that are no move: a hint, taking back, pausing, the pages, and the next game.

import { button, html } from "./dom.js";
import { icon } from "./icons.js";
import { say } from "./settings.js";

/** Its id keeps the focus on it when it is drawn again. */
function command(id, label, onclick, how = {}) {
  const { classes = "", drawing = id, isOn = true, isPressed, key } = how;
  const attributes = {
    type: "button",
    id,
    disabled: !isOn,
    "aria-pressed": isPressed?.toString(),
    "data-key": key,
    onclick,
  };
  return html(`button.${id}${classes}`, attributes, icon(drawing), html("span", {}, label));
}

function advice(game, { state, hint, review, work }) {
  if (state.verdict) {
    const onclick = review ? game.closeAll : () => game.review(game.reviewedSeats[0]);
    return command("review", say("review"), onclick, { isPressed: Boolean(review) });
  }
  if (game.isWatched) {
    const drawing = game.isPaused ? "resume" : "pause";
    return command("pause", say(drawing), game.togglePause, { classes: ".steady", drawing });
  }
  const label = say(work === "hint" ? "thinking" : "hint");
  const how = { isOn: state.choices.length > 1, isPressed: Boolean(hint), key: "?" };
  return command("hint", label, hint ? game.closeAll : game.hint, how);
}

function control(game, { state }) {
  if (!game.isWatched && !game.isShared) {
    const isOn = state.can_take_back && !state.policy_to_act;
    return command("take-back", say("take_back"), game.offerTakeBack, { isOn });
  }
  if (state.verdict) return null;
  if (game.isWatched)
    return command("step", say("step"), game.step, { classes: ".steady", isOn: game.isPaused });
  const isOn = state.seat !== null;
  const classes = isOn && !state.choices.length ? ".steady.primary" : ".steady";
  return command("hide", say("hide"), game.hide, { classes, isOn });
}

/** Take back stays clear of the right end, where its preview puts the button that confirms it. */
export function commands(game, screen, isPhone) {
  if (!isPhone) return [control(game, screen), advice(game, screen)];
  const pages = ["scores", "log", "notebook"].map((name) =>
    command(`show-${name}`, say(name), () => game.togglePage(name), {
      drawing: name,
      isPressed: name === screen.page,
    }),
  );
  const menu = command("menu", say("menu"), game.showMenu);
  return [menu, control(game, screen), pages, advice(game, screen)];
}

export const deskTabs = (game, { tab }) =>
  ["log", "notebook"].map((name) =>
    command(`show-${name}`, say(name), () => game.showTab(name), {
      drawing: name,
      isPressed: name === tab,
    }),
  );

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
