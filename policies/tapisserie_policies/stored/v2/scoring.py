"""Scoring every move from what each target is worth, for far less than a network would take."""

import math
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.decorators import entry, summing
from tapisserie_env.jit.structs import Bytes, Floats, Integers, dtype_of
from tapisserie_env.kernel.state import FACES
from tapisserie_policies.features.lookups import Found
from tapisserie_policies.stored.columns import column_names
from tapisserie_policies.stored.v2.layout import TARGETS, Move, Sequel, move_links_at
from tapisserie_policies.stored.v2.squares import SQUARE

Array = TypeVar("Array")
WINNING_SCORE = 1e4  # beyond any that is learned; twice that for the lay, and once for the lion
_COLUMNS = len(list(column_names(dtype_of(Move))))
_FIELDS: Any = SQUARE.fields
_FACES_AT, _NEAR_AT = _FIELDS["faces"][1], _FIELDS["near"][1]


class Worth(NamedTuple, Generic[Array]):
    """What a decision's moves are worth, by where they stop and where they may lead."""

    landings: Array  # [decision, target]: to stop there now
    appeal: Array  # [decision, sequel, target]: the exponential of its worth at the next roll
    nearness_weights: Array  # [decision, sequel, target]
    column_weights: Array  # [decision, sequel, column of `moves`]
    scale: Array  # [decision]


SHAPES = Worth(
    (TARGETS,), (len(Sequel), TARGETS), (len(Sequel), TARGETS), (len(Sequel), _COLUMNS), ()
)
"""Of one decision."""


class Outlooks(NamedTuple):
    """Where to read each move's `faces` and `nearness`: from these offsets of two flat arrays."""

    faces: Bytes
    face_starts: Integers
    nearness: Floats
    nearness_starts: Integers


def outlooks_in_lookups(lookups: Found, features: Any) -> Outlooks:
    """In place, since to copy them for every move takes as long as to score it."""
    (tables, slots), moves = lookups, len(features.moves)
    starts = (slots * tables.strides[0]).take(features.rows[:moves])
    starts += features.actions[:moves] * SQUARE.itemsize
    flat = tables.ravel()
    return Outlooks(flat, starts + _FACES_AT, flat.view(np.float32), (starts + _NEAR_AT) >> 2)


def score_moves(
    features: Any, worth: Worth[NDArray[Any]], outlooks: Outlooks | None = None
) -> Floats:
    """`worth` must have the right shapes: the compiled code does not look."""
    scores = np.empty(len(features.moves), np.float32)
    arrays = [np.ascontiguousarray(each, np.float32) for each in worth]
    if outlooks is None:
        starts = TARGETS * np.arange(len(scores))
        outlooks = Outlooks(
            features.faces.ravel(), FACES * starts, features.nearness.ravel(), starts
        )
    by_move: list[Any] = [features.rows, features.move_links, features.moves, *outlooks]
    _score(*by_move, *arrays, scores)  # type: ignore[call-arg]
    return scores


def winning_ranks(features: Any) -> Integers:
    """By candidate: 2 if it wins, 1 if it wins by way of the lion, and else 0."""
    ranks = np.zeros(len(features.rows), np.int64)
    ranks[: len(features.moves)] = features.move_links[:, 2]
    return ranks


@entry
def _score(
    rows: Integers,
    links: Integers,
    moves: Floats,
    faces: Bytes,
    face_starts: Integers,
    nearness: Floats,
    nearness_starts: Integers,
    landings: Floats,
    appeal: Floats,
    nearness_weights: Floats,
    column_weights: Floats,
    scale: Floats,
    scores: Floats,
) -> None:
    for move in range(len(moves)):
        row, link, product = rows[move], move_links_at(links, move), 1.0
        # Routes that need the same face exclude each other, so a face counts by a soft maximum.
        for face in range(FACES):
            targets = faces[face_starts[move] + face * TARGETS :]
            product *= 1 + _dot(targets, appeal[row, link.sequel], TARGETS)
        onward = math.log(product) / (-FACES if link.sequel == Sequel.SEND.value else FACES)
        nearby = _dot(
            nearness[nearness_starts[move] :], nearness_weights[row, link.sequel], TARGETS
        )
        own = _dot(moves[move], column_weights[row, link.sequel], _COLUMNS)
        scores[move] = scale[row] * (landings[row, link.target] + onward + nearby + own)


@summing
def _dot(values: NDArray[Any], weights: Floats, length: int) -> float:
    total = np.float32(0)
    for index in range(length):
        total += np.float32(values[index]) * weights[index]
    return float(total)
