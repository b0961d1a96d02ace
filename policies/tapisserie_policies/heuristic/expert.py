"""`expert`: scores each legal action from memory, routes and tuned weights.

1. It turns its memory into beliefs: a probability for the holder of each card.
2. It rates each square by what landing there would do now. Rivals who lead count for more.
3. It adds what the square leads to: the best square after each of the six next rolls, and the
   chance of reaching the lion, the dog, an exchange and its next goal, found by value iteration.
4. It rates an ask by the probability of a hit times the worth of the card, and the crow and the
   dogs by how far they set a rival back.
5. It samples at a low temperature, so only near ties are left to chance.
"""

import math

from tapisserie_env.jit.decorators import announced, compiled, entry, inlined, shared
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE
from tapisserie_env.kernel.observation_layout import Observation, observation_at
from tapisserie_env.kernel.state import OPPONENTS, Kind, Phase
from tapisserie_policies.features.routes import Routes, pawn_square, routes_at
from tapisserie_policies.heuristic.landings import lion_worth, move_worth, rate_landings
from tapisserie_policies.heuristic.reading import (
    Reading,
    read_memory,
    read_table,
    reading_at,
)
from tapisserie_policies.heuristic.rivals import (
    ask_worth,
    crow_worth,
    dog_worth,
    prospects,
    rate_threats,
    read_wishes,
    send_worth,
)
from tapisserie_policies.heuristic.weights import Weights, weights_at
from tapisserie_policies.sampling import list_legal

INVERSE_TEMPERATURE = 60.0  # logits per unit of worth: only near ties are left to chance


@entry
def expert_logits(
    all_routes: Bytes,
    slots: Integers,
    weights: Bytes,
    weight_rows: Integers,
    observations: Bytes,
    masks: Bytes,
    scratch: Bytes,
    legal: Integers,
    out: Floats,
) -> None:
    """Each observation is played with its own row of `weights`."""
    reading = reading_at(scratch, 0)
    for row in range(len(masks)):
        found = list_legal(masks[row], legal)
        routes, chosen = routes_at(all_routes, slots[row]), weights_at(weights, weight_rows[row])
        seen = observation_at(observations, row)
        if found > 1:
            read(chosen, seen, reading)
        score(chosen, routes, seen, reading, legal, found, out[row], math.inf)


@announced("the scripted players")
@shared
def read(weights: Weights, seen: Observation, reading: Reading) -> None:
    """What `score` needs first. None of it depends on the phase, the die or my own square."""
    read_table(seen, reading)
    read_memory(seen, reading)
    rate_threats(weights, seen, reading)
    reading.has_landings = False


@shared
def score(
    weights: Weights,
    routes: Routes,
    seen: Observation,
    reading: Reading,
    legal: Integers,
    found: int,
    logits: Floats,
    margin: float,
) -> None:
    """Write the logits of the first `found` actions of `legal`.

    A move that is more than `margin` below the best may get any logit that is so too.
    """
    if found <= 1:
        logits[legal[0]] = 0.0
        return
    squares = found if legal[found - 1] < routes.squares else 0
    while squares < found and legal[squares] < routes.squares:  # only in a mask of a caller's own
        squares += 1
    if seen.phase[Phase.SEND_WHERE.value]:
        read_wishes(seen, reading, _target(seen))
        for square in legal[:squares]:
            logits[square] = -INVERSE_TEMPERATURE * prospects(
                weights, routes, seen, reading, square
            )
    elif squares:
        if not reading.has_landings:
            rate_landings(weights, routes, seen, reading)
            reading.has_landings = True
        _score_moves(
            weights, routes, reading, legal[:squares], logits, margin / INVERSE_TEMPERATURE
        )
    group, of_a_hit = -1, 0.0
    for action in legal[squares:found]:
        opponent, card = divmod(action - routes.squares, CARDS)
        if opponent >= OPPONENTS:
            logits[action] = INVERSE_TEMPERATURE * _pick_worth(weights, routes, seen, reading, card)
            continue
        if group != (action - routes.squares) // EPISODE_SIZE:  # one opponent, and one episode
            group = (action - routes.squares) // EPISODE_SIZE
            of_a_hit = ask_worth(weights, reading, opponent + 1, card // EPISODE_SIZE)
        logits[action] = INVERSE_TEMPERATURE * (reading.probs[opponent + 1, card] * of_a_hit)


@inlined
def _score_moves(
    weights: Weights, routes: Routes, reading: Reading, moves: Integers, logits: Floats, gap: float
) -> None:
    """The one that looks best goes first, so that most of the others need no close look."""
    first, most, floor = 0, reading.next_landing[moves[0]], -math.inf
    for index, square in enumerate(moves):
        first += (index - first) * (reading.next_landing[square] > most)
        most = max(most, reading.next_landing[square])
    for index in range(len(moves)):
        square = moves[first if index == 0 else 0 if index == first else index]
        if routes.kind[square] == Kind.LION.value:
            worth = lion_worth(weights, routes, reading)
        else:
            worth = move_worth(weights, routes, reading, square, floor)
        logits[square], floor = INVERSE_TEMPERATURE * worth, max(floor, worth - gap)


@compiled
def _pick_worth(
    weights: Weights, routes: Routes, seen: Observation, reading: Reading, pick: int
) -> float:
    """Of an opponent, or after those of an episode for the dog."""
    if pick < OPPONENTS and seen.phase[Phase.CROW.value]:
        return crow_worth(weights, seen, reading, pick + 1)
    if pick < OPPONENTS:
        return send_worth(weights, routes, seen, reading, pick + 1)
    episode = pick - OPPONENTS
    if reading.holder[episode] <= 0:  # the mask is not this observation's
        return 0.0
    return dog_worth(weights, routes, seen, reading, pawn_square(seen, 0, routes.squares), episode)


@compiled
def _target(seen: Observation) -> int:
    for seat in range(1, OPPONENTS):
        if seen.target[seat]:
            return seat
    return OPPONENTS
