"""The fields of the compact view, and the bytes of the standard observation that each shows.

The view is a function of the standard observation, so it can give away nothing more. Files name
this layout `compact_v1`: it never changes.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board.plans import plan_bytes
from tapisserie_env.compact.coding import AMOUNT, HEADER_LENGTH, RECIPROCAL
from tapisserie_env.compact.tables import Field, coding_of, reading_of
from tapisserie_env.jit.structs import Bytes, Integers, dtype_of
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, MemorylessObservation, Observation
from tapisserie_env.kernel.state import (
    EAST_AT,
    EPISODE_AT,
    FACES,
    HELD,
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

        shown = table | remembered | maze
        self._fields = {self.columns[name].start: field for name, field in shown.items()}
        self._seated = offsets["seated"]
        self._in_play = in_play = np.isin(np.arange(EPISODES), shape.episodes)
        flags = [*(np.arange(SEATS) < shape.players), *in_play, shape.memory, shape.own_maze]
        self.header = np.array(flags, np.float32)

    def __reduce__(self) -> tuple[Any, ...]:
        return layout_for, (self.shape,)

    @functools.cached_property
    def coding(self) -> Bytes:
        facts: dict[str, Any] = {name: columns.start for name, columns in self.columns.items()}
        facts["slots"] = np.where(self._in_play, self._in_play.cumsum() - 1, -1)
        facts |= self.shape._asdict() | {"header": self.header}
        return coding_of(self._fields, self.length, self.standard_length, facts)

    @functools.cached_property
    def reading(self) -> tuple[Integers, Bytes]:
        blank = np.zeros(self.standard_length, np.int8)
        blank[self._seated] = self.header[:SEATS]
        return reading_of(self._fields, self.length, blank, self._seated[0])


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


def _table(shape: Shape, at: dict[str, Integers]) -> dict[str, Field]:
    seats, episodes = slice(shape.players), list(shape.episodes)
    hand = _by_episode(at["hand"], shape)
    return {
        "phase": Field(at["phase"]),
        "die": Field(at["die"], width=FACES, first=1),
        "pile_size": Field(at["pile_size"], AMOUNT),
        "episodes_to_win": Field(at["episodes_to_win"], width=EPISODES, first=1),
        **{name: Field(at[name]) for name in ("exact_roll", "draw_needs_place", "crow_robs_self")},
        **{name: Field(at[name][seats]) for name in ("to_act", "target", "leader", "skips")},
        "hand_size": Field(at["hand_size"][seats], AMOUNT),
        "score": Field(at["laid"][seats, 0], width=len(episodes) + 1, digits=EPISODES),
        "square": Field(at["square"][seats, 0], width=shape.squares, digits=2, base=SQUARE_BASE),
        "open": Field(at["open"][episodes]),
        **{name: Field(at[name][seats, episodes]) for name in ("places", "taken", "laid")},
        "hand": Field(hand),
        "count": Field(hand[:, 0], width=_COUNTS, digits=EPISODE_SIZE),
    }


def _memory(shape: Shape, at: dict[str, Integers]) -> dict[str, Field]:
    opponents, episodes = slice(shape.players - 1), list(shape.episodes)
    clues = _by_episode(at["clues"][opponents], shape)
    return {
        "may_hold": Field(_by_episode(at["may_hold"][opponents], shape)),
        "may_be_in_pile": Field(_by_episode(at["may_be_in_pile"], shape)),
        "at_least": Field(at["at_least"][opponents, episodes], width=_COUNTS),
        "at_most": Field(at["at_most"][opponents, episodes], width=_COUNTS),
        "clues": Field(clues, AMOUNT),
        "shown_held": Field(clues, equal_to=HELD),
    }


def _event_shapes(shape: Shape) -> dict[str, tuple[int, ...]]:
    by_card = shape.players, len(shape.episodes), EPISODE_SIZE
    return {
        "events_lost": (),
        **dict.fromkeys(("asked_for", "shown_held", "shown_lacking"), by_card),
        "stopped": (shape.players, shape.squares),
        **dict.fromkeys(("draws", "robbed"), (shape.players,)),
    }


def _maze(shape: Shape, start: int) -> dict[str, Field]:
    squares = start + PLAN_FIELDS * np.arange(shape.squares)
    return {
        "maze_size": Field(start + np.arange(PLAN_HEAD), AMOUNT),
        "kind": Field(squares + KIND_AT, width=len(Kind)),
        "episode": Field(squares + EPISODE_AT, width=EPISODES),
        "east": Field(squares + EAST_AT, equal_to=1),
        "south": Field(squares + SOUTH_AT, RECIPROCAL),
    }


def _by_episode(cards: Integers, shape: Shape) -> Integers:
    return cards.reshape(*cards.shape[:-1], EPISODES, EPISODE_SIZE)[..., list(shape.episodes), :]
