"""Seeded random boards on which no episode is much easier to reach than another."""

import itertools
import operator
import random
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from tapisserie_env.board.labyrinth import Board, assemble_board
from tapisserie_env.board.parser import Cell, Passage, reachable
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import MAX_SQUARES
from tapisserie_env.utils.errors import InputError, quoted

__all__ = ["TEST_SEEDS", "TRAINING_SEEDS", "Fairness", "generate_board", "measure_fairness"]

# A fixed split, so that studies of generalisation compare.
TRAINING_SEEDS = range(1_000_000)
TEST_SEEDS = range(1_000_000, 1_001_000)

MIN_SIDE = 4
MIN_SQUARES = 36

# From the built-in board: its squares that may repeat, and its share of the grid's passages.
_COMMON_SQUARES = {"EXC": 24, "DRW": 17, "CRN": 5, "WLF": 4, "CRW": 3, "DG2": 3}
_OPEN_SHARE = 104 / 144

_JOURNEY_SLACK = 1  # steps either side of the average
_REMOTENESS_SLACK = 9  # percent either side of the average: 109 / 91 is under 1.2
_ATTEMPTS = 1000

_Item = TypeVar("_Item")


class Fairness(NamedTuple):
    """How far a board's episodes differ. Generated boards stay within (2, 1.2).

    An episode's journey is the fewest steps from the start to its place and on to its zoom. Its
    remoteness is the mean distance from all squares to those two, which counts later in a game.
    """

    journey_gap: int  # the longest journey less the shortest
    remoteness_ratio: float  # the greatest remoteness over the least


def measure_fairness(board: Board) -> Fairness:
    """Compare the easiest episode to reach with the hardest, on any board."""
    squares = {board.label(square): square for square in range(board.size)}
    journeys, remoteness = [], []
    for episode in range(EPISODES):
        place, zoom = squares[f"P{episode:02}"], squares[f"Z{episode:02}"]
        from_place = board.distances(place)
        journeys.append(from_place[board.start] + from_place[zoom])
        remoteness.append(sum(from_place) + sum(board.distances(zoom)))
    return Fairness(max(journeys) - min(journeys), max(remoteness) / min(remoteness))


def check_maze_size(rows: int, columns: int) -> tuple[int, int]:
    rows = _whole_number(rows, "rows", least=MIN_SIDE)
    columns = _whole_number(columns, "columns", least=MIN_SIDE)
    if not MIN_SQUARES <= rows * columns <= MAX_SQUARES:
        raise InputError(
            f"a maze has {MIN_SQUARES} to {MAX_SQUARES} squares, "
            f"and {rows} rows of {columns} make {rows * columns}"
        )
    return rows, columns


def generate_board(seed: int, rows: int = 9, columns: int = 9) -> Board:
    """Make a fair maze with loops and no dead end, and the start in the centre.

    The same arguments give the same board in any process and any version of Python.
    """
    rng = random.Random(_whole_number(seed, "seed", least=0))
    rows, columns = check_maze_size(rows, columns)
    cells = list(itertools.product(range(rows), range(columns)))
    centre = {(rows // 2, columns // 2): "STA"}
    for _ in range(_ATTEMPTS):
        passages = _open_passages(rows, columns, rng)
        blank = assemble_board(dict.fromkeys(cells, "EXC") | centre, passages)
        episodes = _fair_episodes(blank, rng)
        if episodes is not None:
            names = centre | episodes
            free = _shuffled((cell for cell in cells if cell not in names), rng)
            names.update(zip(free, _other_squares(len(free)), strict=True))
            return assemble_board(names, passages)
    raise InputError(f"seed {seed} gives no fair maze of {rows} rows of {columns}: try another")


def _whole_number(value: int, name: str, *, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {quoted(value)}")
    return operator.index(value)


def _shuffled(items: Iterable[_Item], rng: random.Random) -> list[_Item]:
    # Python promises the same stream in every version for random(), but not for shuffle().
    return sorted(items, key=lambda _: rng.random())


def _open_passages(rows: int, columns: int, rng: random.Random) -> list[Passage]:
    """Open the whole grid, then wall up passages that leave it in one piece, with no dead end."""
    passages = [
        ((row, column), there)
        for row, column in itertools.product(range(rows), range(columns))
        for there in ((row, column + 1), (row + 1, column))
        if there[0] < rows and there[1] < columns
    ]
    wanted = round(_OPEN_SHARE * len(passages))
    for wall in _shuffled(passages, rng):
        if len(passages) == wanted:
            break
        others = [passage for passage in passages if passage != wall]
        no_dead_end = all(sum(end in passage for passage in others) >= 2 for end in wall)
        if no_dead_end and wall[1] in reachable(wall[0], others):
            passages = others
    return passages


def _fair_episodes(maze: Board, rng: random.Random) -> dict[Cell, str] | None:
    """Give each episode a place and a zoom; None if this try runs out of fair pairs."""
    # In random order, or the last episodes would always get the squares that are left over.
    waiting = _shuffled(range(EPISODES), rng)
    names: dict[Cell, str] = {}
    for place, zoom in _shuffled(_average_pairs(maze), rng):
        if maze.cells[place] not in names and maze.cells[zoom] not in names:
            episode = waiting.pop()
            names |= {maze.cells[place]: f"P{episode:02}", maze.cells[zoom]: f"Z{episode:02}"}
            if not waiting:
                return names
    return None


def _average_pairs(maze: Board) -> list[tuple[int, int]]:
    """The (place, zoom) pairs whose journey and remoteness are near those of a random pair."""
    distances = [maze.distances(square) for square in range(maze.size)]
    totals = [sum(row) for row in distances]
    from_start = distances[maze.start]
    journey = round((totals[maze.start] + sum(totals) / maze.size) / maze.size)
    remoteness = 2 * sum(totals) / maze.size
    return [
        (place, zoom)
        for place, zoom in itertools.permutations(range(maze.size), 2)
        if abs(from_start[place] + distances[place][zoom] - journey) <= _JOURNEY_SLACK
        and 100 * abs(totals[place] + totals[zoom] - remoteness) <= _REMOTENESS_SLACK * remoteness
        and maze.start not in (place, zoom)
    ]


def _other_squares(count: int) -> list[str]:
    """One lion, one dog, and the other kinds in the built-in board's proportions."""
    held = dict.fromkeys(_COMMON_SQUARES, 1)
    while sum(held.values()) < count - 2:
        # Sainte-Laguë's rule: the next square goes to the kind that is furthest behind.
        held[max(held, key=lambda name: _COMMON_SQUARES[name] / (2 * held[name] + 1))] += 1
    return ["LIO", "DG1", *(name for name, number in held.items() for _ in range(number))]
