"""The labyrinth: its squares, its passages and the walks that a roll allows."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board import walks
from tapisserie_env.board.labels import LABELS, SQUARES
from tapisserie_env.board.parser import (
    BOARD_FORMAT,
    MAX_BOARD_BYTES,
    Cell,
    Passage,
    read_drawing,
)
from tapisserie_env.kernel.state import FACES, Kind
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import read_text


@dataclass(frozen=True)
class Board:
    """A labyrinth. Squares are numbered row by row from 0; a gap takes no number.

    Get one from `load_board`, `parse_board` or `generate_board`: the constructor checks nothing.
    """

    kinds: tuple[Kind, ...]  #: by square
    episodes: tuple[int, ...]  #: by square; -1 on one that is neither a place nor a zoom
    cells: tuple[Cell, ...]  #: by square: its row and column
    neighbours: tuple[tuple[int, ...], ...]  #: by square, in rising order

    @property
    def size(self) -> int:
        """The number of squares."""
        return len(self.kinds)

    @cached_property
    def rows(self) -> int:
        """The height of the grid."""
        return 1 + max(row for row, _ in self.cells)

    @cached_property
    def columns(self) -> int:
        """The width of the grid."""
        return 1 + max(column for _, column in self.cells)

    @cached_property
    def start(self) -> int:
        """The square on which every pawn begins."""
        return self.kinds.index(Kind.START)

    @cached_property
    def text(self) -> str:
        """The board as a clean file, which `parse_board` reads back to an equal board."""
        lines = [""] * (2 * self.rows - 1)
        for square, (row, column) in enumerate(self.cells):
            joined = {self.cells[other] for other in self.neighbours[square]}
            east = "-" if (row, column + 1) in joined else ""
            lines[2 * row] = lines[2 * row].ljust(4 * column) + self.label(square) + east
            if (row + 1, column) in joined:
                lines[2 * row + 1] = lines[2 * row + 1].ljust(4 * column + 1) + "|"
        return "\n".join([f"format = {BOARD_FORMAT}", *lines, ""])

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that matters in play: kinds, episodes and passages."""
        import hashlib

        content = ";".join(
            f"{self.label(square)}:{','.join(map(str, neighbours))}"
            for square, neighbours in enumerate(self.neighbours)
        )
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @cached_property
    def doors(self) -> walks.Doors:
        """For our own code: `neighbours` as an array."""
        return walks.door_table(self.neighbours)

    def fills(self, size: tuple[int, int]) -> bool:
        """For our own code: whether it has so many rows and columns, with no gap."""
        return (self.rows, self.columns) == size and self.size == self.rows * self.columns

    def label(self, square: int) -> str:
        """The square's name in a board file, such as "P06"."""
        return LABELS[self.kinds[square], self.episodes[square]]

    def walk_ends(self, square: int, die: int, exact_roll: bool = True) -> tuple[int, ...]:
        """The squares on which a pawn may stop after this roll, in rising order."""
        self._check_roll(square, die)
        return tuple(self.all_walk_ends(exact_roll)[square, die - 1].nonzero()[0].tolist())

    def all_walk_ends(self, exact_roll: bool) -> NDArray[np.bool_]:
        """For our own code: `walk_ends` as flags, [square, die - 1, end]. Do not write in it."""
        if exact_roll not in self._ends_by_rule:
            self._ends_by_rule[exact_roll] = walks.walk_ends(self.doors, exact_roll)
        return self._ends_by_rule[exact_roll]

    def path(self, square: int, end: int, die: int, exact_roll: bool = True) -> tuple[int, ...]:
        """One legal walk, both ends included: a shortest one, if it may stop short."""
        if end not in self.walk_ends(square, die, exact_roll):
            raise InputError(f"a roll of {die} does not lead from square {square} to square {end}")
        there = [walk for walk in walks.walks_from(self.doors, square, die) if walk[-1] == end]
        steps = len(there[-1 if exact_roll else 0])
        return [walk for walk in there if len(walk) == steps][-1]

    def distances(self, square: int) -> tuple[int, ...]:
        """The fewest steps from this square to each square."""
        return tuple(self._distances[square].tolist())

    def __hash__(self) -> int:
        return self._hash  # lookups are cached by board, and asked for at every move

    def __repr__(self) -> str:
        return f"<Board of {self.size} squares, {self.fingerprint}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies and pickles leave the cached walks behind.
        return Board, (self.kinds, self.episodes, self.cells, self.neighbours)

    def _check_roll(self, square: int, die: int) -> None:
        if not 0 <= square < self.size:
            raise InputError(f"square must be 0 to {self.size - 1}, not {square}")
        if not 1 <= die <= FACES:
            raise InputError(f"die must be 1 to {FACES}, not {die}")

    @cached_property
    def _hash(self) -> int:
        return hash((self.episodes, self.neighbours))

    @cached_property
    def _distances(self) -> walks.Steps:
        return walks.distances(self.doors)

    @cached_property
    def _ends_by_rule(self) -> dict[bool, NDArray[np.bool_]]:
        return {}


def assemble_board(names: Mapping[Cell, str], passages: Iterable[Passage]) -> Board:
    """Number the squares of a grid that is known to be valid."""
    cells = tuple(sorted(names))
    numbers = {cell: square for square, cell in enumerate(cells)}
    neighbours: list[list[int]] = [[] for _ in cells]
    for one, other in passages:
        neighbours[numbers[one]].append(numbers[other])
        neighbours[numbers[other]].append(numbers[one])
    kinds, episodes = zip(*(SQUARES[names[cell]] for cell in cells), strict=True)
    return Board(kinds, episodes, cells, tuple(tuple(sorted(each)) for each in neighbours))


def parse_board(text: str, source: str = "<board>") -> Board:
    """Read a board from its drawing. An InputError gives the source, the line and the cause."""
    return assemble_board(*read_drawing(text, printable(source)))


def parse_stored_board(text: str) -> Board:
    """Read the board that a record, a position or a config holds."""
    return assemble_board(*read_drawing(text, "<board>", stored=True))


def load_board(path: str | os.PathLike[str] | None = None) -> Board:
    """Read a board file, or with no path the built-in board."""
    if path is None:
        return _built_in_board()
    return parse_board(read_text(path, what="board", max_bytes=MAX_BOARD_BYTES), os.fspath(path))


@cache
def _built_in_board() -> Board:
    return load_board(Path(__file__).parents[1] / "data" / "board.txt")
