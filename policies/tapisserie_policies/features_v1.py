"""Features of each legal action, for any board. Other features will be another version."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.core.actions import Actions
from tapisserie_env.jit.structs import Bytes, dtype_of
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.layout import OBSERVATION, as_bytes
from tapisserie_env.options import split_keywords
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features import layout
from tapisserie_policies.features.beliefs import WORKSPACE
from tapisserie_policies.features.entries import count_candidates, write_features
from tapisserie_policies.features.squares import square_lookup

__all__ = ["COLUMNS", "FeatureView", "Features"]

VERSION = "features_v1"
Array = TypeVar("Array")

_RECORDS = {
    "table": layout.Table,
    "seats": layout.Seat,
    "episodes": layout.Episode,
    "moves": layout.Move,
    "sends": layout.Send,
    "interactions": layout.Interaction,
}
COLUMNS = {name: tuple(layout.column_names(dtype_of(kind))) for name, kind in _RECORDS.items()}
"""For each array of floats in `Features`, the names along its last axis."""
_TABLE, _SEAT, _EPISODE, _MOVE, _SEND, _INTERACTION = map(len, COLUMNS.values())


class Features(NamedTuple, Generic[Array]):
    """A batch of decisions. The candidates are their legal actions: moves, sends, interactions."""

    observation: Array  # [decision, byte], as it was given
    table: Array  # [decision, column]
    seats: Array  # [decision, seat, column]; seat 0 is my own, and an empty one is zeros
    episodes: Array  # [decision, episode, column]
    moves: Array  # [candidate, column]: squares for my pawn
    sends: Array  # squares for an opponent's pawn
    interactions: Array  # asks, dogs, and picks of an opponent
    rows: Array  # [candidate]: its decision
    actions: Array  # [candidate]: its action


class FeatureView:
    """Turns observations and masks into `Features`. Of the game's options, only `board` counts."""

    def __init__(self, **options: Any) -> None:
        game, settings = split_keywords(options)
        if not settings.memory:
            raise InputError("features are made from the observation of memory=True")
        self._board = game.board
        self._squares, self._actions = game.board.size, Actions(game.board.size).size

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> Features[NDArray[Any]]:
        seen, legal = as_bytes(observations, "observations"), as_bytes(masks, "masks")
        if seen.ndim == legal.ndim == 1:
            seen, legal = seen[None], legal[None]
        size = len(seen) if seen.ndim else 0
        if seen.shape != (size, OBSERVATION.itemsize) or legal.shape != (size, self._actions):
            raise InputError(
                f"expected rows of {OBSERVATION.itemsize} numbers (memory=True) and masks of "
                f"{self._actions} (for this board), not shapes {seen.shape} and {legal.shape}"
            )
        moves, sends, interactions, exact_rows = count_candidates(seen, legal, self._squares)
        features: Features[NDArray[Any]] = Features(
            seen,
            np.empty((size, _TABLE), np.float32),
            np.empty((size, SEATS, _SEAT), np.float32),
            np.empty((size, EPISODES, _EPISODE), np.float32),
            np.empty((moves, _MOVE), np.float32),
            np.empty((sends, _SEND), np.float32),
            np.empty((interactions, _INTERACTION), np.float32),
            np.empty(moves + sends + interactions, np.int64),
            np.empty(moves + sends + interactions, np.int64),
        )
        # A rule of walking that no row shows is not worked out.
        exact = self._lookup(exact_rows > 0 or size == 0)
        inexact = exact if exact_rows in (0, size) else self._lookup(False)
        write_features(exact, inexact, np.zeros((1, WORKSPACE.itemsize), np.int8), legal, *features)
        return features

    def _lookup(self, exact_roll: bool) -> Bytes:
        return square_lookup(self._board, exact_roll)
