"""What the `FeatureView` of every version does before it writes its own columns."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from tapisserie_env.board import Board
from tapisserie_env.core.actions import Actions
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.layout import OBSERVATION, as_bytes
from tapisserie_env.options import split_keywords
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.board_check import check_board


class BoardView:
    def __init__(self, **options: Any) -> None:
        game, settings = split_keywords(options)
        if not settings.memory:
            raise InputError("features are made from the observation of memory=True")
        self._board = game.board
        self._squares, self._actions = game.board.size, Actions(game.board.size).size

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Bytes, Bytes]:
        seen, legal = as_bytes(observations, "observations"), as_bytes(masks, "masks")
        if seen.ndim == legal.ndim == 1:
            seen, legal = seen[None], legal[None]
        size = len(seen) if seen.ndim else 0
        if seen.shape != (size, OBSERVATION.itemsize) or legal.shape != (size, self._actions):
            raise InputError(
                f"expected rows of {OBSERVATION.itemsize} numbers (memory=True) and masks of "
                f"{self._actions} (for this board), not shapes {seen.shape} and {legal.shape}"
            )
        check_board(self._board, seen, legal, "this FeatureView")
        return seen, legal

    def _lookups(
        self, lookup: Callable[[Board, bool], Bytes], exact_rows: int, size: int
    ) -> tuple[Bytes, Bytes]:
        """With and without `exact_roll`. A rule of walking that no row shows is not worked out."""
        exact = lookup(self._board, exact_rows > 0 or size == 0)
        return exact, exact if exact_rows in (0, size) else lookup(self._board, False)
