"""From a model's outputs, by name, to a `Prediction`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.policy import Prediction, State

CHANCES = ("win_chance", "chance_slope", "move_chances")


def prediction_of(found: Mapping[str, Any], masks: Bytes, state: State) -> Prediction:
    logits = floats_of(found, "logits", masks.shape)
    after = floats_of(found, "next_state", state.shape) if "next_state" in found else None
    win_chance = np.ravel(found["win_chance"]) if "win_chance" in found else None
    move_chances = (
        floats_of(found, "move_chances", masks.shape) if "move_chances" in found else None
    )
    if win_chance is not None and "chance_slope" in found:
        by_row = (floats_of(found, name, (len(masks),))[:, None] for name in CHANCES[:2])
        move_chances = _move_chances(logits, masks, *by_row)
    return Prediction(logits, after, win_chance, move_chances)


def _move_chances(logits: Floats, masks: Bytes, win_chance: Floats, slope: Floats) -> Floats:
    """The best move has the position's chance. The others' log-odds fall as their scores do."""
    best = logits.max(axis=1, keepdims=True, where=masks != 0, initial=-np.inf)
    fall = np.multiply(slope, logits - best, np.zeros_like(logits), where=masks != 0)
    wins = win_chance * np.exp(fall.clip(-80, 0))
    chances: Floats = wins / (wins + (1 - win_chance))
    return chances


def floats_of(found: Mapping[str, Any], name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    array = np.asarray(found[name])
    if array.shape != shape or array.dtype.kind != "f":
        raise InputError(
            f"its {name} must be floats of shape {shape}, not {array.dtype} of shape {array.shape}"
        )
    return array
