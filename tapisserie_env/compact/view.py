"""From standard observations to the compact view, and back."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.board import load_board
from tapisserie_env.compact.coding import HEADER_LENGTH, read_rows, write_rows
from tapisserie_env.compact.layout import (
    CompactLayout,
    Shape,
    layout_for,
    layout_shown,
)
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.layout import (
    OBSERVATION,
    SEATED,
    as_bytes,
    offset_of,
    plan_width,
    squares_shown,
)
from tapisserie_env.options import Options, Settings
from tapisserie_env.utils.errors import InputError

# An episode in play is open, or laid by one seat. So a game's code is a bit for each, under the
# number of seats.
_SHAPE_COLUMNS = np.r_[
    SEATED,
    offset_of("open") + np.arange(EPISODES),
    offset_of("laid") + np.arange(SEATS * EPISODES),
]
_SHAPE_CODES = 1 << np.r_[[EPISODES] * SEATS, np.tile(np.arange(EPISODES), 1 + SEATS)]
_EVERY_EPISODE = (1 << EPISODES) - 1


def present(seen: Bytes, options: Options, settings: Settings) -> NDArray[Any]:
    """One observation of the kernel's, or a batch, as the settings ask. It may be `seen` itself."""
    if settings.observation != "compact":
        return seen.astype(settings.dtype, copy=False)
    memory = seen.shape[-1] - options.plan_bytes == OBSERVATION.itemsize
    layout = layout_for(Shape.of(options, memory))
    return to_compact(seen, layout) if seen.ndim == 2 else to_compact(seen[None], layout)[0]


def layout_wanted(options: Options, settings: Settings) -> CompactLayout | None:
    """None for the standard view."""
    is_compact = settings.observation == "compact"
    return layout_for(Shape.of(options, settings.memory)) if is_compact else None


def to_compact(seen: Bytes, layout: CompactLayout) -> Floats:
    """The rows must be of that layout's standard length."""
    compact = np.empty((len(seen), layout.length), np.float32)
    write_rows(layout.coding, np.ascontiguousarray(seen), compact)
    return compact


def to_standard(given: NDArray[Any], layout: CompactLayout) -> Bytes:
    """Rows from anyone. Without memory the events are lost, since the view only sums them up."""
    compact = checked_rows(given, layout)
    if not layout.shape.own_maze and layout.shape.squares != load_board().size:
        raise InputError(
            f"these observations are of {layout.shape.squares} squares, and do not show their "
            "board: if you stored them before 0.4.0, pass them through with_board"
        )
    seen, is_faithful = _read(compact, layout)
    if not is_faithful:
        raise InputError(
            "compact observations must be the numbers that the environment gives: "
            "pass them without scaling or normalising"
        )
    return seen


def plans_in(given: NDArray[Any], layout: CompactLayout) -> Bytes:
    """Each row's board, as a standard observation ends."""
    return _read(checked_rows(given, layout), layout)[0][:, -plan_width(layout.standard_length) :]


def _read(compact: Floats, layout: CompactLayout) -> tuple[Bytes, bool]:
    meanings, blank = layout.reading
    seen = blank[None].repeat(len(compact), axis=0)
    return seen, read_rows(layout.coding, meanings, compact, seen)


def checked_rows(given: NDArray[Any], layout: CompactLayout) -> Floats:
    if given.ndim != 2:
        raise InputError(f"expected a row for each observation, not the shape {given.shape}")
    if (given[:, :HEADER_LENGTH] != layout.header).any():
        raise InputError("compact observations in one batch must have the same seats and episodes")
    return np.require(given, np.float32, ["C", "A", "W"])


def standard_of(observations: ArrayLike) -> Bytes:
    """One observation or a batch, of either view, as the standard one's bytes."""
    given = np.asarray(observations)
    if given.ndim > 2 or not (layout := layout_shown(given)):
        return as_bytes(given, "observations")
    return to_standard(given, layout) if given.ndim == 2 else to_standard(given[None], layout)[0]


def shows_board(rows: NDArray[Any]) -> bool:
    """Of a batch of either view."""
    layout = layout_shown(rows)
    return layout.shape.own_maze if layout else plan_width(rows.shape[1]) > 0


def with_plan(rows: NDArray[Any], plan: bytes) -> NDArray[Any]:
    """A batch of either view, ending with this plan in place of its own, if it has one."""
    ending = np.frombuffer(plan, np.int8)
    if (layout := layout_shown(rows)) is None:
        plain = rows[:, : rows.shape[1] - plan_width(rows.shape[1])]
        return np.hstack([plain, np.broadcast_to(ending, (len(rows), len(ending)))])
    wanted = layout_for(layout.shape._replace(own_maze=bool(plan)))
    standard = np.zeros((1, wanted.standard_length), np.int8)
    standard[0, wanted.standard_length - len(plan) :] = ending
    found = to_compact(standard, wanted).repeat(len(rows), axis=0)
    shared = slice(HEADER_LENGTH, layout_for(layout.shape._replace(own_maze=False)).length)
    found[:, shared] = rows[:, shared]
    return found


def compact_parts(seen: Bytes) -> Iterator[tuple[Integers, Floats]]:
    """Standard observations that come with no options: the rows of each kind of game, rewritten."""
    for rows, shape in shapes_in(seen):
        yield rows, to_compact(seen[rows], layout_for(shape))


def shapes_in(seen: Bytes, every_episode: bool = False) -> Iterator[tuple[Integers, Shape]]:
    """The rows of each kind of game. With `every_episode`, only the players tell kinds apart."""
    maze, squares = plan_width(seen.shape[1]), squares_shown(seen)
    memory = seen.shape[1] - maze == OBSERVATION.itemsize
    codes = (seen[:, _SHAPE_COLUMNS] != 0) @ _SHAPE_CODES | _EVERY_EPISODE * every_episode
    for code in sorted(set(codes.tolist())):
        yield np.flatnonzero(codes == code), _shape_of(code, squares, memory, maze > 0)


@functools.lru_cache(maxsize=256)
def _shape_of(code: int, squares: int, memory: bool, own_maze: bool) -> Shape:
    episodes = tuple(episode for episode in range(EPISODES) if code >> episode & 1)
    if not (2 <= code >> EPISODES <= SEATS and episodes):
        raise InputError("an observation shows no game: pass it as the environment gave it")
    return Shape(code >> EPISODES, episodes, squares, memory, own_maze)
