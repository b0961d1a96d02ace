"""The fields of the compact view, and the bytes of the standard observation that each shows.

The view is a function of the standard observation, so it can give away nothing more. Files name
this layout `compact_v1`: it never changes.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board.plans import plan_bytes
from tapisserie_env.compact.coding import AMOUNT, FLAG, HELD_FLAG, ONE_HOT, RECIPROCAL, Run
from tapisserie_env.compact.events import EventColumns
from tapisserie_env.jit.structs import Integers, dtype_of
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, MemorylessObservation, Observation
from tapisserie_env.kernel.state import (
    EAST_AT,
    EPISODE_AT,
    FACES,
    KIND_AT,
    MAX_SQUARES,
    PLAN_FIELDS,
    PLAN_HEAD,
    SEATS,
    SOUTH_AT,
    Kind,
)
from tapisserie_env.options import Options

VERSION = "compact_v1"
HEADER = {"seated": (SEATS,), "in_play": (EPISODES,), "memory": (), "own_maze": ()}
HEADER_LENGTH = sum(map(math.prod, HEADER.values()))
MAZE_FIELDS = ("maze_size", "kind", "episode", "east", "south")
_COUNTS = EPISODE_SIZE + 1


class Shape(NamedTuple):
    """All of a game that the layout depends on."""

    players: int
    episodes: tuple[int, ...]
    squares: int
    memory: bool
    own_maze: bool

    @classmethod
    def of(cls, options: Options, memory: bool) -> "Shape":
        return cls(
            options.players, options.episodes, options.board.size, memory, options.plan_bytes > 0
        )


class _Field(NamedTuple):
    """A number for each source byte, or a one-hot of `width` for each."""

    sources: Integers
    code: int = FLAG
    width: int = 0
    first: int = 0
    digits: int = 1
    base: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        return (*np.shape(self.sources), self.width) if self.width else np.shape(self.sources)

    def runs(self, column: int) -> Iterator[Run]:
        """Its sources, cut wherever they are not evenly spaced."""
        sources, start = np.ravel(self.sources).tolist(), 0
        step = sources[1] - sources[0] if self.code >= ONE_HOT and len(sources) > 1 else 1
        for stop in range(1, len(sources) + 1):
            if stop == len(sources) or sources[stop] - sources[stop - 1] != step:
                at = column + start * max(self.width, 1)
                yield Run(self.code, sources[start], step, stop - start, at, *self[2:])
                start = stop


class CompactLayout:
    """Get one from `layout_for`."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        standard = dtype_of(Observation if shape.memory else MemorylessObservation)
        self.standard_length = standard.itemsize + shape.own_maze * plan_bytes(shape.squares)
        offsets = _offsets(standard)
        table = _table(shape, offsets)
        remembered = _memory(shape, offsets) if shape.memory else {}
        maze = _maze(shape, standard.itemsize) if shape.own_maze else {}

        self.shapes: dict[str, tuple[int, ...]] = dict(HEADER)
        self.shapes |= {name: field.shape for name, field in (table | remembered).items()}
        self.shapes |= {} if shape.memory else _event_shapes(shape)
        self.shapes |= {name: field.shape for name, field in maze.items()}
        ends = np.cumsum([math.prod(each) for each in self.shapes.values()]).tolist()
        self.columns = dict(zip(self.shapes, map(slice, [0, *ends], ends), strict=False))
        self.length: int = ends[-1]
        self.dtype = np.dtype([(name, np.float32, each) for name, each in self.shapes.items()])

        self.runs, self.maze_runs = self._runs(table | remembered | maze), self._runs(maze)
        in_play = np.isin(np.arange(EPISODES), shape.episodes)
        self.slots = np.where(in_play, in_play.cumsum() - 1, -1)  # by episode: its place, or -1
        flags = [*(np.arange(SEATS) < shape.players), *in_play, shape.memory, shape.own_maze]
        self.header = np.array(flags, np.float32)

    @property
    def event_columns(self) -> EventColumns:
        return EventColumns(*(self.columns[name].start for name in EventColumns._fields))

    def _runs(self, fields: dict[str, _Field]) -> Integers:
        runs = [run for name, each in fields.items() for run in each.runs(self.columns[name].start)]
        return np.array(runs, np.int64).reshape(-1, len(Run._fields))


@functools.lru_cache(maxsize=256)
def layout_for(shape: Shape) -> CompactLayout:
    return CompactLayout(shape)


def layout_shown(rows: NDArray[Any]) -> CompactLayout | None:
    """That which the first row's header and length describe, if it is a compact view at all."""
    if rows.dtype.kind != "f" or not rows.size or not rows.ndim:
        return None
    header = rows[(0,) * (rows.ndim - 1)][:HEADER_LENGTH]
    return _layout_of_header(tuple(header.tolist()), rows.shape[-1])


@functools.lru_cache(maxsize=256)
def _layout_of_header(header: tuple[float, ...], length: int) -> CompactLayout | None:
    # A standard observation begins with a one-hot, and so never with two seats' flags.
    if len(header) < HEADER_LENGTH or header[:2] != (1, 1) or not set(header) <= {0, 1}:
        return None
    episodes = tuple(np.flatnonzero(header[SEATS : SEATS + EPISODES]).tolist())
    if not episodes:
        return None
    shape = Shape(int(sum(header[:SEATS])), episodes, 1, bool(header[-2]), bool(header[-1]))
    one, two = (CompactLayout(shape._replace(squares=squares)).length for squares in (1, 2))
    more, rest = divmod(length - one, two - one)
    if rest or not 0 <= more < MAX_SQUARES:
        return None
    return layout_for(shape._replace(squares=1 + more))


def _offsets(standard: np.dtype[np.void]) -> dict[str, Integers]:
    """By field: where each of its bytes lies."""
    return {
        name: offset + np.arange(kind.itemsize).reshape(kind.shape)
        for name, (kind, offset, *_) in (standard.fields or {}).items()
    }


def _table(shape: Shape, at: dict[str, Integers]) -> dict[str, _Field]:
    seats, episodes = slice(shape.players), list(shape.episodes)
    hand = _by_episode(at["hand"], shape)
    return {
        "phase": _Field(at["phase"]),
        "die": _Field(at["die"], ONE_HOT, FACES, first=1),
        "pile_size": _Field(at["pile_size"], AMOUNT),
        "episodes_to_win": _Field(at["episodes_to_win"], ONE_HOT, EPISODES, first=1),
        **{name: _Field(at[name]) for name in ("exact_roll", "draw_needs_place", "crow_robs_self")},
        **{name: _Field(at[name][seats]) for name in ("to_act", "target", "leader", "skips")},
        "hand_size": _Field(at["hand_size"][seats], AMOUNT),
        "score": _Field(at["laid"][seats, 0], ONE_HOT, len(episodes) + 1, digits=EPISODES),
        "square": _Field(
            at["square"][seats, 0], ONE_HOT, shape.squares, digits=2, base=SQUARE_BASE
        ),
        "open": _Field(at["open"][episodes]),
        **{name: _Field(at[name][seats, episodes]) for name in ("places", "taken", "laid")},
        "hand": _Field(hand),
        "count": _Field(hand[:, 0], ONE_HOT, _COUNTS, digits=EPISODE_SIZE),
    }


def _memory(shape: Shape, at: dict[str, Integers]) -> dict[str, _Field]:
    opponents, episodes = slice(shape.players - 1), list(shape.episodes)
    clues = _by_episode(at["clues"][opponents], shape)
    return {
        "may_hold": _Field(_by_episode(at["may_hold"][opponents], shape)),
        "may_be_in_pile": _Field(_by_episode(at["may_be_in_pile"], shape)),
        "at_least": _Field(at["at_least"][opponents, episodes], ONE_HOT, _COUNTS),
        "at_most": _Field(at["at_most"][opponents, episodes], ONE_HOT, _COUNTS),
        "clues": _Field(clues, AMOUNT),
        "shown_held": _Field(clues, HELD_FLAG),
    }


def _event_shapes(shape: Shape) -> dict[str, tuple[int, ...]]:
    by_card = shape.players, len(shape.episodes), EPISODE_SIZE
    return {
        "events_lost": (),
        **dict.fromkeys(("asked_for", "shown_held", "shown_lacking"), by_card),
        "stopped": (shape.players, shape.squares),
        **dict.fromkeys(("draws", "robbed"), (shape.players,)),
    }


def _maze(shape: Shape, start: int) -> dict[str, _Field]:
    squares = start + PLAN_FIELDS * np.arange(shape.squares)
    return {
        "maze_size": _Field(start + np.arange(PLAN_HEAD), AMOUNT),
        "kind": _Field(squares + KIND_AT, ONE_HOT, len(Kind)),
        "episode": _Field(squares + EPISODE_AT, ONE_HOT, EPISODES),
        "east": _Field(squares + EAST_AT, ONE_HOT, first=1),
        "south": _Field(squares + SOUTH_AT, RECIPROCAL),
    }


def _by_episode(cards: Integers, shape: Shape) -> Integers:
    return cards.reshape(*cards.shape[:-1], EPISODES, EPISODE_SIZE)[..., list(shape.episodes), :]
