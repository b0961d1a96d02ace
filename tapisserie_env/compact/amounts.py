"""How the compact view shows a number that has no small bound."""

import numpy as np

from tapisserie_env.jit.decorators import inlined

HALF_WAY = np.float32(7)  # the amount that is written as a half: a hand as it is dealt


@inlined
def squashed(amount: float | np.float32) -> np.float32:
    """From 0 to below 1, with most room for the small amounts."""
    size = max(np.float32(amount), np.float32(0))
    return size / (size + HALF_WAY)


@inlined
def unsquashed(given: np.float32) -> np.int32:
    share = min(given, squashed(np.float32(127))) if given > 0 else np.float32(0)
    return np.int32(HALF_WAY * share / (np.float32(1) - share) + np.float32(0.5))
