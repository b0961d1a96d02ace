"""What each square is worth to `expert`: for what it does now, and for where it leaves the pawn."""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import FACES, NOBODY, Kind
from tapisserie_policies.features.routes import RUN, ZOOM, Routes, way_from
from tapisserie_policies.heuristic.reading import Reading
from tapisserie_policies.heuristic.rivals import ask_worth, crow_worth, dog_worth, send_worth, share
from tapisserie_policies.heuristic.weights import Weights


@compiled
def rate_landings(weights: Weights, routes: Routes, seen: Observation, reading: Reading) -> None:
    """Fill `landing`, `next_landing`, `kind_worth` and `hit_prob`."""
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
    for episode in range(EPISODES):
        ready = reading.count[0, episode] == EPISODE_SIZE and seen.taken[0, episode] != 0
        reading.landing[routes.zoom[episode]] = weights.lay * ready
        reading.landing[routes.place[episode]] = _place(weights, seen, reading, episode)

    best = 0.0
    for square in range(routes.squares):
        best = max(best, reading.landing[square])
    for square in range(routes.squares):
        worth = reading.landing[square] + weights.next_turn * _stance(
            weights, routes, reading, square
        )
        if routes.kind[square] == Kind.CRANE.value:
            worth += weights.next_crane
        elif routes.kind[square] == Kind.LION.value:
            worth = weights.next_lion * best + weights.lion
        reading.next_landing[square] = worth


@compiled
def move_worth(weights: Weights, routes: Routes, reading: Reading, square: int) -> float:
    """Landing on any square but a lion."""
    kind = routes.kind[square]
    again = 0.0
    if kind == Kind.CRANE.value or (kind == Kind.ZOOM.value and reading.landing[square] > 0):
        again = 1.0
    elif kind == Kind.EXCHANGE.value:
        again = reading.hit_prob
    ahead = weights.next_turn + again * (weights.roll_again - weights.next_turn)
    return (
        reading.landing[square]
        + again * weights.extra_roll
        + ahead * _best_after_roll(routes, reading, square)
        + weights.near_goal * _goal(routes, reading, square)
        + _stance(weights, routes, reading, square)
    )


@compiled
def lion_worth(weights: Weights, routes: Routes, reading: Reading) -> float:
    """The best square to jump to, among those that do nearly the most at once."""
    most = 0.0
    for square in range(routes.squares):
        most = max(most, reading.landing[square])
    best = 0.0
    for square in range(routes.squares):
        if reading.landing[square] >= 0.8 * most and routes.kind[square] != Kind.LION.value:
            best = max(best, move_worth(weights, routes, reading, square))
    return best + weights.lion


@compiled
def _best_after_roll(routes: Routes, reading: Reading, square: int) -> float:
    mean, way = 0.0, way_from(routes, square)
    for face in range(FACES):
        best = reading.next_landing[way.ends[way.first_end[face]]]
        for run in range(way.first_end[face], way.first_end[face + 1], RUN):
            for index in range(RUN):
                best = max(best, reading.next_landing[way.ends[run + index]])
        mean += best
    return mean / FACES


@compiled
def _goal(routes: Routes, reading: Reading, square: int) -> float:
    """The best place or zoom further off, less the turns that it takes to get there."""
    best = 0.0
    for episode in range(EPISODES):
        place, zoom = routes.place[episode], routes.zoom[episode]
        best = max(
            best,
            (place != square) * reading.landing[place] * way_from(routes, square).near[episode],
        )
        best = max(
            best,
            (zoom != square)
            * reading.landing[zoom]
            * way_from(routes, square).near[ZOOM + episode],
        )
    return best


@compiled
def _stance(weights: Weights, routes: Routes, reading: Reading, square: int) -> float:
    """Being within reach of the squares that control the game."""
    near_dog = weights.near_dog + weights.near_dog_harm * reading.kind_worth[Kind.DOG.value]
    near_exchange = weights.near_exchange * reading.hit_prob
    return (
        weights.near_lion * routes.to_lion[square]
        + near_dog * routes.to_dog[square]
        + near_exchange * routes.to_exchange[square]
    )


@compiled
def _place(weights: Weights, seen: Observation, reading: Reading, episode: int) -> float:
    mine = share(reading, 0, episode)
    if reading.holder[episode] != NOBODY or mine == 0:
        return 0.0
    theirs = 0.0
    for seat in range(1, reading.players):
        theirs = max(theirs, share(reading, seat, episode) * reading.threat[seat])
    held = 0
    for other in range(EPISODES):
        held += seen.places[0, other]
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
        could_take |= reading.holder[episode] == NOBODY and reading.count[0, episode] > 0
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
