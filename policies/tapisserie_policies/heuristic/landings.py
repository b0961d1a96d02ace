"""What each square is worth to `expert`: for what it does now, and for where it leaves the pawn."""

from typing import Any

import numpy as np

from tapisserie_env.jit.decorators import compiled, inlined
from tapisserie_env.jit.vectors import greatest_product
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import FACES, NOBODY, Kind
from tapisserie_policies.features.routes import GOAL_LANES, RUN, ZOOM, Reals, Routes, Way, way_from
from tapisserie_policies.heuristic.reading import Reading
from tapisserie_policies.heuristic.rivals import (
    ask_worth,
    crow_worth,
    dog_worth,
    places_held,
    send_worth,
    share,
)
from tapisserie_policies.heuristic.weights import Weights

_ROUNDING = 1e-3  # far more than a bound can be off by
_best_goal = greatest_product(GOAL_LANES)


@compiled
def rate_landings(weights: Weights, routes: Routes, seen: Observation, reading: Reading) -> None:
    """Fill the reading from `hit_prob` on."""
    by_kind = reading.kind_worth
    by_kind[Kind.START.value] = by_kind[Kind.CRANE.value] = by_kind[Kind.LION.value] = 0
    by_kind[Kind.EXCHANGE.value] = _exchange(weights, reading)
    by_kind[Kind.DRAW.value] = _draw(weights, seen, reading)
    by_kind[Kind.CROW.value] = _crow(weights, seen, reading)
    by_kind[Kind.WOLF.value] = -weights.wolf
    by_kind[Kind.DOG.value] = _dog(weights, routes, seen, reading)
    by_kind[Kind.TWO_DOGS.value] = _two_dogs(weights, routes, seen, reading)
    for square in range(routes.squares):
        reading.landing[square] = by_kind[routes.kind[square]]
    held = places_held(seen, 0)
    for episode in range(EPISODES):
        ready = (reading.count[0, episode] == EPISODE_SIZE) & (seen.taken[0, episode] != 0)
        reading.goals[episode] = _place(weights, seen, reading, episode, held)
        reading.goals[ZOOM + episode] = weights.lay * ready
        reading.landing[routes.place[episode]] = reading.goals[episode]
        reading.landing[routes.zoom[episode]] = reading.goals[ZOOM + episode]
    reading.best_landing = _greatest(reading.landing, routes.squares)
    _rate_next_landings(weights, routes, reading)
    reading.best_next_landing = _greatest(reading.next_landing, routes.squares)


@inlined
def _rate_next_landings(weights: Weights, routes: Routes, reading: Reading) -> None:
    """All in float32 and without a branch, so that the loop takes a vector of squares at a time."""
    near_lion, near_exchange = weights.near_lion, weights.near_exchange * reading.hit_prob
    near_dog = weights.near_dog + weights.near_dog_harm * reading.kind_worth[Kind.DOG.value]
    next_turn, crane = weights.next_turn, weights.next_crane
    lion = np.float32(weights.next_lion * np.float64(reading.best_landing) + weights.lion)
    for square in range(routes.squares):
        stance = near_lion * routes.to_lion[square] + near_dog * routes.to_dog[square]
        stance += near_exchange * routes.to_exchange[square]
        kind, worth = routes.kind[square], reading.landing[square] + next_turn * stance
        worth += crane * (kind == Kind.CRANE.value)
        reading.stance[square] = stance
        reading.next_landing[square] = lion if kind == Kind.LION.value else worth


@inlined
def move_worth(
    weights: Weights, routes: Routes, reading: Reading, square: int, floor: float
) -> float:
    """Landing on any square but a lion. If that is sure to be under `floor`, so is the result."""
    kind, way = routes.kind[square], way_from(routes, square)
    rolls = (kind == Kind.CRANE.value) | (kind == Kind.ZOOM.value) & (reading.landing[square] > 0)
    again = 1.0 * rolls + reading.hit_prob * (kind == Kind.EXCHANGE.value)
    ahead = weights.next_turn + again * (weights.roll_again - weights.next_turn)
    now = reading.landing[square] + again * weights.extra_roll
    but_for_goal = now + max(ahead, 0.0) * reading.best_next_landing + reading.stance[square]
    at_most = but_for_goal + max(weights.near_goal, 0.0) * reading.best_landing
    if at_most < floor - _ROUNDING and ahead >= 0:  # which spares a fetch from memory
        return at_most
    # The best place or zoom further off, less the turns that it takes to get there.
    goal = weights.near_goal * np.float64(_best_goal(reading.goals, way.beyond, 0))
    if but_for_goal + goal < floor - _ROUNDING and ahead >= 0:
        return but_for_goal + goal
    return now + ahead * _best_after_roll(way, reading) + goal + reading.stance[square]


@compiled
def lion_worth(weights: Weights, routes: Routes, reading: Reading) -> float:
    """The best square to jump to, among those that do nearly the most at once."""
    best, enough = 0.0, 0.8 * reading.best_landing
    for square in range(routes.squares):
        if reading.landing[square] >= enough and routes.kind[square] != Kind.LION.value:
            best = max(best, move_worth(weights, routes, reading, square, best))
    return best + weights.lion


@compiled
def _best_after_roll(way: Way, reading: Reading) -> float:
    mean = 0.0
    for face in range(FACES):
        run = way.first_end[face]
        best = _best_of_run(way, reading, run)
        while (run := run + RUN) < way.first_end[face + 1]:
            best = max(best, _best_of_run(way, reading, run))
        mean += best
    return mean / FACES


@inlined
def _best_of_run(way: Way, reading: Reading, run: int) -> float:
    """As a tree, so that no comparison waits for all those before it."""
    ends, worth, at = way.ends, reading.next_landing, run & 0xFF
    return max(
        max(
            max(worth[ends[at]], worth[ends[at + 1]]), max(worth[ends[at + 2]], worth[ends[at + 3]])
        ),
        max(
            max(worth[ends[at + 4]], worth[ends[at + 5]]),
            max(worth[ends[at + 6]], worth[ends[at + 7]]),
        ),
    )


@inlined
def _greatest(by_square: Reals, squares: int) -> Any:
    """Or 0, if that is more. Such floats sort as their bits do, and those use vectors."""
    best = np.int32(0)
    for square in range(squares):
        best = max(best, np.float32(by_square[square]).view(np.int32))
    return np.int32(best).view(np.float32)


@compiled
def _place(weights: Weights, seen: Observation, reading: Reading, episode: int, held: int) -> float:
    mine = share(reading, 0, episode)
    if reading.holder[episode] != NOBODY or mine == 0:
        return 0.0
    theirs = 0.0
    for seat in range(1, reading.players):
        theirs = max(theirs, share(reading, seat, episode) * reading.threat[seat])
    worth = weights.place + weights.place_mine * mine + weights.place_theirs * theirs
    worth += weights.place_to_ask * (1 - mine - reading.in_pile[episode] / EPISODE_SIZE)
    worth += weights.place_first / (1 + held)
    if reading.count[0, episode] == EPISODE_SIZE:
        worth += weights.place_needless if seen.taken[0, episode] else weights.place_whole
    return worth


@compiled
def _exchange(weights: Weights, reading: Reading) -> float:
    best = to_ask = 0.0
    reading.hit_prob = 0.0
    for episode in range(EPISODES):
        if reading.holder[episode] != 0:
            continue
        for seat in range(1, reading.players):
            probs = 0.0
            for index in range(EPISODE_SIZE):
                probs = max(probs, reading.probs[seat, EPISODE_SIZE * episode + index])
            best = max(best, probs * ask_worth(weights, reading, seat, episode))
            to_ask += reading.count[seat, episode]
            reading.hit_prob = max(reading.hit_prob, probs)
    if to_ask == 0:
        return 0.0
    return weights.exchange + weights.exchange_ask * best + weights.exchange_more * min(to_ask, 5.0)


@compiled
def _draw(weights: Weights, seen: Observation, reading: Reading) -> float:
    wanted = 0.0
    has_place = could_take = False
    for episode in range(EPISODES):
        wanted += reading.in_pile[episode] * (reading.holder[episode] == 0)
        has_place |= reading.holder[episode] == 0
        could_take |= (reading.holder[episode] == NOBODY) & (reading.count[0, episode] > 0)
    if not seen.pile_size or (seen.draw_needs_place and could_take and not has_place):
        return 0.0
    worth = weights.draw + weights.draw_wanted * wanted / seen.pile_size
    return worth + weights.draw_pile * min(seen.pile_size, 20) / 20


@compiled
def _crow(weights: Weights, seen: Observation, reading: Reading) -> float:
    if seen.crow_robs_self:
        return -weights.draw * (seen.hand_size[0] > 0)
    best = -1e9
    for seat in range(1, reading.players):
        if seen.hand_size[seat]:
            best = max(best, crow_worth(weights, seen, reading, seat))
    return 0.0 if best == -1e9 else weights.crow + weights.crow_harm * best


@compiled
def _dog(weights: Weights, routes: Routes, seen: Observation, reading: Reading) -> float:
    best = -1e9
    for episode in range(EPISODES):
        if reading.holder[episode] > 0:
            best = max(best, dog_worth(weights, routes, seen, reading, routes.dog, episode))
    return 0.0 if best == -1e9 else weights.dog + weights.dog_harm * best


@compiled
def _two_dogs(weights: Weights, routes: Routes, seen: Observation, reading: Reading) -> float:
    best = 0.0
    for seat in range(1, reading.players):
        best = max(best, send_worth(weights, routes, seen, reading, seat))
    return weights.two_dogs + weights.two_dogs_harm * best
