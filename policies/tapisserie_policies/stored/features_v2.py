"""Features of each episode, and of where each square leads."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.jit.structs import Bytes, dtype_of
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import FACES, SEATS
from tapisserie_policies.features.lookups import Found
from tapisserie_policies.reading import squares_of, without_maze
from tapisserie_policies.stored.beliefs import WORKSPACE
from tapisserie_policies.stored.columns import column_names
from tapisserie_policies.stored.v2 import layout
from tapisserie_policies.stored.v2.entries import count_candidates, write_features
from tapisserie_policies.stored.v2.layout import TARGETS
from tapisserie_policies.stored.v2.race import RACE
from tapisserie_policies.stored.v2.scoring import Outlooks, outlooks_in_lookups
from tapisserie_policies.stored.v2.squares import SQUARE_LOOKUPS
from tapisserie_policies.stored.view import BoardView

VERSION = "features_v2"
Array = TypeVar("Array")

_RECORDS = {
    "table": layout.Table,
    "seats": layout.Seat,
    "episodes": layout.Episode,
    "moves": layout.Move,
    "move_links": layout.MoveLinks,
    "interactions": layout.Interaction,
    "interaction_links": layout.InteractionLinks,
}
COLUMNS = {name: tuple(column_names(dtype_of(kind))) for name, kind in _RECORDS.items()}
"""For the arrays of `Features` that have columns, the names along the last axis."""
_TABLE, _SEAT, _EPISODE, _MOVE, _MOVE_LINKS, _INTERACTION, _LINKS = map(len, COLUMNS.values())


class Features(NamedTuple, Generic[Array]):
    """A batch of decisions. The candidates are their legal actions: moves, then interactions."""

    observation: Array  # [decision, byte], as it was given, but for its board
    table: Array  # [decision, column]
    seats: Array  # [decision, seat, column]; seat 0 is my own, and an empty one is zeros
    episodes: Array  # [decision, episode, column]
    moves: Array  # [move, column]: squares for my pawn, or for an opponent's
    faces: Array  # [move, face, target]: 1 where that roll, from there, can end on the target
    nearness: Array  # [move, target]
    move_links: Array  # [move, column]
    interactions: Array  # [interaction, column]: asks, dogs, and picks of an opponent
    interaction_links: Array  # [interaction, column]
    rows: Array  # [candidate]: its decision
    actions: Array  # [candidate]: its action


class FeatureView(BoardView):
    """Turns observations and masks into `Features`. It needs no options."""

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> Features[NDArray[Any]]:
        return self._features(*self._checked(observations, masks), whole=True)[0]

    def _features(
        self, seen: Bytes, legal: Bytes, whole: bool
    ) -> tuple[Features[NDArray[Any]], Found]:
        """Unless they are whole, `faces` and `nearness` have no rows: the lookups hold them."""
        size = len(seen)
        moves, interactions = count_candidates(legal, squares_of(legal))
        features: Features[NDArray[Any]] = Features(
            without_maze(seen),
            np.empty((size, _TABLE), np.float32),
            np.zeros((size, SEATS, _SEAT), np.float32),
            np.zeros((size, EPISODES, _EPISODE), np.float32),
            np.empty((moves, _MOVE), np.float32),
            np.empty((moves * whole, FACES, TARGETS), np.int8),
            np.empty((moves * whole, TARGETS), np.float32),
            np.empty((moves, _MOVE_LINKS), np.int64),
            np.zeros((interactions, _INTERACTION), np.float32),
            np.empty((interactions, _LINKS), np.int64),
            np.empty(moves + interactions, np.int64),
            np.empty(moves + interactions, np.int64),
        )
        lookups = SQUARE_LOOKUPS.of_observations(seen)
        beliefs, race = (np.zeros((1, record.itemsize), np.int8) for record in (WORKSPACE, RACE))
        write_features(
            *lookups, beliefs, race, np.empty(legal.shape[1], np.int64), legal, *features
        )
        return features, lookups


def lean_features(view: Any, observations: Bytes, masks: Bytes) -> tuple[Any, Outlooks]:
    """For a model that reads neither `faces` nor `nearness`: `score_moves` finds them."""
    features, lookups = view._features(*view._checked(observations, masks), whole=False)
    return features, outlooks_in_lookups(lookups, features)
