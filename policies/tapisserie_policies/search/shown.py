"""The options that an observation shows, by which one policy serves every game."""

from typing import Any

import numpy as np

from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.state import SEATS, SHOWN_RULES
from tapisserie_env.layout import fields
from tapisserie_env.options import OPTIONS


def shown_numbers(observations: Bytes) -> Bytes:
    """For each observation: the players, then the options as the kernel writes them."""
    seen = fields(observations)
    players = np.clip((seen["seated"] != 0).sum(axis=1), 2, SEATS)
    return np.column_stack([players, *(seen[field] for field in SHOWN_RULES.names or ())])


def shown_options(numbers: list[int]) -> dict[str, Any]:
    """One row of those, as keywords."""
    shown = dict(zip(SHOWN_RULES.names or (), numbers[1:], strict=True))
    return {"players": numbers[0]} | {
        name: option.from_kernel(shown[field])
        for name, option in OPTIONS.items()
        if (field := option.kernel_name or name) in shown
    }
