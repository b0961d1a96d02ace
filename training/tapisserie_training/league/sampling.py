"""Drawing the learner's actions from its scores, with others that it might have played."""

import math
from typing import NamedTuple

import numpy as np
from torch import Tensor

from tapisserie_env.jit.decorators import compiled, entry
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.utils.errors import InputError
from tapisserie_training.architectures.decisions import Decisions

NO_ACTION = -1


class Drawn(NamedTuple):
    """[decision, draw], without replacement. The first is played."""

    actions: Integers  # NO_ACTION once there is none left
    log_probs: Floats


def sample(decisions: Decisions, scores: Tensor, rng: np.random.Generator, draws: int = 1) -> Drawn:
    """Of three draws or more, the last is uniform, so that bad moves are looked at too."""
    logits = scores.float().contiguous().cpu().numpy()
    if not np.isfinite(logits).all():
        raise InputError("training has diverged: lower league.learning_rate")
    shape = decisions.size, draws
    drawn = Drawn(np.full(shape, NO_ACTION), np.zeros(shape, np.float32))
    rows, actions = (
        each.contiguous().cpu().numpy() for each in (decisions.rows, decisions.actions)
    )
    _draw(logits, rows, actions, rng.random(shape, np.float32), np.empty_like(logits), *drawn)
    return drawn


@entry
def _draw(
    logits: Floats,
    rows: Integers,
    actions: Integers,
    lots: Floats,
    weights: Floats,
    drawn: Integers,
    log_probs: Floats,
) -> None:
    """The candidates of a decision lie together, since they are all of one sort."""
    start, draws = 0, lots.shape[1]
    while start < len(rows):
        row, stop, best, whole = rows[start], start, logits[start], 0.0
        while stop < len(rows) and rows[stop] == row:
            best, stop = max(best, logits[stop]), stop + 1
        for candidate in range(start, stop):
            # Only a drawn candidate weighs nothing, so there is always one left to draw.
            weights[candidate] = np.exp(max(logits[candidate] - best, np.float32(-80)))
            whole += weights[candidate]
        for draw in range(min(draws, stop - start)):
            if draw == draws - 1 > 1:
                for candidate in range(start, stop):
                    weights[candidate] = weights[candidate] > 0
            chosen = start + _pick(weights[start:stop], lots[row, draw])
            drawn[row, draw], weights[chosen] = actions[chosen], 0
            log_probs[row, draw] = logits[chosen] - best - math.log(whole)
        start = stop


@compiled
def _pick(weights: Floats, lot: float) -> int:
    whole = 0.0
    for weight in weights:
        whole += weight
    mark, chosen = (1.0 - lot) * whole, 0
    for index in range(len(weights)):
        if weights[index] > 0 and mark > 0:
            mark, chosen = mark - weights[index], index
    return chosen
