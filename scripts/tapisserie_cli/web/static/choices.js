// The buttons for the decision at hand: a square, a card and a player, an opponent or a place card.

import { button, capitalised, fill, html, pawn, picture } from "./dom.js";
import { controlsChanged } from "./input.js";
import { say } from "./settings.js";

const TONE_SIGNS = { great: "★ ", bad: "⚠\ufe0e " };

const letterFor = (index) =>
  (index >= 26 ? letterFor(Math.floor(index / 26) - 1) : "") +
  String.fromCharCode(65 + (index % 26));

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) groups.set(key(item), [...(groups.get(key(item)) ?? []), item]);
  return groups;
}

/** The choices of a square, best first. Where any square will do, only the finest get a letter. */
export function squareChoices(scene, state) {
  const name = (choice) => scene.squares[choice.square].name;
  return state.choices
    .filter((choice) => "square" in choice)
    .sort((a, b) => a.rank - b.rank || name(a).localeCompare(name(b)))
    .map((choice, index) => ({
      ...choice,
      letter: (state.phase === "move" || choice.tone === "great") && letterFor(index),
    }));
}

function squareRows(scene, state, { play, point }) {
  const lettered = squareChoices(scene, state).filter((choice) => choice.letter);
  const rows = [...groupBy(lettered, (choice) => scene.squares[choice.square].name).values()].map(
    (alike) => {
      const { square, tone } = alike[0];
      const { name, emblem } = scene.squares[square];
      const effect = state.effects[square];
      const letters = alike.map(({ action, square, letter }) => {
        const { row, column } = scene.squares[square];
        const attributes = {
          type: "button",
          "data-action": action,
          "aria-label": say("square_choice", {
            letter,
            name,
            effect,
            row: row + 1,
            column: column + 1,
          }),
          onclick: () => play(action),
          onpointerenter: () => point(square),
          onpointerleave: () => point(null),
          onfocus: () => point(square),
        };
        return html(`button.letter.${tone}`, attributes, letter);
      });
      const words = html(
        "span.words",
        {},
        html("b", {}, TONE_SIGNS[tone], capitalised(effect)),
        html("small", {}, name),
      );
      return html(`li.${tone}`, {}, picture(emblem), words, html("span.letters", {}, letters));
    },
  );
  return [
    html("ul.destinations", {}, rows),
    state.phase !== "move" && html("p.note", {}, say("any_square")),
  ];
}

function playerButton(scene, state, { seat, action }, play) {
  const cards = html("small", {}, say("cards", { count: state.hand_sizes[seat] }));
  const onclick = () => play(action);
  return html(
    "button.pick",
    { type: "button", "data-action": action, onclick },
    pawn(seat),
    html("b", {}, scene.players[seat].name),
    cards,
  );
}

function placeButton(scene, state, { episode, action }, play) {
  const { place, place_emblem } = scene.episodes[episode];
  const holder = html("small", {}, scene.players[state.places[episode]].name);
  const onclick = () => play(action);
  return html(
    "button.pick",
    { type: "button", "data-action": action, onclick },
    picture(place_emblem),
    html("b", {}, place),
    holder,
  );
}

/** First a card, then whom to ask. With one player to ask, the card is enough. */
function askForm(scene, state, play) {
  const asks = groupBy(state.choices, (choice) => choice.card);
  const chooseCard = (chosen, card) => {
    const choices = asks.get(card.id);
    if (choices.length === 1) return play(choices[0].action);
    const players = choices.map((choice) => playerButton(scene, state, choice, play));
    const heading = html("h3", { tabindex: "-1" }, say("ask_whom", { card: card.name }));
    const back = button(".other-card", () => replace(episodes, chosen), say("other_card"));
    replace([heading, html("div.picks", {}, players, back)], heading);
  };
  const replace = (content, focused) => {
    fill(form, content);
    focused.focus();
    controlsChanged();
  };
  const episodes = Object.entries(scene.episodes).map(([episode, { place, cards }]) => {
    const wanted = cards
      .filter((card) => asks.has(card.id))
      .map((card) => {
        const node = button(
          ".card",
          () => chooseCard(node, card),
          picture(`episode-${episode}`),
          card.name,
        );
        node.dataset.card = card.id;
        return node;
      });
    return (
      wanted.length > 0 && [
        html("h3", {}, place),
        html("div.wanted", { role: "group", "aria-label": place }, wanted),
      ]
    );
  });
  const form = html("div", {}, episodes);
  return form;
}

/** `controls` has `play(action)` and `point(square)`. */
export function decision(scene, state, controls) {
  if (!state.choices.length) return null;
  if ("square" in state.choices[0]) return squareRows(scene, state, controls);
  if (state.phase === "ask") return askForm(scene, state, controls.play);
  const make = state.phase === "dog" ? placeButton : playerButton;
  return html(
    "div.picks",
    {},
    state.choices.map((choice) => make(scene, state, choice, controls.play)),
  );
}
