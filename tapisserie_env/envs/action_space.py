"""Action spaces that sample under a mask of floats or booleans. Gymnasium's take int8 alone.

Stored Stable-Baselines3 models name these classes, so they never move.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from tapisserie_env.layout import as_bytes


class ActionSpace(spaces.Discrete[np.int64]):
    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        return super().sample(None if mask is None else as_bytes(mask, "masks"), probability)


class ActionSpaces(spaces.MultiDiscrete):
    """Those of a batch. The masks may be one array, as an observation has them."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else tuple(as_bytes(mask, "masks")), probability)


@batch_space.register(ActionSpace)
def _batched(space: ActionSpace, n: int = 1) -> ActionSpaces:
    plain: Any = batch_space.dispatch(spaces.Discrete)(space, n)
    return ActionSpaces(plain.nvec, plain.dtype, seed=plain.np_random)
