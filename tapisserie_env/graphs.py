"""The boards of a batch as graphs, in arrays that a network can take."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.board import Board, load_board
from tapisserie_env.board.cache import cached_by_board
from tapisserie_env.board.plans import board_from, plan_keys
from tapisserie_env.compact.layout import layout_shown
from tapisserie_env.compact.view import plans_in
from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.layout import as_bytes, fields, plan_width
from tapisserie_env.utils.errors import InputError

__all__ = ["Graph", "graph_of"]


@dataclass(frozen=True, eq=False, slots=True)
class Drawn:
    """One board, under one rule of walking."""

    kinds: Bytes
    episodes: Bytes
    doors: NDArray[np.uint8]
    packed_walks: NDArray[np.uint8]


class Graph:
    """Each array has a row for each game. Do not write in them: games on one board share theirs."""

    def __init__(self, boards: Sequence[Drawn], board_of_row: Integers) -> None:
        self.boards, self.board_of_row = boards, board_of_row
        self.squares = len(boards[0].kinds)

    def __len__(self) -> int:
        return len(self.board_of_row)

    @functools.cached_property
    def kinds(self) -> Integers:
        """[game, square]: its `Kind`."""
        return self._by_row(self._stacked([board.kinds for board in self.boards]))

    @functools.cached_property
    def episodes(self) -> Integers:
        """[game, square]: the episode of a place or a zoom, and -1 elsewhere."""
        return self._by_row(self._stacked([board.episodes for board in self.boards]))

    @functools.cached_property
    def passages(self) -> NDArray[np.bool_]:
        """[game, square, square]: whether one step leads from the one to the other."""
        joined = np.zeros((len(self.boards), self.squares, self.squares), np.bool_)
        np.put_along_axis(joined, np.array([board.doors for board in self.boards]), True, axis=2)
        return self._by_row(joined & ~np.eye(self.squares, dtype=np.bool_))

    @functools.cached_property
    def walks(self) -> NDArray[np.bool_]:
        """[game, square, die - 1, end]: whether that roll may lead there."""
        packed = np.array([board.packed_walks for board in self.boards])
        return self._by_row(np.unpackbits(packed, axis=3, count=self.squares).view(np.bool_))

    def floats(self, name: str) -> Floats:
        """For our own code: that array, with a single row if all games are on one board."""
        if len(self.boards) == 1:
            return _floats_of(self.boards[0], name)
        found: Floats = getattr(self, name).astype(np.float32)
        return found

    def select(self, rows: Integers | slice) -> "Graph":
        """For our own code: some of the games."""
        used = self.board_of_row[rows].tolist()
        numbers = {board: number for number, board in enumerate(dict.fromkeys(used))}
        by_row = np.array([numbers[board] for board in used])
        return Graph([self.boards[board] for board in numbers], by_row)

    @staticmethod
    def joined(graphs: Sequence["Graph"]) -> "Graph":
        """For our own code. Their boards must be of one size."""
        starts = np.cumsum([0, *(len(graph.boards) for graph in graphs)])
        by_row = [graph.board_of_row + start for graph, start in zip(graphs, starts, strict=False)]
        return Graph([board for graph in graphs for board in graph.boards], np.concatenate(by_row))

    def _stacked(self, by_board: Sequence[Bytes]) -> Integers:
        return np.concatenate(by_board).reshape(-1, self.squares).astype(np.int64)

    def _by_row(self, by_board: NDArray[Any]) -> NDArray[Any]:
        if len(by_board) == len(self):
            return by_board
        if len(by_board) == 1:
            return np.broadcast_to(by_board, (len(self), *by_board.shape[1:]))
        by_row: NDArray[Any] = by_board[self.board_of_row]
        return by_row


def graph_of(observations: ArrayLike, board: Board | None = None) -> Graph:
    """Return the boards of a batch of observations, standard or compact.

    Give `board` only for observations that were stored before version 0.4, which do not show a
    board of your own.
    """
    rows = np.asarray(observations)
    if rows.ndim != 2 or not len(rows):
        raise InputError(f"expected a row for each observation, not the shape {rows.shape}")
    exact_roll, board = fields(rows)["exact_roll"] != 0, board or load_board()
    if layout := layout_shown(rows):
        if layout.shape.own_maze:
            return _on_mazes(plans_in(rows, layout), exact_roll)
        if layout.shape.squares != board.size:
            raise InputError(
                f"these observations are of {layout.shape.squares} squares, and the board has "
                f"{board.size}: give the board that they were stored on"
            )
    elif shown := plan_width(rows.shape[1]):
        return _on_mazes(as_bytes(rows, "observations")[:, -shown:], exact_roll)
    return _on_board(board, exact_roll)


def graph_of_games(games: Games) -> Graph:
    exact_roll = np.full(len(games), games.options.exact_roll)
    if games.options.mazes:
        return _on_mazes(games.plans, exact_roll)
    return _on_board(games.options.board, exact_roll)


def _on_board(board: Board, exact_roll: NDArray[np.bool_]) -> Graph:
    first, differs = bool(exact_roll[0]), exact_roll != exact_roll[0]
    rules = [first, not first] if differs.any() else [first]
    return Graph([_drawn(board, rule) for rule in rules], differs.astype(np.int64))


def _on_mazes(plans: Bytes, exact_roll: NDArray[np.bool_]) -> Graph:
    keys = plan_keys(plans, exact_roll)
    places = dict(zip(dict.fromkeys(keys), itertools.count()))
    by_row = np.full(len(plans), np.fromiter(map(places.get, keys), np.int64, len(keys)))
    return Graph([_drawn[key[1:], bool(key[0])] for key in places], by_row)


@cached_by_board(2048)  # about 6 KB each, at 9 by 9
def _drawn(source: Board | bytes, exact_roll: bool) -> Drawn:
    board = board_from(source) if isinstance(source, bytes) else source
    kinds, walks = np.array(board.kinds, np.int8), board.all_walk_ends(exact_roll)
    episodes = np.array(board.episodes, np.int8)
    return Drawn(kinds, episodes, board.doors, np.packbits(walks, axis=2))


@functools.lru_cache(64)  # `walks` takes 157 KB at 9 by 9, and 1.6 MB at most
def _floats_of(board: Drawn, name: str) -> Floats:
    found: Floats = getattr(Graph([board], np.zeros(1, np.int64)), name).astype(np.float32)
    return found
