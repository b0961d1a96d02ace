// What has been picked, in words, beside the one button that plays it.

import { capitalised, html } from "./dom.js";
import { closeButton } from "./icons.js";
import { say } from "./settings.js";

function described(scene, state, { action, square, isTakeBack }, squares) {
  if (isTakeBack) {
    const move = state.log.find((line) => line.is_move && line.moves === state.last_choice);
    return [say(state.verdict ? "reopen" : "take_back_this"), move.text];
  }
  if (square === undefined) {
    const { text, is_sure_miss } = state.choices.find((choice) => choice.action === action);
    return [capitalised(text), is_sure_miss && say("sure_miss")];
  }
  const letter = squares.find((choice) => choice.square === square)?.letter;
  const title = [letter, scene.squares[square].name].filter(Boolean).join(" · ");
  return [title, capitalised(state.effects[square])];
}

/** A square that cannot be chosen is described all the same, with nothing to confirm. */
export function preview(game, state, picked, squares) {
  const [title, detail] = described(game.scene, state, picked, squares);
  const label = picked.isTakeBack ? "do_take_back" : picked.action !== undefined && "play_it";
  const attributes = {
    type: "button",
    id: "confirm",
    "aria-describedby": "preview",
    onclick: game.confirm,
  };
  return [
    closeButton(say("cancel"), game.cancel),
    html("p.words", { id: "preview" }, html("b", {}, title), detail && html("span", {}, detail)),
    label && html("button.primary.confirm", attributes, say(label)),
  ];
}
