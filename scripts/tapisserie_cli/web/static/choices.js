// The buttons for the decision at hand: a square, a card and a player, an opponent or a place card.

import { button, capitalised, html, pawn, picture } from "./dom.js";
import { pointing } from "./input.js";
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

/** The choices of a square, best first. Where any square will do, only the finest and the hinted
    get a letter. */
export function squareChoices(scene, state, hint) {
  const name = (choice) => scene.squares[choice.square].name;
  const isLettered = ({ tone, action }) =>
    state.phase === "move" || tone === "great" || hint?.odds.some((each) => each.action === action);
  let letters = 0;
  return state.choices
    .filter((choice) => "square" in choice)
    .sort((a, b) => a.rank - b.rank || name(a).localeCompare(name(b)))
    .map((choice) => ({ ...choice, letter: isLettered(choice) && letterFor(letters++) }));
}

function squareRows(game, state, squares) {
  const { scene } = game;
  const lettered = squares.filter((choice) => choice.letter);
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
          "data-target": square,
          ...pointing(game, square),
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

function cardsToAskFor({ scene, chooseCard }, state) {
  const asked = new Set(state.choices.map((choice) => choice.card));
  return Object.entries(scene.episodes).map(([episode, { place, cards }]) => {
    const wanted = cards
      .filter(({ id }) => asked.has(id))
      .map(({ id, name }) => {
        const attributes = { type: "button", "data-card": id, onclick: () => chooseCard(id) };
        return html("button.card", attributes, picture(`episode-${episode}`), name);
      });
    return (
      wanted.length > 0 && [
        html("h3", {}, place),
        html("div.wanted", { role: "group", "aria-label": place }, wanted),
      ]
    );
  });
}

function playersToAsk({ scene, chooseCard, play }, state, card) {
  const cards = Object.values(scene.episodes).flatMap((episode) => episode.cards);
  const question = say("ask_whom", { card: cards.find(({ id }) => id === card).name });
  const players = state.choices
    .filter((choice) => choice.card === card)
    .map((choice) => playerButton(scene, state, choice, play));
  const back = button(".other-card", () => chooseCard(null), say("other_card"));
  return [html("h3.whom", { tabindex: "-1" }, question), html("div.picks", {}, players, back)];
}

/** `squares` are the `squareChoices`. An ask is first a card, then a player. */
export function decision(game, { state, card }, squares) {
  if (!state.choices.length) return null;
  if (squares.length) return squareRows(game, state, squares);
  if (state.phase === "ask")
    return card === null ? cardsToAskFor(game, state) : playersToAsk(game, state, card);
  const make = state.phase === "dog" ? placeButton : playerButton;
  const buttons = state.choices.map((choice) => make(game.scene, state, choice, game.play));
  return html("div.picks", {}, buttons);
}
