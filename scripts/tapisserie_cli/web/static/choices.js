// The buttons for the decision at hand: a square, a card and a player, an opponent or a place card.

import { button, capitalised, html, pawn, picture, spoken } from "./dom.js";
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
          "data-key": letter,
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

/** A choice that is no square. Where there is a keyboard, it shows the letter that picks it. */
function keyed(selector, index, attributes, ...content) {
  const key = letterFor(index);
  const sign = html("kbd", { "aria-hidden": "true" }, key);
  return html(selector, { type: "button", "data-key": key, ...attributes }, sign, content);
}

const playing = (game, { action }) => ({
  "data-action": action,
  onclick: () => game.choose(action),
});

function playerButton(game, state, choice, index) {
  const { seat, is_sure_miss } = choice;
  const note = is_sure_miss ? say("has_not") : say("cards", { count: state.hand_sizes[seat] });
  const name = html("b", {}, game.scene.players[seat].name);
  const content = [pawn(seat), name, html("small", {}, note)];
  return keyed("button.pick", index, playing(game, choice), content);
}

function placeButton(game, state, choice, index) {
  const { place, place_emblem } = game.scene.episodes[choice.episode];
  const holder = html("small", {}, game.scene.players[state.places[choice.episode]].name);
  const content = [picture(place_emblem), html("b", {}, place), holder];
  return keyed("button.pick", index, playing(game, choice), content);
}

/** With one player to ask, the card is the whole move. */
function cardsToAskFor(game, state) {
  const asksFor = groupBy(state.choices, (choice) => choice.card);
  let index = 0;
  return Object.entries(game.scene.episodes).map(([episode, { place, cards }]) => {
    const wanted = cards
      .filter(({ id }) => asksFor.has(id))
      .map(({ id, name }) => {
        const asks = asksFor.get(id);
        const how =
          asks.length > 1 ? { onclick: () => game.chooseCard(id) } : playing(game, asks[0]);
        const isHopeless = asks.every((ask) => ask.is_sure_miss);
        const selector = isHopeless ? "button.card.missing" : "button.card";
        const warning = isHopeless && spoken(say("sure_miss"));
        const content = [picture(`episode-${episode}`), name, warning];
        return keyed(selector, index++, { "data-card": id, ...how }, content);
      });
    return (
      wanted.length > 0 && [
        html("h3", {}, place),
        html("div.wanted", { role: "group", "aria-label": place }, wanted),
      ]
    );
  });
}

function playersToAsk(game, state, card) {
  const cards = Object.values(game.scene.episodes).flatMap((episode) => episode.cards);
  const question = say("ask_whom", { card: cards.find(({ id }) => id === card).name });
  const players = state.choices
    .filter((choice) => choice.card === card)
    .map((choice, index) => playerButton(game, state, choice, index));
  const back = button(".other-card", () => game.chooseCard(null), say("other_card"));
  return [html("h3.whom", { tabindex: "-1" }, question), html("div.picks", {}, players, back)];
}

/** `squares` are the `squareChoices`. An ask is first a card, then a player. */
export function decision(game, { state, card }, squares) {
  if (!state.choices.length) return null;
  if (squares.length) return squareRows(game, state, squares);
  if (state.phase === "ask")
    return card === null ? cardsToAskFor(game, state) : playersToAsk(game, state, card);
  const make = state.phase === "dog" ? placeButton : playerButton;
  const buttons = state.choices.map((choice, index) => make(game, state, choice, index));
  return html("div.picks", {}, buttons);
}
