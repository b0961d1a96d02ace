"""Observations and states by field name, and their Gymnasium spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.memory import MAX_CLUE
from tapisserie_env.kernel.sight import SQUARE_BASE, Everything, Recent, Remembered
from tapisserie_env.kernel.state import FACES, HELD, SEATS, Happening, Phase
from tapisserie_env.kernel.structs import Bytes, dtype_of

PHASES = tuple(phase.name.lower() for phase in Phase)
OBSERVATION = dtype_of(Remembered)
MEMORYLESS_OBSERVATION = dtype_of(Recent)
STATE = dtype_of(Everything)

_BY_SIZE = {layout.itemsize: layout for layout in (OBSERVATION, MEMORYLESS_OBSERVATION, STATE)}
_RANGES = {  # every other field is 0 or 1
    "die": (0, FACES),
    "pile_size": (0, CARDS),
    "episodes_to_win": (0, EPISODES),
    "hand_size": (0, CARDS),
    "square": (0, SQUARE_BASE - 1),
    "at_least": (0, EPISODE_SIZE),
    "at_most": (0, EPISODE_SIZE),
    "clues": (HELD, MAX_CLUE),
    "event_kind": (0, len(Happening)),
    "event_seat": (0, SEATS - 1),
    "event_other": (-1, SEATS - 1),
    "event_value": (-1, CARDS - 1),
    "event_square": (0, SQUARE_BASE - 1),
}


def fields(array: Bytes) -> Any:
    """An observation or state (or a batch of them) by field name: `fields(x)["hand"]`.

    The fields share their memory with a contiguous `array`.
    """
    array = np.ascontiguousarray(array)
    if array.dtype != np.int8 or array.shape[-1] not in _BY_SIZE:
        raise ValueError(
            f"expected int8 observations or states, of length {' or '.join(map(str, _BY_SIZE))}, "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array.view(_BY_SIZE[array.shape[-1]])[..., 0]


def observation_layout(memory: bool) -> np.dtype[np.void]:
    return OBSERVATION if memory else MEMORYLESS_OBSERVATION


def box(layout: np.dtype[np.void]) -> spaces.Box:
    bounds: NDArray[np.void] = np.zeros(2, layout)
    for name in layout.names or ():
        bounds[name][0], bounds[name][1] = _RANGES.get(name, (0, 1))
    low, high = bounds.view(np.int8).reshape(2, -1)
    return spaces.Box(low, high, dtype=np.int8)


def observation_space(memory: bool, actions: int) -> spaces.Dict:
    return spaces.Dict(
        observation=box(observation_layout(memory)),
        action_mask=spaces.Box(0, 1, (actions,), np.int8),
    )
