"""Observations and states by field name, and their Gymnasium spaces."""

import functools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from tapisserie_env.board import load_board
from tapisserie_env.board.generator import MIN_SIDE
from tapisserie_env.board.plans import MIN_SQUARES, plan_bytes, squares_in
from tapisserie_env.compact.layout import Shape, layout_for, layout_shown
from tapisserie_env.core.actions import Actions
from tapisserie_env.jit.structs import Bytes, Integers, dtype_of, offset_in
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.memory import MAX_CLUE
from tapisserie_env.kernel.observation_layout import (
    SQUARE_BASE,
    MemorylessObservation,
    Observation,
    State,
)
from tapisserie_env.kernel.state import (
    FACES,
    HELD,
    MAX_SQUARES,
    PLAN_FIELDS,
    PLAN_HEAD,
    SEATS,
    Happening,
    Kind,
    Phase,
)
from tapisserie_env.options import Options, Settings
from tapisserie_env.utils.errors import InputError, NewerReleaseError, quoted

__all__ = ["MEMORYLESS_OBSERVATION", "OBSERVATION", "PHASES", "STATE"]

ENV_VERSION = "tapisserie_v0"
PHASES = tuple(phase.name.lower() for phase in Phase)
OBSERVATION = dtype_of(Observation)
MEMORYLESS_OBSERVATION = dtype_of(MemorylessObservation)
STATE = dtype_of(State)

_BY_SIZE = {layout.itemsize: layout for layout in (OBSERVATION, MEMORYLESS_OBSERVATION, STATE)}
_SQUARE = np.dtype([(name, np.int8) for name in ("kind", "episode", "east", "south")])
_RANGES: dict[str, Any] = {  # every other field is 0 or 1
    "die": (0, FACES),
    "pile_size": (0, CARDS),
    "episodes_to_win": (0, EPISODES),
    "hand_size": (0, CARDS),
    "square": (0, SQUARE_BASE - 1),
    "at_least": (0, EPISODE_SIZE),
    "at_most": (0, EPISODE_SIZE),
    "clues": (HELD, MAX_CLUE),
    "event_kind": (0, len(Happening)),
    "event_seat": (0, SEATS - 1),
    "event_other": (-1, SEATS - 1),
    "event_value": (-1, CARDS - 1),
    "event_square": (0, SQUARE_BASE - 1),
    "maze_size": (0, MAX_SQUARES // MIN_SIDE),
    "maze": ((0, -1, 0, 0), (len(Kind) - 1, EPISODES - 1, 1, 1)),
}


def fields(array: ArrayLike) -> Any:
    """An observation or state (or a batch of them) by field name: `fields(x)["hand"]`.

    The fields share their memory with a contiguous `array` of int8, or of the compact view.
    """
    rows = np.ascontiguousarray(array)
    if compact := layout_shown(rows):
        return rows.astype(np.float32, copy=False).view(compact.dtype)[..., 0]
    if (layout := _layout_of(rows.shape[-1])) is None:
        raise InputError(
            "expected int8 observations or states, or the same as floats, "
            f"of length {' or '.join(map(str, _BY_SIZE))} and any board's, or the compact view, "
            f"not {rows.dtype} of shape {rows.shape}"
        )
    if rows.dtype != np.int8:
        rows = as_bytes(rows, "observations")
    return rows.view(layout)[..., 0]


@functools.lru_cache(maxsize=1024)
def plan_width(length: int) -> int:
    """How many numbers at the end of such an observation or state are a board's plan."""
    # No length has two readings, which a test checks.
    for plain in _BY_SIZE:
        squares = (length - plain - PLAN_HEAD) // PLAN_FIELDS
        if MIN_SQUARES <= squares <= MAX_SQUARES and plain + plan_bytes(squares) == length:
            return length - plain
    return 0


def squares_shown(seen: Bytes) -> int:
    """The size of the board under a batch of standard observations."""
    shown = plan_width(seen.shape[1])
    return squares_in(seen[0, -shown:]) if shown and len(seen) else load_board().size


@functools.lru_cache(maxsize=1024)
def _layout_of(length: int) -> np.dtype[np.void] | None:
    shown = plan_width(length)
    plain = _BY_SIZE.get(length - shown)
    if plain is None or not shown:
        return plain
    maze = [("maze_size", np.int8, (PLAN_HEAD,)), ("maze", _SQUARE, (shown // PLAN_FIELDS,))]
    return np.dtype([*((name, plain[name]) for name in plain.names or ()), *maze])


def check_env_version(stored: Mapping[str, Any], source: str) -> None:
    """Refuse a stored game of another version. One that names none is of v0."""
    if (found := stored.get("env", "tapisserie_v0")) != ENV_VERSION:
        is_newer = isinstance(found, str) and re.fullmatch(r"tapisserie_v\d+", found)
        kind, remedy = (NewerReleaseError, ": upgrade tapisserie") if is_newer else (InputError, "")
        raise kind(f"{source} was made by {quoted(found)}, and this is {ENV_VERSION!r}{remedy}")


def offset_of(field: str) -> int:
    """The column of a field of the open table, which is the same in every layout."""
    return offset_in(OBSERVATION, field)


SEATED = slice(offset_of("seated"), offset_of("seated") + SEATS)


def players_shown(observations: Bytes) -> Integers:
    """At the table of each row."""
    players: Integers = (observations[:, SEATED] != 0).sum(axis=1, dtype=np.int64)
    return players


def observation_layout(memory: bool) -> np.dtype[np.void]:
    return OBSERVATION if memory else MEMORYLESS_OBSERVATION


def observation_length(options: Options, memory: bool) -> int:
    return observation_layout(memory).itemsize + options.plan_bytes


def box(layout: np.dtype[np.void], dtype: Any, options: Options) -> spaces.Box:
    bounds = np.zeros((2, layout.itemsize + options.plan_bytes), np.int8)
    named = fields(bounds)
    for name in named.dtype.names:
        named[name][0], named[name][1] = _RANGES.get(name, (0, 1))
    if options.own_plan:  # which may have gaps, or longer sides than any maze
        highest = bounds[1, layout.itemsize :]
        np.maximum(highest, np.frombuffer(options.own_plan, np.int8), out=highest)
    low, high = bounds.astype(dtype)
    return spaces.Box(low, high, dtype=low.dtype.type)


def observation_space(
    options: Options, settings: Settings, mask_dtype: Any = np.int8
) -> spaces.Dict:
    if settings.observation == "compact":
        layout = layout_for(Shape.of(options, settings.memory))
        seen: Any = spaces.Box(0, 1, (layout.length,), np.float32)
        # A trainer hands its policy nothing but the space, and these say how to read it.
        vars(seen).update(board=options.board, memory=settings.memory)
    else:
        seen = box(observation_layout(settings.memory), settings.dtype, options)
    mask = spaces.Box(0, 1, (Actions(options.board.size).size,), mask_dtype)
    return spaces.Dict(observation=seen, action_mask=mask)


def as_bytes(array: ArrayLike, name: str) -> Bytes:
    """Observations or masks as the kernel reads them. Numbers that int8 would alter are refused."""
    given = np.asarray(array)
    if given.dtype == np.int8 and given.flags.carray:
        return given
    if given.dtype.kind not in "biuf":
        raise InputError(f"{name} must be numbers, not {given.dtype}")
    with np.errstate(invalid="ignore"):
        exact = np.array(given, np.int8, order="C")
    if (altered := exact != given).any():
        raise InputError(
            f"{name} must be the whole numbers that the environment gives, not "
            f"{given[altered][0]:g}: pass them without scaling or normalising"
        )
    return exact
