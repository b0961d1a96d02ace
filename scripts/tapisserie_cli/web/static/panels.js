// What lies on the table: the players, the episodes, and the notebook.

import { html, pawn, picture, spoken } from "./dom.js";
import { showAnecdote } from "./reading.js";
import { say } from "./settings.js";

export const episodesOf = (scene) =>
  Object.entries(scene.episodes).map(([id, episode]) => ({ id: Number(id), ...episode }));

export function players(scene, state) {
  const rows = scene.players.map(({ name, policy }, seat) => {
    const held = state.open_episodes.filter((episode) => state.places[episode] === seat);
    const token = (episode, emblem, key) => {
      const title = say(key, { place: scene.episodes[episode].place });
      return html("span", { title }, picture(scene.episodes[episode][emblem]), spoken(title));
    };
    const facts = [
      say("cards", { count: state.hand_sizes[seat] }),
      say("laid", { count: state.laid[seat].length }),
      state.leader === seat && say("leads"),
      state.skips[seat] && say("misses_a_turn"),
    ];
    return html(
      "li",
      { "aria-current": seat === state.to_act && "true" },
      pawn(seat),
      html(
        "span.words",
        {},
        html("span", {}, html("b.name", {}, name), policy && html("i", {}, ` ${policy}`)),
        html("small", {}, facts.filter(Boolean).join(" · ")),
      ),
      html(
        "span.tokens",
        {},
        state.laid[seat].map((episode) => token(episode, "zoom_emblem", "has_laid")),
        held.map((episode) => token(episode, "place_emblem", "holds_place")),
      ),
    );
  });
  return [
    html("h2", {}, say("players")),
    html("ol", {}, rows),
    html("p.note", {}, say("pile", { count: state.pile_size })),
  ];
}

/** The episodes in the tapestry's order. One that is laid can be opened, to read its story again. */
export function tapestry(scene, state) {
  const items = episodesOf(scene).map(({ id, place, title }) => {
    const owner = state.laid.findIndex((laid) => laid.includes(id));
    const seat = owner >= 0 ? owner : state.places[id];
    const status =
      seat === null
        ? html("small", {}, say("place_free"))
        : html(
            "small",
            {},
            say(owner >= 0 ? "laid_by" : "place_with"),
            pawn(seat),
            spoken(scene.players[seat].name),
          );
    const content = [
      picture(`episode-${id}`),
      html("span.words", {}, html("b", {}, place), status),
    ];
    if (owner < 0) return html("li", {}, html("div", { title }, content));
    return html(
      "li.laid",
      {},
      html("button", { type: "button", title, onclick: () => showAnecdote(scene, id) }, content),
    );
  });
  return html("ol", {}, items);
}

export function notebook(scene, state) {
  if (state.seat === null) return html("p.note", {}, say("hands_hidden"));
  const { may_hold, may_be_in_pile, at_least, at_most } = state.notebook;
  const others = [...scene.players.keys()].filter((seat) => seat !== state.seat);
  const holders = [...others.map((seat) => may_hold[seat]), may_be_in_pile];
  const cell = (sign, key) =>
    html(`td.${key}`, {}, html("span", { "aria-hidden": "true" }, sign), spoken(say(key)));
  const cardRow = ({ id, name }) => {
    const isSure = holders.filter((cards) => cards.includes(id)).length === 1;
    const cells = holders.map((cards) =>
      !cards.includes(id) ? cell("–", "no") : isSure ? cell("✓", "yes") : cell("?", "maybe"),
    );
    return html("tr", {}, html("th", { scope: "row" }, name), cells);
  };
  const countRow = (key, counts, episode) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, say(key)),
      others.map((seat) => html("td", {}, counts[seat][episode])),
      html("td"),
    );
  const tables = episodesOf(scene)
    .filter(
      ({ id, cards }) =>
        state.open_episodes.includes(id) && cards.some((card) => !state.hand.includes(card.id)),
    )
    .sort((a, b) => (state.places[b.id] === state.seat) - (state.places[a.id] === state.seat))
    .map(({ id, place, cards }) => {
      const heads = [
        ...others.map((seat) => [pawn(seat), spoken(scene.players[seat].name)]),
        html("span", { title: say("the_pile") }, picture("draw"), spoken(say("the_pile"))),
      ];
      return html(
        "table",
        {},
        html(
          "thead",
          {},
          html(
            "tr",
            {},
            [place, ...heads].map((head) => html("th", { scope: "col" }, head)),
          ),
        ),
        html("tbody", {}, cards.filter((card) => !state.hand.includes(card.id)).map(cardRow)),
        html("tfoot", {}, countRow("at_least", at_least, id), countRow("at_most", at_most, id)),
      );
    });
  return [html("p.note", {}, say("notebook_key")), tables];
}
