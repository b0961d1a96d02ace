"""How seat 0 stands at the start of a turn, as features of the whole game.

A weighted sum of them estimates how many more episodes than the mean opponent the seat has yet
to lay. The weights are in data/search.json, and were fitted to `expert`'s games by
least-squares temporal differences (Boyan, 2002).
"""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.intrinsics import count
from tapisserie_env.jit.structs import Floats
from tapisserie_env.kernel.cards import (
    EPISODE_SIZE,
    EPISODES,
    cards_of,
    count_in,
    episode_count,
    larger,
    tally_of,
)
from tapisserie_env.kernel.queries import places_on_table
from tapisserie_env.kernel.state import PILE, Game, Kind, Rules
from tapisserie_policies.features.routes import TWO_DOGS, ZOOM, Routes, way_from

# An episode is in one of these cases for a seat: by its cards and those of the best rival, and by
# where the place card is. Each case has its own weights, and so has the seat that is to roll.
ON_TABLE, OWN, RIVALS = range(3)
SPLITS = (EPISODE_SIZE + 1) * (EPISODE_SIZE + 2) // 2
PER_CASE = 5
MOST_PLACES = 4
SEAT_TERMS = 11
PER_SEAT = SEAT_TERMS + MOST_PLACES + 1
PER_ROLE = PER_SEAT + 3 * SPLITS * PER_CASE
FEATURES = 2 * PER_ROLE


@compiled
def lead(rules: Rules, game: Game) -> float:
    """Episodes laid by seat 0, less those of the mean opponent."""
    ahead = 0.0
    for seat in range(rules.players):
        ahead += side(rules, seat) * episode_count(game.laid[seat])
    return ahead


@compiled
def side(rules: Rules, seat: int) -> float:
    """How much a seat's fortune counts for seat 0."""
    return 1.0 if seat == 0 else -1 / (rules.players - 1)


@compiled
def add_features(rules: Rules, routes: Routes, game: Game, out: Floats) -> None:
    for seat in range(rules.players):
        _add_seat(rules, routes, game, seat, out, PER_ROLE * (seat == game.to_act))


@compiled
def _add_episodes(
    rules: Rules, routes: Routes, game: Game, seat: int, out: Floats, at: int
) -> tuple[float, float, float]:
    """Returns the seat's best prospects at a place square, at a zoom square and with the dog."""
    scale, square = side(rules, seat), game.square[seat]
    own, rivals = tally_of(game.cards[seat]), _best_rivals(rules, game, seat)
    on_table = places_on_table(rules, game)
    located = game.open & ~game.cards[seat] & ~game.may_hold[seat, PILE]
    best_place = best_zoom = best_dog = 0.0
    for episode in range(EPISODES):
        cards = cards_of(episode)
        if not game.open & cards:
            continue
        mine, theirs = count_in(own, episode), count_in(rivals, episode)
        has_taken = game.taken[seat] & cards != 0
        zoom = has_taken * way_from(routes, square).near[ZOOM + episode]
        if on_table & cards:
            where, reach = ON_TABLE, way_from(routes, square).to[episode]
            best_place = max(best_place, reach * (mine > 0) * (mine + theirs) / EPISODE_SIZE)
        elif game.places[seat] & cards:
            where, reach = OWN, routes.to_exchange[square]
        else:
            where, reach = RIVALS, routes.to_dog[square]
            best_dog = max(best_dog, (mine > 0) * (mine + theirs) / EPISODE_SIZE)
        best_zoom = max(best_zoom, zoom * (mine == EPISODE_SIZE))
        case = at + PER_SEAT + PER_CASE * (SPLITS * where + _split(mine, theirs))
        out[case] += scale
        out[case + 1] += scale * has_taken
        out[case + 2] += scale * reach
        out[case + 3] += scale * zoom
        out[case + 4] += scale * count(located & cards) / EPISODE_SIZE
    return best_place, best_zoom, best_dog


@compiled
def _add_seat(rules: Rules, routes: Routes, game: Game, seat: int, out: Floats, at: int) -> None:
    best_place, best_zoom, best_dog = _add_episodes(rules, routes, game, seat, out, at)
    scale, square = side(rules, seat), game.square[seat]
    lion = routes.to_lion[square]
    dog = routes.to_dog[square]
    to_ask = count(game.places[seat] & ~game.cards[seat] & ~game.cards[PILE])
    can_draw = game.cards[PILE] != 0
    left = episode_count(game.open) / EPISODES
    terms = (  # all of one type, as numba needs to index them
        1.0 * game.skips[seat],
        1.0 * lion,
        lion * left,
        1.0 * dog,
        dog * best_dog,
        best_place,
        best_zoom,
        1.0 * (to_ask > 0) * routes.to_exchange[square],
        1.0 * can_draw * way_from(routes, square).in_a_roll[Kind.DRAW.value],
        1.0 * way_from(routes, square).to[TWO_DOGS],
        1.0 * (to_ask > 0),
    )
    for index in range(SEAT_TERMS):
        out[at + index] += scale * terms[index]
    out[at + SEAT_TERMS + min(episode_count(game.places[seat]), MOST_PLACES)] += scale


@compiled
def _best_rivals(rules: Rules, game: Game, seat: int) -> int:
    """A tally of the most cards that any other seat holds."""
    most = 0
    for rival in range(rules.players):
        if rival != seat:
            most = larger(most, tally_of(game.cards[rival]))
    return most


@compiled
def _split(mine: int, theirs: int) -> int:
    """Numbers the pairs of counts whose sum is at most an episode."""
    return mine * (2 * EPISODE_SIZE + 3 - mine) // 2 + theirs
