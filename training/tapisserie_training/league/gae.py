"""Generalised advantage estimation (Schulman et al., 2015), for every seat at once."""

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.structs import Floats


def gae(td_errors: Floats, ended: NDArray[np.bool_], decay: Floats | float) -> Floats:
    """Advantages [step, game, seat, outlook]: every seat has one at every step, whoever moved.

    `decay` is the discount times lambda, and `ended` is [step, game].
    """
    found, later = np.empty_like(td_errors), np.zeros_like(td_errors[0])
    for step in reversed(range(len(td_errors))):
        later = found[step] = td_errors[step] + decay * later * ~ended[step, :, None, None]
    return found
