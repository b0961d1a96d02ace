"""What a model that reads the graph is given: the compact view by field, and the boards."""

import functools
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.compact.layout import MAZE_FIELDS, CompactLayout, layout_for, layout_shown
from tapisserie_env.compact.view import shapes_in, to_compact
from tapisserie_env.graphs import graph_of
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.layout import players_shown
from tapisserie_policies.features.briefing import BRIEFING, briefing, with_memory
from tapisserie_policies.features.prospects import Boards

BY_BOARD = ("passages", "walks", "prospects")  # of one board for all rows, or of one for each
OWN_RUN = 4  # rows on one board, from which it is quicker to run them by themselves
MIXED_ROWS = 16  # the walks of more boards than this outgrow the cache
SHARED_ROWS = 64  # and so do the plans of more rows than this
_OF_OUR_NETWORK = frozenset([*BRIEFING, "prospects"])

Inputs = dict[str, NDArray[Any]]


def graph_calls(
    observations: NDArray[Any], masks: Bytes, read: Collection[str], most: int
) -> Iterator[tuple[Integers, Inputs]]:
    """Every row once, of either view, in groups that are worth running together.

    Of the arrays that are dear to make, only those that the model `read`s are given.
    """
    if reads_only_facts(read):
        yield from _briefed_calls(with_memory(observations), masks, most)
        return
    for rows, seen, compact, layout in by_shape(observations):
        reads_walks = "walks" in read or "passages" in read
        runs = _with_graphs(seen, read, most) if reads_walks else _in_order(len(seen), most)
        for run, given in runs:
            given |= by_field(compact[run], layout) | {"action_mask": masks[rows[run]]}
            if any(name not in given for name in read if name != "state"):
                boards = Boards(standard := with_memory(seen[run]))
                given |= boards.labels() | briefing(standard, given["action_mask"], boards)
                given |= {"prospects": boards.prospects()} if "prospects" in read else {}
            yield rows[run], given


def reads_only_facts(read: Collection[str]) -> bool:
    """As our own network does. It then needs no compact view, and its rows may differ in length."""
    return _OF_OUR_NETWORK.issuperset(read)


def _briefed_calls(seen: Bytes, masks: Bytes, most: int) -> Iterator[tuple[Integers, Inputs]]:
    tables = players_shown(seen)
    for players in set(tables.tolist()):
        at_table = (tables == players).nonzero()[0]
        for start in range(0, len(at_table), most):
            rows = at_table[start : start + most]
            boards = Boards(part := seen.take(rows, 0))
            yield (
                rows,
                briefing(part, masks.take(rows, 0), boards) | {"prospects": boards.prospects()},
            )


def graph_inputs(observations: NDArray[Any], masks: Bytes) -> Inputs:
    """All that is offered for the first call."""
    return next(graph_calls(observations, masks, (*BY_BOARD, *BRIEFING), len(masks)))[1]


def by_shape(seen: NDArray[Any]) -> Iterator[tuple[Integers, NDArray[Any], Floats, CompactLayout]]:
    if layout := layout_shown(seen):
        yield np.arange(len(seen)), seen, seen, layout
        return
    for rows, shape in shapes_in(seen):
        alike, layout = seen[rows], layout_for(shape._replace(own_maze=False))
        yield rows, alike, to_compact(alike, layout), layout


def _in_order(rows: int, most: int) -> Iterator[tuple[Integers | slice, Inputs]]:
    return ((slice(start, start + most), {}) for start in range(0, rows, most))


def _with_graphs(
    seen: NDArray[Any], read: Collection[str], most: int
) -> Iterator[tuple[Integers | slice, Inputs]]:
    graph = graph_of(seen)
    for run in _runs_by_board(graph.board_of_row, most):
        part = graph.select(run)
        dear = {name: part.floats(name) for name in ("passages", "walks") if name in read}
        yield run, {"kinds": part.kinds, "episodes": part.episodes, **dear}


def _runs_by_board(boards: Integers, most: int) -> Iterator[Integers | slice]:
    if len(boards) == 1:
        yield slice(None)
        return
    sizes = np.bincount(boards)
    shared = np.flatnonzero(sizes >= OWN_RUN)
    groups = [(np.flatnonzero(boards == each), min(most, SHARED_ROWS)) for each in shared]
    groups.append((np.flatnonzero(sizes[boards] < OWN_RUN), min(most, MIXED_ROWS)))
    for rows, step in groups:
        for start in range(0, len(rows), step):
            yield rows[start : start + step]


def by_field(compact: Floats, layout: CompactLayout) -> Inputs:
    return {name: compact[:, at].reshape(shape) for name, at, shape in _fields_of(layout)}


@functools.lru_cache(maxsize=256)
def _fields_of(layout: CompactLayout) -> list[tuple[str, slice, tuple[int, ...]]]:
    shapes = layout.shapes.items()
    return [(n, layout.columns[n], (-1, *shape)) for n, shape in shapes if n not in MAZE_FIELDS]
