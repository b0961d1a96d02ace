"""The compiled twin of `features.py`. Training runs this one; a policy file holds the other."""

from typing import NamedTuple

import numpy as np

from tapisserie_env.jit.decorators import compiled, entry
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation, observation_at
from tapisserie_env.kernel.state import OPPONENTS, PILE, Phase
from tapisserie_policies.features.beliefs import (
    PROSPECTS,
    ROUTE_FEATURES,
    Workspace,
    believe,
    count_holdings,
    workspace_at,
)
from tapisserie_policies.features.rows import Array, put
from tapisserie_policies.features.summaries import (
    BoardLookups,
    describe_episodes,
    describe_prospects,
    describe_seats,
    describe_wants,
    write_table,
)

MOVES, SENDINGS, DEALINGS = range(3)


class Sort(NamedTuple):
    """The arrays of one `Candidates`."""

    features: Array
    owner: Integers
    action: Integers


@entry
def count_candidates(observations: Bytes, masks: Bytes, squares: int, counts: Integers) -> None:
    for row in range(len(masks)):
        sending = observation_at(observations, row).phase[Phase.SEND_WHERE.value] > 0
        counts[SENDINGS if sending else MOVES] += _count_legal(masks[row, :squares])
        counts[DEALINGS] += _count_legal(masks[row, squares:])


@compiled
def _count_legal(mask: Bytes) -> int:
    found = 0
    for action in range(len(mask)):
        found += mask[action] != 0
    return found


@entry
def write_features(
    lookups: BoardLookups,
    observations: Bytes,
    masks: Bytes,
    scratch: Bytes,
    situation: Array,
    rivals: Array,
    moves: Sort,
    sendings: Sort,
    dealings: Sort,
) -> None:
    work, squares = workspace_at(scratch, 0), len(lookups.terrain)
    moved = sent = dealt = 0
    for row in range(len(masks)):
        seen = observation_at(observations, row)
        mover = _describe(lookups, seen, work)
        at = put(situation[row], write_table(seen, work, situation[row]), work.prospects)
        put(situation[row], at, work.seats[0, 1:])
        for opponent in range(OPPONENTS):
            put(rivals[row, opponent], 0, work.seats[opponent + 1])
        for action in range(masks.shape[1]):
            if not masks[row, action]:
                continue
            if action >= squares:
                _dealing(seen, work, action - squares, dealings.features[dealt])
                dealings.owner[dealt], dealings.action[dealt] = row, action
                dealt += 1
            elif seen.phase[Phase.SEND_WHERE.value] > 0:
                _sending(lookups, work, mover, action, sendings.features[sent])
                sendings.owner[sent], sendings.action[sent] = row, action
                sent += 1
            else:
                _move(lookups, work, action, moves.features[moved])
                moves.owner[moved], moves.action[moved] = row, action
                moved += 1


@compiled
def _describe(lookups: BoardLookups, seen: Observation, work: Workspace) -> int:
    """Fill the scratch space, and return the seat whose pawn moves."""
    believe(seen, work)
    count_holdings(seen, work)
    describe_seats(lookups, seen, work)
    describe_episodes(lookups, seen, work)
    describe_prospects(seen, work)
    mover = 0
    for seat in range(work.players):
        mover = seat if seen.target[seat] else mover
    describe_wants(work, mover)
    return mover


@compiled
def _move(lookups: BoardLookups, work: Workspace, square: int, row: Array) -> None:
    at = put(row, 0, lookups.terrain[square])
    for index in range(PROSPECTS):
        for gate in (index, PROSPECTS + index):
            row[at + gate] = work.prospects[index] * lookups.prospect_gates[square, gate]
    at = _put_routes(lookups.routes[square], work, row, at + 2 * PROSPECTS)
    put(row, at, work.episodes[lookups.square_episode[square]])


@compiled
def _sending(lookups: BoardLookups, work: Workspace, victim: int, square: int, row: Array) -> None:
    at = _put_routes(lookups.routes[square], work, row, put(row, 0, lookups.to_kinds[square]))
    put(row, at, work.seats[victim])


@compiled
def _put_routes(probs: Array, work: Workspace, row: Array, start: int) -> int:
    for index in range(ROUTE_FEATURES):
        total = np.float32(0)
        for episode in range(EPISODES):
            total += work.wants[episode, index] * probs[episode, index]
        row[start + index] = total
    return start + ROUTE_FEATURES


@compiled
def _dealing(seen: Observation, work: Workspace, action: int, row: Array) -> None:
    opponent, card = divmod(action, CARDS)
    is_ask = is_pick = is_dog = hit = in_pile = share = whole = taken = 0.0
    if opponent < OPPONENTS:
        is_ask, seat, episode = 1.0, opponent + 1, card // EPISODE_SIZE
        hit, in_pile = work.probs[seat, card], work.probs[PILE, card]
    elif card < OPPONENTS:
        is_pick, seat, episode = 1.0, card + 1, EPISODES
    else:
        is_dog, seat, episode = 1.0, 0, card - OPPONENTS
        for holder in range(work.players):
            seat = holder if seen.places[holder, episode] else seat
    if not is_pick:
        share, whole = work.share[seat, episode], work.whole[seat, episode]
        taken = 1.0 * seen.taken[seat, episode]
    is_crow = 1.0 * seen.phase[Phase.CROW.value]
    at = put(row, 0, (is_ask, is_dog, is_crow, is_pick - is_crow))
    at = put(row, at, (2 * hit, hit * hit, in_pile, share, whole, taken))
    put(row, put(row, at, work.episodes[episode]), work.seats[seat])
