"""What the `FeatureView` of every version does before it writes its own columns."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tapisserie_env.compact.view import standard_of
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.layout import as_bytes
from tapisserie_env.options import split_keywords
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.reading import check_rows, with_own_board


class BoardView:
    def __init__(self, **options: Any) -> None:
        self._options, settings = split_keywords(options)
        if not settings.memory:
            raise InputError("features are made from the observation of memory=True")

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Bytes, Bytes]:
        given, legal = np.asarray(observations), as_bytes(masks, "masks")
        if given.ndim == legal.ndim == 1:
            given, legal = given[None], legal[None]
        seen = standard_of(with_own_board(given, legal, self._options, "this FeatureView"))
        check_rows(seen, legal, True, "this FeatureView")
        return seen, legal
