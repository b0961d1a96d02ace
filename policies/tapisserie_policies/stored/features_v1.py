"""Features of each legal action, for any board."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.jit.structs import dtype_of
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import SEATS
from tapisserie_policies.reading import squares_of, without_maze
from tapisserie_policies.stored.columns import column_names
from tapisserie_policies.stored.v1 import layout
from tapisserie_policies.stored.v1.entries import count_candidates, write_features
from tapisserie_policies.stored.v1.squares import SQUARE_LOOKUPS
from tapisserie_policies.stored.v1.workspace import WORKSPACE
from tapisserie_policies.stored.view import BoardView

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
COLUMNS = {name: tuple(column_names(dtype_of(kind))) for name, kind in _RECORDS.items()}
"""For each array of floats in `Features`, the names along its last axis."""
_TABLE, _SEAT, _EPISODE, _MOVE, _SEND, _INTERACTION = map(len, COLUMNS.values())


class Features(NamedTuple, Generic[Array]):
    """A batch of decisions. The candidates are their legal actions: moves, sends, interactions."""

    observation: Array  # [decision, byte], as it was given, but for its board
    table: Array  # [decision, column]
    seats: Array  # [decision, seat, column]; seat 0 is my own, and an empty one is zeros
    episodes: Array  # [decision, episode, column]
    moves: Array  # [candidate, column]: squares for my pawn
    sends: Array  # squares for an opponent's pawn
    interactions: Array  # asks, dogs, and picks of an opponent
    rows: Array  # [candidate]: its decision
    actions: Array  # [candidate]: its action


class FeatureView(BoardView):
    """Turns observations and masks into `Features`. It needs no options."""

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> Features[NDArray[Any]]:
        seen, legal = self._checked(observations, masks)
        size = len(seen)
        moves, sends, interactions = count_candidates(seen, legal, squares_of(legal))
        features: Features[NDArray[Any]] = Features(
            without_maze(seen),
            np.empty((size, _TABLE), np.float32),
            np.empty((size, SEATS, _SEAT), np.float32),
            np.empty((size, EPISODES, _EPISODE), np.float32),
            np.empty((moves, _MOVE), np.float32),
            np.empty((sends, _SEND), np.float32),
            np.empty((interactions, _INTERACTION), np.float32),
            np.empty(moves + sends + interactions, np.int64),
            np.empty(moves + sends + interactions, np.int64),
        )
        lookups = SQUARE_LOOKUPS.of_observations(seen)
        scratch = np.zeros((1, WORKSPACE.itemsize), np.int8), np.empty(legal.shape[1], np.int64)
        write_features(*lookups, *scratch, legal, *features)
        return features
