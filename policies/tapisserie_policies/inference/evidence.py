"""What the learned beliefs read: memory, the open table, and where each pawn has walked to.

Holders are the opponents in order, and then the pile. Rows are the last axis of every array, so
that sums and products run along whole vectors.
"""

from typing import Any, NamedTuple

import numpy as np

from tapisserie_env.board import Board, Kind
from tapisserie_env.board.walks import distances
from tapisserie_env.jit.decorators import entry
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import observation_at
from tapisserie_env.kernel.state import FACES, HELD, MAX_SQUARES, SEATS
from tapisserie_env.layout import fields
from tapisserie_policies.features.lookups import Lookups
from tapisserie_policies.features.routes import pawn_square
from tapisserie_policies.heuristic.reading import READING, read_memory, read_table, reading_at

_BY_EPISODE = EPISODES, EPISODE_SIZE
_NEAR = 4  # steps, over which closeness falls by a factor of e
_CLOSENESS = np.exp(-np.arange(MAX_SQUARES) / _NEAR).astype(np.float32)
_GOALS = Kind.PLACE, Kind.ZOOM
_BY_GOAL = 3  # numbers: whether the pawn is there, its closeness, and its chance in one roll


class Evidence(NamedTuple):
    prior: Floats  # [holder, episode, card, row]: what `expert` believes
    sizes: Floats  # [holder, row]
    cards: Floats  # [number, holder, episode, card, row]
    episodes: Floats  # [number, holder, episode, row]


def evidence_of(observations: Bytes) -> Evidence:
    """It has as many opponents as the largest table among the rows."""
    seen, rows = fields(observations), len(observations)
    players = max(int(np.count_nonzero(seen["seated"].any(axis=0))), 2)
    prior = experts_prior(observations)[[*range(players - 1), -1]]
    prior = prior.reshape(players, *_BY_EPISODE, rows)
    places, taken, hand_sizes = (
        rows_last(seen[name][:, :players]) for name in ("places", "taken", "hand_size")
    )
    at_least, at_most, clues = (
        _and_pile(rows_last(seen[name][:, : players - 1]))
        for name in ("at_least", "at_most", "clues")
    )
    sizes = np.vstack([hand_sizes[1:], rows_last(seen["pile_size"])])
    clues = clues.reshape(prior.shape)
    is_held, logs = clues == HELD, np.log(prior + 1e-3) / 4
    cards = _stacked(prior.shape, prior, logs, is_held, clues == 0, np.log(1 + clues.clip(0)))
    walks = np.zeros((len(_GOALS) * _BY_GOAL, players, EPISODES, rows), np.float32)
    _write_walks(observations, *_GOAL_LOOKUPS.of_observations(observations), walks)
    episodes = _stacked(
        walks.shape[1:],
        *(_and_pile(places[1:]), _and_pile(taken[1:]), at_least / 2, at_most / 2),
        *(places.sum(axis=0), taken.sum(axis=0), places[0], taken[0]),
        *(each.sum(axis=2) / 2 for each in (prior, prior**2, cards[2])),
        rows_last(seen["hand"]).reshape(prior.shape[1:]).sum(axis=1) / 2,
        np.log1p(sizes.clip(0))[:, None] / 2,
        _and_pile(places[1:].sum(axis=1, keepdims=True)) / 2,
        (np.arange(players) == players - 1)[:, None, None],
        rows_last(seen["open"]).sum(axis=0) / 8,
        *walks,
    )
    return Evidence(prior, sizes, cards, episodes)


def experts_prior(observations: Bytes) -> Floats:
    """[five opponents and the pile, card, row]."""
    found = np.zeros((SEATS, CARDS, len(observations)), np.float32)
    _read_rows(observations, np.zeros((1, READING.itemsize), np.int8), found)
    seen = fields(observations)
    in_pile = rows_last(seen["may_be_in_pile"]) * (seen["pile_size"] > 0)
    found[-1] = (1 - found.sum(axis=0)).clip(1e-6) * in_pile
    return found


def rows_last(by_row: Any) -> Floats:
    found: Floats = by_row.transpose(*range(1, by_row.ndim), 0).astype(np.float32, order="C")
    return found


@entry
def _read_rows(observations: Bytes, scratch: Bytes, found: Floats) -> None:
    reading = reading_at(scratch, 0)
    for row in range(len(observations)):
        read_table(observation_at(observations, row), reading)
        read_memory(observation_at(observations, row), reading)
        for seat in range(1, reading.players):
            for card in range(CARDS):
                found[seat - 1, card, row] = reading.probs[seat, card]


def _goals_from(board: Board, exact_roll: bool) -> Bytes:
    """[square, goal, episode]: the fewest steps there, and the faces that lead there."""
    kinds, episodes = np.frombuffer(bytes(board.kinds), np.int8), np.array(board.episodes)
    squares = [np.flatnonzero(kinds == kind.value) for kind in _GOALS]
    goals = np.array([each[episodes[each].argsort()] for each in squares])
    steps = distances(board.doors)[:, goals]
    faces = board.all_walk_ends(exact_roll)[:, :, goals].sum(axis=1)
    return np.stack([steps, faces], axis=-1).astype(np.uint8).view(np.int8).ravel()


_GOAL_LOOKUPS = Lookups(_goals_from)


@entry
def _write_walks(observations: Bytes, tables: Bytes, slots: Integers, walks: Floats) -> None:
    by_square = 2 * len(_GOALS) * EPISODES
    for row in range(len(observations)):
        seen, table = observation_at(observations, row), tables[slots[row]]
        for holder in range(walks.shape[1] - 1):
            at = by_square * pawn_square(seen, holder + 1, len(table) // by_square)
            for first in range(0, len(walks), _BY_GOAL):
                for episode in range(EPISODES):
                    steps, faces, at = np.uint8(table[at]), table[at + 1], at + 2
                    walks[first, holder, episode, row] = steps == 0
                    walks[first + 1, holder, episode, row] = _CLOSENESS[steps]
                    walks[first + 2, holder, episode, row] = faces * (2 / FACES)


def _and_pile(by_opponent: Floats) -> Floats:
    """The pile has zeros."""
    return np.concatenate([by_opponent, np.zeros_like(by_opponent[:1])])


def _stacked(shape: tuple[int, ...], *numbers: Any) -> Floats:
    found = np.empty((len(numbers), *shape), np.float32)
    for index, number in enumerate(numbers):
        found[index] = number
    return found
