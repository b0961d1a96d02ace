"""What the `FeatureView` of every version does before it writes its own columns."""

from typing import Any

from numpy.typing import ArrayLike

from tapisserie_env.compact.view import standard_of
from tapisserie_env.core.actions import Actions
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.layout import OBSERVATION, as_bytes
from tapisserie_env.options import split_keywords
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.board_check import check_board, lengths_read
from tapisserie_policies.features.lookups import Found, Lookups


class BoardView:
    def __init__(self, **options: Any) -> None:
        game, settings = split_keywords(options)
        if not settings.memory:
            raise InputError("features are made from the observation of memory=True")
        self._board, self._lengths = game.board, lengths_read(game, memory=True, reads_mazes=True)
        self._squares, self._actions = game.board.size, Actions(game.board.size).size

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Bytes, Bytes]:
        seen, legal = standard_of(observations), as_bytes(masks, "masks")
        if seen.ndim == legal.ndim == 1:
            seen, legal = seen[None], legal[None]
        is_whole = seen.ndim == 2 and seen.shape[1] in self._lengths
        if not is_whole or legal.shape != (len(seen), self._actions):
            raise InputError(
                f"expected rows of {self._lengths[0]} numbers (memory=True) and masks of "
                f"{self._actions} (for this board), not shapes {seen.shape} and {legal.shape}"
            )
        check_board(self._board, seen, legal, "this FeatureView")
        return seen, legal

    def _found(self, lookups: Lookups, seen: Bytes) -> Found:
        return lookups.of_observations(self._board, seen)


def without_maze(seen: Bytes) -> Bytes:
    """Features have one shape on any board."""
    return seen if seen.shape[1] == OBSERVATION.itemsize else seen[:, : OBSERVATION.itemsize].copy()
