"""Turning logits into an action."""

import math

import numpy as np
from numba import float64, int64
from numpy.typing import NDArray

from tapisserie_env.core.actions import Actions
from tapisserie_env.jit.decorators import compiled, entry, inlined
from tapisserie_env.jit.intrinsics import count, lowest, on_stack
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.jit.vectors import flags_at
from tapisserie_env.kernel.chance import scramble
from tapisserie_env.kernel.state import MAX_SQUARES

Keys = NDArray[np.uint64]

NO_LEGAL_ACTION = -1
NOT_A_NUMBER = -2
NEGLIGIBLE = -20.0  # a logit this far below the best has a chance under 1 in 400 million

MOST_ACTIONS = Actions(MAX_SQUARES).size
_actions_buffer, _weights_buffer = on_stack(int64, MOST_ACTIONS), on_stack(float64, MOST_ACTIONS)


@inlined
def legal_flags(mask: Bytes, start: int) -> int:
    """A bit for each of up to 64 actions from there. A mask is always longer than that."""
    first = min(start, len(mask) - 64)
    return int(np.int64(np.uint64(flags_at(mask, first)) >> np.uint64(start - first)))


@compiled
def count_legal(mask: Bytes, first: int) -> int:
    """From that action on."""
    found = 0
    for start in range(first, len(mask), 64):
        found += count(legal_flags(mask, start))
    return found


@compiled
def list_legal(mask: Bytes, legal: Integers) -> int:
    """Write the legal actions at the start of `legal`, and count them."""
    found = 0
    for start in range(0, len(mask), 64):
        flags = legal_flags(mask, start)
        while flags:
            legal[found], found, flags = start + lowest(flags), found + 1, flags & flags - 1
    return found


@compiled
def draw_action(logits: Floats, legal: Integers, found: int, key: np.uint64) -> int:
    """Sample from the softmax over the first `found` actions of `legal`."""
    if not found:
        return NO_LEGAL_ACTION
    best, is_number = logits[legal[0]], True
    for action in legal[:found]:
        best, is_number = max(best, logits[action]), is_number & ~np.isnan(logits[action])
    if not is_number or math.isinf(best):
        return NOT_A_NUMBER
    actions, weights, kept, whole = _actions_buffer(), _weights_buffer(), 0, 0.0
    for action in legal[:found]:
        actions[kept], weights[kept] = action, np.float64(logits[action]) - best
        kept += np.float64(logits[action]) - best > NEGLIGIBLE
    if kept == 1:
        return int(actions[0])
    for index in range(kept):
        weights[index] = math.exp(weights[index]) if weights[index] else 1.0
        whole += weights[index]
    remaining = whole * float(scramble(key) >> np.uint64(11)) * 2.0**-53
    for index in range(kept):
        remaining -= weights[index]
        if remaining < 0:
            return int(actions[index])
    return int(legal[found - 1])


@entry
def draw_actions(logits: Floats, masks: Bytes, keys: Keys, scratch: Integers, out: Integers) -> int:
    """An action for each row. Returns the lowest, which is negative if some row failed."""
    lowest = 0
    for row in range(len(out)):
        out[row] = draw_action(logits[row], scratch, list_legal(masks[row], scratch), keys[row])
        lowest = min(lowest, out[row])
    return lowest


@entry
def settle_forced(masks: Bytes, logits: Floats, choices: Integers) -> int:
    """Give zeros to the rows with no choice. List the others, and count them."""
    found = 0
    for row in range(len(masks)):
        if count_legal(masks[row], 0) > 1:
            choices[found], found = row, found + 1
        else:
            for action in range(logits.shape[1]):
                logits[row, action] = 0
    return found


def softmax(logits: Floats, masks: Bytes) -> NDArray[np.float64]:
    """Over the legal actions of each row. A row whose best logit is not finite is NaN."""
    weights = np.exp(_below_best(logits, masks))
    probabilities: NDArray[np.float64] = weights / weights.sum(axis=1, keepdims=True)
    return probabilities


def tempered(logits: Floats, masks: Bytes, temperature: float) -> Floats:
    gaps = _below_best(logits, masks)
    if temperature == 0:
        is_first_best = np.arange(gaps.shape[1]) == gaps.argmax(axis=1, keepdims=True)
        return np.where(is_first_best, gaps, -np.inf).astype(np.float32)
    with np.errstate(over="ignore"):
        return (gaps / temperature).astype(np.float32)


def _below_best(logits: Floats, masks: Bytes) -> NDArray[np.float64]:
    legal = np.where(masks != 0, logits, -np.inf).astype(np.float64)
    with np.errstate(invalid="ignore"):
        gaps: NDArray[np.float64] = legal - legal.max(axis=1, keepdims=True)
    return gaps
