"""`novice`: does the sensible thing that is in front of it, and remembers nothing."""

from tapisserie_env.jit.decorators import compiled, entry
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import OwnView, own_view_at
from tapisserie_env.kernel.state import NOBODY, OPPONENTS, Kind, Phase
from tapisserie_policies.features.routes import ZOOM, Routes, routes_at, way_from
from tapisserie_policies.heuristic.reading import Reading, read_table, reading_at
from tapisserie_policies.sampling import list_legal

# Worths are logits: a gap of 5 is nearly always obeyed, and a tie is a coin toss.


@entry
def novice_logits(
    all_routes: Bytes,
    slots: Integers,
    observations: Bytes,
    masks: Bytes,
    scratch: Bytes,
    legal: Integers,
    out: Floats,
) -> None:
    for row in range(len(masks)):
        routes, seen = routes_at(all_routes, slots[row]), own_view_at(observations, row)
        score(routes, seen, reading_at(scratch, 0), legal, list_legal(masks[row], legal), out[row])


@compiled
def score(
    routes: Routes, seen: OwnView, reading: Reading, legal: Integers, found: int, logits: Floats
) -> None:
    """Write the logits of the first `found` actions of `legal`."""
    read_table(seen, reading)
    for index in range(found):
        logits[legal[index]] = _logit(routes, seen, reading, legal[index])


@compiled
def _logit(routes: Routes, seen: OwnView, reading: Reading, action: int) -> float:
    if action < routes.squares:
        if seen.phase[Phase.SEND_WHERE.value]:
            return 0.0
        return _landing(routes, seen, reading, action) + _pull(routes, seen, reading, action)
    opponent, card = divmod(action - routes.squares, CARDS)
    if opponent < OPPONENTS:  # an ask: for the episode that is nearest to whole
        return 2.0 * reading.count[0, card // EPISODE_SIZE]
    if card < OPPONENTS:  # a pick: of whoever has laid most
        return 2.0 * reading.laid[card + 1]
    return 2.0 * reading.count[0, card - OPPONENTS]  # the dog: frees a place that I could use


@compiled
def _landing(routes: Routes, seen: OwnView, reading: Reading, square: int) -> float:
    kind, episode = routes.kind[square], routes.episode[square]
    if kind == Kind.ZOOM.value:
        return 40.0 * _can_lay(seen, reading, episode)
    if kind == Kind.PLACE.value and _can_take(reading, episode):
        return 8.0 + 3.0 * reading.count[0, episode]
    if kind == Kind.EXCHANGE.value:
        for wanted in range(EPISODES):
            if reading.holder[wanted] == 0 and reading.count[0, wanted] < EPISODE_SIZE:
                return 12.0
    if kind == Kind.DRAW.value:
        return 10.0 * (seen.pile_size > 0)
    if kind == Kind.DOG.value:
        for wanted in range(EPISODES):
            if reading.holder[wanted] > 0 and reading.count[0, wanted]:
                return 11.0
    if kind == Kind.LION.value:
        return 25.0
    if kind == Kind.CRANE.value:
        return 8.0
    if kind == Kind.WOLF.value or (kind == Kind.CROW.value and seen.crow_robs_self):
        return -10.0
    return 0.0


@compiled
def _pull(routes: Routes, seen: OwnView, reading: Reading, square: int) -> float:
    """Head for a zoom square with a whole episode, else for a place."""
    pull = 0.0
    for episode in range(EPISODES):
        if _can_lay(seen, reading, episode):
            pull = max(pull, 20.0 * way_from(routes, square).near[ZOOM + episode])
        elif _can_take(reading, episode):
            pull = max(pull, 8.0 * way_from(routes, square).near[episode])
    return pull


@compiled
def _can_lay(seen: OwnView, reading: Reading, episode: int) -> bool:
    return reading.count[0, episode] == EPISODE_SIZE and seen.taken[0, episode] != 0


@compiled
def _can_take(reading: Reading, episode: int) -> bool:
    return reading.holder[episode] == NOBODY and reading.count[0, episode] > 0
