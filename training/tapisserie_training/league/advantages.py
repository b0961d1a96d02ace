"""From the trace of a rollout to returns, and to the advantage of each action that was drawn."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.structs import Floats
from tapisserie_training.architectures.critics import RETURN
from tapisserie_training.league.gae import gae
from tapisserie_training.league.sampling import NO_ACTION
from tapisserie_training.league.trace import History, Trace
from tapisserie_training.league.valuation import Valuation

Flags = NDArray[np.bool_]
DOUBT_WEIGHT = 0.5  # what lookahead is likely to find, in spreads of the advantage
LEAST_SIZE = 0.02  # so that some decisions which look obvious are checked too
_SCALING_ROUNDS = 4


class Estimates(NamedTuple):
    """[step, game, ...], for one group's games or for the whole shard's."""

    returns: Floats  # [seat, outlook]
    advantages: Floats  # the mover's, by GAE
    played: Floats  # [outlook]: what the critic makes of the move that was played
    outcomes: Floats  # [outlook]: the mover's returns


def estimates(trace: Trace, history: History, valuation: Valuation) -> Estimates:
    """A step leads to a value before the next roll, and the next starts from one after it.

    So the luck of the dice cancels, and the mean stays the same.
    """
    group, players = history.group, history.games.options.players
    its, ended = np.s_[:, group.span, :players], trace.ended[:, group.span]
    before, after = (
        each.reshape(-1, history.size, *each.shape[1:])
        for each in valuation.values(history.games, history.fixed_seats)
    )
    discounts, costs = valuation.discounts_and_costs(group.table)
    following = np.where(ended[:, :, None, None], trace.final_values[its], before[1:])
    played = trace.rewards[its] - costs + discounts * following
    advantages = gae(played - after[:-1], ended, discounts * valuation.settings.gae_lambda)
    returns = after[:-1] + advantages
    mover = *np.indices(ended.shape, sparse=True), trace.movers[:, group.span]
    return Estimates(returns, advantages[mover][:, :, RETURN], played[mover], returns[mover])


def largest(weights: Floats, among: Flags, share: float) -> Flags:
    return among & (weights >= np.quantile(weights[among], 1 - share)) if among.any() else among


def importance_sample(
    trace: Trace, surprise: Floats, share: float, rng: np.random.Generator
) -> Floats:
    """A weight for each of a share of the learner's decisions, and 0 for the rest.

    A decision is drawn as often as its gradient is likely to be large, and weighs the less for it.
    """
    probs, choices = np.exp(trace.log_probs) * (trace.actions != NO_ACTION), trace.is_choice
    size = abs(surprise) * (1 - probs[:, :, 0]) + DOUBT_WEIGHT * (1 - probs.max(axis=2))
    odds = (size.clip(0) + LEAST_SIZE) * choices
    for _ in range(_SCALING_ROUNDS):
        odds = np.minimum(odds * share * choices.sum() / max(odds.sum(), LEAST_SIZE), 1)
    is_drawn = rng.random(odds.shape) < odds
    weights: Floats = np.divide(share, odds, np.zeros_like(surprise), where=is_drawn)
    return weights


def look_ahead(trace: Trace, kept: Flags, played: Floats, valuation: Valuation) -> Floats:
    """[step, game, draw, outlook]: the worth of each drawn action, less the played one's.

    Each is tried in the true game, with the chance that the played one met.
    """
    gains = np.zeros((*trace.actions.shape, played.shape[2]), np.float32)
    tried = kept[:, :, None] & (trace.actions != NO_ACTION)
    tried[:, :, 0] = False
    for history in trace.histories:
        steps, games, draws = np.nonzero(tried[:, history.group.span])
        if len(steps):
            where = steps, games + history.group.span.start, draws
            worth = valuation.of_moves(
                *history.at(steps, games), trace.actions[where], history.group.table
            )
            gains[where] = worth - played[where[:2]]
    return gains


def expected_advantages(trace: Trace, gains: Floats) -> Floats:
    """[step, game, draw]: each action's advantage among those drawn, times its probability."""
    probs = np.exp(trace.log_probs) * (trace.actions != NO_ACTION)
    probs /= probs.sum(axis=2, keepdims=True).clip(1e-30)
    found: Floats = probs * (gains - (probs * gains).sum(axis=2, keepdims=True))
    return found
