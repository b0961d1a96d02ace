"""What `expert` gains from each way of dealing with an opponent."""

from tapisserie_env.jit.decorators import compiled, inlined
from tapisserie_env.jit.vectors import greatest_product
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import NOBODY, Kind
from tapisserie_policies.features.routes import ZOOM, Routes, pawn_square, way_from
from tapisserie_policies.heuristic.reading import WISH_LANES, Reading
from tapisserie_policies.heuristic.weights import Weights

_best_wish = greatest_product(WISH_LANES)


@compiled
def share(reading: Reading, seat: int, episode: int) -> float:
    return reading.count[seat, episode] * (1 / EPISODE_SIZE)


@compiled
def places_held(seen: Observation, seat: int) -> int:
    held = 0
    for episode in range(EPISODES):
        held += seen.places[seat, episode]
    return held


@compiled
def rate_threats(weights: Weights, seen: Observation, reading: Reading) -> None:
    for seat in range(1, reading.players):
        ahead = reading.laid[seat] - reading.laid[0]
        threat = weights.threat_per_episode_ahead * ahead
        threat += weights.threat_of_leader * seen.leader[seat]
        reading.threat[seat] = max(0.1, 1 + threat)


@compiled
def ask_worth(weights: Weights, reading: Reading, seat: int, episode: int) -> float:
    """What a card of this episode, won from this seat, is worth."""
    worth = 1 + weights.ask_mine * share(reading, 0, episode)
    worth += weights.ask_theirs * share(reading, seat, episode) * reading.threat[seat]
    worth += weights.ask_completes * (reading.count[0, episode] == EPISODE_SIZE - 1)
    worth += weights.ask_in_pile * reading.in_pile[episode] / EPISODE_SIZE
    return max(0.05, worth)


@compiled
def dog_worth(
    weights: Weights, routes: Routes, seen: Observation, reading: Reading, square: int, episode: int
) -> float:
    """Putting back an opponent's place card, with my pawn on `square`."""
    holder = reading.holder[episode]
    mine, theirs = share(reading, 0, episode), share(reading, holder, episode)
    harm = weights.undo_theirs * theirs + weights.undo_whole * theirs**4
    harm += weights.undo_exposed * mine + weights.undo_only_place / places_held(seen, holder)
    retaken = min(1.0, reading.count[holder, episode])
    harm -= (
        weights.undo_their_reach
        * retaken
        * way_from(routes, pawn_square(seen, holder, routes.squares)).to[episode]
    )
    gain = weights.undo_mine * mine
    gain += weights.undo_my_reach * (mine > 0) * way_from(routes, square).to[episode]
    return harm * reading.threat[holder] + gain


@compiled
def crow_worth(weights: Weights, seen: Observation, reading: Reading, seat: int) -> float:
    """The mean harm of a random card lost, less the cards that I meant to ask for."""
    worth = 0.0
    for episode in range(EPISODES):
        progress = share(reading, seat, episode) ** 2 * (1 + seen.taken[seat, episode])
        harm = weights.rob_progress * progress * reading.threat[seat]
        harm -= weights.rob_wanted * (reading.holder[episode] == 0)
        worth += harm * reading.count[seat, episode]
    return worth / max(1, seen.hand_size[seat])


@compiled
def read_wishes(seen: Observation, reading: Reading, seat: int) -> None:
    """What an opponent would like to be near, for `prospects`."""
    asks = 0.0
    for episode in range(EPISODES):
        theirs, holder = share(reading, seat, episode), reading.holder[episode]
        reading.wished_zooms[episode] = theirs**6 * (seen.taken[seat, episode] != 0)
        reading.wished_places[episode] = theirs * (holder == NOBODY)
        asks += (holder == seat) * (1 - theirs - reading.in_pile[episode] / EPISODE_SIZE)
    reading.wished_asks = min(asks, 1.0)


@inlined
def prospects(
    weights: Weights, routes: Routes, seen: Observation, reading: Reading, square: int
) -> float:
    """How well the opponent whose wishes were read last would stand on a square."""
    way = way_from(routes, square)
    return (
        weights.send_zoom * _best_wish(reading.wished_zooms, way.near, ZOOM)
        + weights.send_place * _best_wish(reading.wished_places, way.to, 0)
        + weights.send_exchange * reading.wished_asks * routes.to_exchange[square]
        + weights.send_draw * (seen.pile_size > 0) * way.in_a_roll[Kind.DRAW.value]
        + weights.send_lion * routes.to_lion[square]
        + weights.send_dog * routes.to_dog[square]
    )


@compiled
def send_worth(
    weights: Weights, routes: Routes, seen: Observation, reading: Reading, seat: int
) -> float:
    """An opponent is worth sending away by how well it stands now."""
    read_wishes(seen, reading, seat)
    now = prospects(weights, routes, seen, reading, pawn_square(seen, seat, routes.squares))
    return now * reading.threat[seat]
