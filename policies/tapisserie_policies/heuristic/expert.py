"""`expert`: scores each legal action from memory, routes and tuned weights."""

from tapisserie_env.jit.decorators import compiled, entry
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE
from tapisserie_env.kernel.observation_layout import Observation, observation_at
from tapisserie_env.kernel.state import OPPONENTS, Kind, Phase
from tapisserie_policies.features.routes import Routes, routes_at
from tapisserie_policies.features.squares import pawn_square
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
        score(chosen, routes, observation_at(observations, row), reading, legal, found, out[row])


@compiled
def score(
    weights: Weights,
    routes: Routes,
    seen: Observation,
    reading: Reading,
    legal: Integers,
    found: int,
    logits: Floats,
) -> None:
    """Write the logits of the first `found` actions of `legal`."""
    if found == 1:
        logits[legal[0]] = 0.0
        return
    read_table(seen, reading)
    read_memory(seen, reading)
    rate_threats(weights, seen, reading)
    if legal[0] < routes.squares and not seen.phase[Phase.SEND_WHERE.value]:
        rate_landings(weights, routes, seen, reading)
    for index in range(found):
        logits[legal[index]] = INVERSE_TEMPERATURE * _worth(
            weights, routes, seen, reading, legal[index]
        )


@compiled
def _worth(
    weights: Weights, routes: Routes, seen: Observation, reading: Reading, action: int
) -> float:
    if action < routes.squares:
        if seen.phase[Phase.SEND_WHERE.value]:
            return -prospects(weights, routes, seen, reading, _target(seen), action)
        if routes.kind[action] == Kind.LION.value:
            return lion_worth(weights, routes, reading)
        return move_worth(weights, routes, reading, action)
    opponent, card = divmod(action - routes.squares, CARDS)
    if opponent < OPPONENTS:
        worth = ask_worth(weights, reading, opponent + 1, card // EPISODE_SIZE)
        return reading.probs[opponent + 1, card] * worth
    if card < OPPONENTS and seen.phase[Phase.CROW.value]:
        return crow_worth(weights, seen, reading, card + 1)
    if card < OPPONENTS:
        return send_worth(weights, routes, seen, reading, card + 1)
    episode = card - OPPONENTS
    if reading.holder[episode] <= 0:  # the mask is not this observation's
        return 0.0
    return dog_worth(weights, routes, seen, reading, pawn_square(seen, 0, routes.squares), episode)


@compiled
def _target(seen: Observation) -> int:
    for seat in range(1, OPPONENTS):
        if seen.target[seat]:
            return seat
    return OPPONENTS
