// The hand: a strip that always shows all of it, and under it or in a dialog each card by name.

import { showDialog } from "./dialog.js";
import { button, html, pawn, picture, spoken } from "./dom.js";
import { episodesOf } from "./panels.js";
import { say } from "./settings.js";

const MOST_NAMED = 4; // episodes in the strip; with more, their pictures stand alone

function setsOf(scene, state) {
  return episodesOf(scene)
    .map((episode) => ({
      ...episode,
      isMine: state.places[episode.id] === state.seat,
      count: episode.cards.filter((card) => state.hand.includes(card.id)).length,
    }))
    .filter(({ id, count, isMine }) => state.open_episodes.includes(id) && (count || isMine))
    .sort((a, b) => b.isMine - a.isMine || b.count - a.count);
}

function namedCards(sets, state) {
  const groups = sets.map(({ id, place, cards, count, isMine }) => {
    const heading = html(
      "h3",
      {},
      picture(`episode-${id}`),
      place,
      html("small", {}, `${count}/${cards.length}`),
      isMine && html("span.badge", {}, picture("place"), say("place_card")),
    );
    const faces = cards.map(({ id, name }) =>
      state.hand.includes(id)
        ? html("li.card", {}, name)
        : html("li.card.missing", {}, spoken(say("missing")), name),
    );
    return html("li", {}, heading, html("ul.cards", {}, faces));
  });
  return html("ul.sets", {}, groups);
}

export function hand(scene, state) {
  if (state.seat === null) return html("p.note", {}, say("hands_hidden"));
  const sets = setsOf(scene, state);
  const title = say("hand_of", { name: scene.players[state.seat].name });
  if (!sets.length) return [html("h2", {}, title), html("p.note", {}, say("empty_hand"))];
  const chips = sets.map(({ id, place, place_emblem, cards, count, isMine }) =>
    html(
      count === cards.length ? "span.chip.whole" : "span.chip",
      { title: place },
      picture(isMine ? place_emblem : `episode-${id}`),
      html("b", {}, `${count}/${cards.length}`),
      sets.length > MOST_NAMED ? spoken(place) : html("small", {}, place),
    ),
  );
  const open = () => showDialog(title, namedCards(sets, state), say("close"));
  return [html("h2", {}, title), button(".strip", open, pawn(state.seat), chips), namedCards(sets, state)];
}
