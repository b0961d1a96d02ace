"""From a model's outputs, by name, to a `Prediction`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features.v2.scoring import (
    SHAPES,
    WINNING_SCORE,
    Outlooks,
    Worth,
    score_moves,
    winning_ranks,
)
from tapisserie_policies.policy import Prediction, State

WORTH = (*Worth._fields, "interaction_scores")  # in place of `scores`
CHANCES = ("win_chance", "chance_slope", "move_chances")


def prediction_of(
    found: Mapping[str, Any], features: Any, masks: Bytes, state: State
) -> Prediction:
    """`features` is None for a model that reads observations."""
    logits = _logits(found, features, masks)
    after = _floats(found, "next_state", state.shape) if "next_state" in found else None
    win_chance = np.ravel(found["win_chance"]) if "win_chance" in found else None
    move_chances = _floats(found, "move_chances", masks.shape) if "move_chances" in found else None
    if win_chance is not None and "chance_slope" in found:
        by_row = (_floats(found, name, (len(masks),))[:, None] for name in CHANCES[:2])
        move_chances = _move_chances(logits, masks, *by_row)
    if "landings" in found and (ranks := winning_ranks(features)).any():
        winning = features.rows[ranks > 0], features.actions[ranks > 0]
        logits[winning] = WINNING_SCORE * ranks[ranks > 0]
        if win_chance is not None:
            win_chance[winning[0]] = 1
        if move_chances is not None:
            move_chances[winning] = 1
    return Prediction(logits, after, win_chance, move_chances)


def write_logits(
    found: Mapping[str, Any], features: Any, outlooks: Outlooks | None, rows: Integers, out: Floats
) -> None:
    """Just the logits of a model that reads features, into these rows. Others stay as they are."""
    scores = _scores(found, features, outlooks)
    if "landings" in found and np.count_nonzero(ranks := features.move_links[:, 2]):
        scores[ranks.nonzero()] = WINNING_SCORE * ranks[ranks > 0]
    out.ravel()[(rows * out.shape[1]).take(features.rows) + features.actions] = scores


def _logits(found: Mapping[str, Any], features: Any, masks: Bytes) -> Floats:
    if features is None:
        return _floats(found, "logits", masks.shape)
    logits = np.zeros(masks.shape, np.float32)
    logits.ravel()[features.rows * masks.shape[1] + features.actions] = _scores(found, features)
    return logits


def _scores(found: Mapping[str, Any], features: Any, outlooks: Outlooks | None = None) -> Floats:
    if "landings" not in found:
        return _floats(found, "scores", features.rows.shape)
    shapes = zip(Worth._fields, SHAPES, strict=True)
    worth: Worth[Any] = Worth._make(
        _floats(found, name, (len(features.table), *shape)) for name, shape in shapes
    )
    others = _floats(found, "interaction_scores", (len(features.interactions),))
    return np.concatenate([score_moves(features, worth, outlooks), others])


def _move_chances(logits: Floats, masks: Bytes, win_chance: Floats, slope: Floats) -> Floats:
    """The best move has the position's chance. The others' log-odds fall as their scores do."""
    best = logits.max(axis=1, keepdims=True, where=masks != 0, initial=-np.inf)
    fall = np.multiply(slope, logits - best, np.zeros_like(logits), where=masks != 0)
    wins = win_chance * np.exp(fall.clip(-80, 0))
    chances: Floats = wins / (wins + (1 - win_chance))
    return chances


def _floats(found: Mapping[str, Any], name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    array = np.asarray(found[name])
    if array.shape != shape or array.dtype.kind != "f":
        raise InputError(
            f"its {name} must be floats of shape {shape}, not {array.dtype} of shape {array.shape}"
        )
    return array
