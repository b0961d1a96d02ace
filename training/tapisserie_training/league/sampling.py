"""Drawing the learner's actions from its scores."""

import math

import numpy as np
from torch import Tensor

from tapisserie_env.jit.decorators import entry
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.utils.errors import InputError
from tapisserie_training.network.decisions import Decisions


def sample(
    decisions: Decisions, scores: Tensor, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """An action for each decision, and its log-probability."""
    logits = scores.float().contiguous().cpu().numpy()
    if not np.isfinite(logits).all():
        raise InputError("training has diverged: lower league.learning_rate")
    chosen, log_probs = np.empty(decisions.size, np.int64), np.empty(decisions.size, np.float32)
    rows, lots = decisions.rows.contiguous().cpu().numpy(), rng.random(decisions.size, np.float32)
    _draw(logits, rows, lots, np.empty_like(logits), chosen, log_probs)
    return decisions.actions.cpu().numpy()[chosen], log_probs


@entry
def _draw(
    logits: Floats,
    rows: Integers,
    lots: Floats,
    totals: Floats,
    chosen: Integers,
    log_probs: Floats,
) -> None:
    """The candidates of a decision lie together, since they are all of one sort."""
    start = 0
    while start < len(rows):
        row, stop, best = rows[start], start, logits[start]
        while stop < len(rows) and rows[stop] == row:
            best, stop = max(best, logits[stop]), stop + 1
        whole = np.float32(0)
        for candidate in range(start, stop):
            whole += np.exp(logits[candidate] - best)
            totals[candidate] = whole
        # The mark is above 0 and at most the whole, so it misses a candidate that weighs nothing.
        mark, candidate = (np.float32(1) - lots[row]) * whole, start
        while totals[candidate] < mark:
            candidate += 1
        chosen[row], log_probs[row] = candidate, logits[candidate] - best - math.log(whole)
        start = stop
