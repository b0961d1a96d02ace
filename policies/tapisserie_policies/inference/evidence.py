"""What the learned beliefs read: memory, the open table, and where each pawn has walked to.

Holders are the opponents in order, and then the pile.
"""

from typing import Any, NamedTuple

import numpy as np

from tapisserie_env.board import Kind
from tapisserie_env.graphs import Drawn, Graph, graph_of, kept_with_board
from tapisserie_env.jit.decorators import entry
from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, observation_at
from tapisserie_env.kernel.state import HELD, SEATS
from tapisserie_env.layout import fields
from tapisserie_policies.heuristic.reading import READING, read_memory, read_table, reading_at

_BY_EPISODE = EPISODES, EPISODE_SIZE
_NEAR = 4  # steps, over which closeness falls by a factor of e


class Evidence(NamedTuple):
    prior: Floats  # [row, holder, episode, card]: what `expert` believes
    sizes: Floats  # [row, holder]
    cards: Floats  # [row, holder, episode, card, number]
    episodes: Floats  # [row, holder, episode, number]
    walks: Floats  # [row, holder, episode, number]


def evidence_of(observations: Bytes) -> Evidence:
    """It has as many opponents as the largest table among the rows."""
    seen = fields(observations)
    players = max(int(np.count_nonzero(seen["seated"], axis=1).max()), 2)
    rows, rivals, theirs = len(seen), np.s_[:, 1:players], np.s_[:, : players - 1]
    prior = experts_prior(observations)[:, [*range(players - 1), -1]]
    prior = prior.reshape(rows, players, *_BY_EPISODE)
    sizes = np.column_stack([seen["hand_size"][rivals], seen["pile_size"]]).astype(np.float32)

    clues = _and_pile(seen["clues"][theirs]).reshape(prior.shape)
    logs = np.log(prior + 1e-3) / 4
    cards = _stacked(prior, logs, clues == HELD, clues == 0, np.log1p(clues.clip(0)))
    mine = seen["hand"].reshape(rows, 1, *_BY_EPISODE).sum(axis=3)
    episodes = _stacked(
        *(_and_pile(seen[name][rivals]) for name in ("places", "taken")),
        *(_and_pile(seen[name][theirs]) / 2 for name in ("at_least", "at_most")),
        *(seen[name].sum(axis=1, keepdims=True) for name in ("places", "taken")),
        *(seen[name][:, :1] for name in ("places", "taken")),
        *(prior.sum(axis=3) / 2, (prior**2).sum(axis=3) / 2, (clues == HELD).sum(axis=3) / 2),
        *(mine / 2, np.log1p(sizes.clip(0))[..., None] / 2),
        _and_pile(seen["places"][rivals].sum(axis=2, keepdims=True)) / 2,
        (np.arange(players) == players - 1)[:, None],
        seen["open"].sum(axis=1)[:, None, None] / 8,
    )
    graph = graph_of(observations)
    squares = (seen["square"][rivals].astype(np.int64) @ [SQUARE_BASE, 1]) % graph.squares
    pairs = zip(graph.board_of_row.tolist(), squares, strict=True)
    walks = np.array([_goals_from(graph.boards[board])[pawns] for board, pawns in pairs])
    return Evidence(prior, sizes, cards, episodes, _and_pile(walks))


def experts_prior(observations: Bytes) -> Floats:
    """[row, five opponents and the pile, card]."""
    found = np.zeros((len(observations), SEATS, EPISODES * EPISODE_SIZE), np.float32)
    _read_rows(observations, np.zeros((1, READING.itemsize), np.int8), found)
    seen = fields(observations)
    in_pile = seen["may_be_in_pile"] * (seen["pile_size"] > 0)[:, None]
    found[:, -1] = (1 - found.sum(axis=1)).clip(1e-6) * in_pile
    return found


@entry
def _read_rows(observations: Bytes, scratch: Bytes, found: Floats) -> None:
    reading = reading_at(scratch, 0)
    for row in range(len(observations)):
        read_table(observation_at(observations, row), reading)
        read_memory(observation_at(observations, row), reading)
        for seat in range(1, reading.players):
            for card in range(found.shape[2]):
                found[row, seat - 1, card] = reading.probs[seat, card]


@kept_with_board
def _goals_from(board: Drawn) -> Floats:
    """[square, episode, number]: how near its place is, and its zoom, in steps and in rolls."""
    from scipy.sparse.csgraph import shortest_path  # late: it would slow every policy's start

    graph = Graph([board], np.zeros(1, np.int64))
    steps, offers = shortest_path(graph.passages[0], unweighted=True), graph.walks[0].mean(axis=1)
    of_episode = board.episodes[:, None] == np.arange(EPISODES)
    goals = [of_episode & (board.kinds == kind)[:, None] for kind in (Kind.PLACE, Kind.ZOOM)]
    nearness = steps == 0, np.exp(-steps / _NEAR), 2 * offers
    return _stacked(*(near @ goal.astype(np.float32) for goal in goals for near in nearness))


def _and_pile(by_opponent: Any) -> Any:
    """The pile has zeros."""
    return np.concatenate([by_opponent, np.zeros_like(by_opponent[:, :1])], axis=1)


def _stacked(*numbers: Any) -> Floats:
    return np.stack(np.broadcast_arrays(*numbers), axis=-1, dtype=np.float32)
