"""From the trace of a rollout to what the learner trains on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.options import Options
from tapisserie_training.architectures.critics import RETURN
from tapisserie_training.league.advantages import (
    Estimates,
    estimates,
    expected_advantages,
    importance_sample,
    largest,
    look_ahead,
)
from tapisserie_training.league.grounds import Ground
from tapisserie_training.league.sampling import NO_ACTION
from tapisserie_training.league.shard import Shard
from tapisserie_training.league.trace import History, Trace
from tapisserie_training.league.valuation import Valuation

CRITIC_SHARE = 0.4  # neighbouring positions of a game teach the critic nearly the same


class Choices(NamedTuple):
    """Decisions on one ground. Their features are made again, as they take far more memory."""

    observations: Bytes
    masks: Bytes
    actions: Integers  # [decision, draw]; the played one stands in where there was no other
    log_probs: Floats
    advantages: Floats
    gains: Floats  # in the critic's last outlook, over the played one
    weights: Floats  # by decision, as are the rest; `Lesson` explains them
    returns: Floats
    spreads: Floats
    holders: Bytes
    is_self_play: NDArray[np.bool_]


class Targets(NamedTuple):
    """Positions under one set of options, for the critic."""

    games: Bytes
    fixed_seats: NDArray[np.bool_]
    returns: Floats  # [position, seat, outlook]


class Experience(NamedTuple):
    """Of one shard. Its rows are shuffled, so any slice is a sample."""

    choices: dict[Ground, Choices]
    targets: list[tuple[Options, Targets]]


def experience_of(
    trace: Trace,
    valuation: Valuation,
    shard: Shard,
    cloning: bool,
    critic_trust: float,
    rng: np.random.Generator,
) -> Experience:
    settings = valuation.settings
    by_group = [estimates(trace, history, valuation) for history in trace.histories]
    own, played, outcomes = (
        np.concatenate(parts, axis=1) for parts in list(zip(*by_group, strict=True))[1:]
    )
    mean, spread = by_table(own, trace, shard)
    gains = np.zeros((*trace.actions.shape, played.shape[2]), np.float32)
    weights = np.ones_like(own)
    if cloning:
        kept, advantages = trace.is_choice, gains[..., RETURN]
    elif settings.lookahead:
        surprise = (1 - critic_trust) * ((outcomes - played)[:, :, RETURN] - mean) / spread
        weights = importance_sample(trace, surprise, settings.kept_share, rng)
        kept = weights > 0
        gains = look_ahead(trace, kept, played, valuation)
        advantages = expected_advantages(trace, gains[..., RETURN]) / spread[:, None]
        advantages[:, :, 0] += surprise
    else:
        advantages = ((own - mean) / spread)[:, :, None]
        kept = largest(abs(advantages[:, :, 0]), trace.is_choice, settings.kept_share)

    choices = {}
    for ground, seen in trace.seen.items():
        steps, rows = rng.permutation(np.argwhere(kept[:, seen.games])).T
        where = steps, seen.games[rows]
        actions, log_probs = trace.actions[where], trace.log_probs[where]
        choices[ground] = Choices(
            seen.observations[steps, rows],
            seen.masks[steps, rows],
            np.where(actions == NO_ACTION, actions[:, :1], actions),
            np.where(actions == NO_ACTION, log_probs[:, :1], log_probs),
            advantages[where],
            gains[where][:, :, -1],
            weights[where],
            outcomes[where],
            spread[where[1]],
            trace.holders(*where),
            trace.is_self_play[where],
        )
    pairs = zip(trace.histories, by_group, strict=True)
    return Experience(choices, [_targets(history, found, rng) for history, found in pairs])


def by_table(advantages: Floats, trace: Trace, shard: Shard) -> Floats:
    """For each game, the mean and the spread at its table: values are smaller with more players."""
    moments = np.zeros((2, advantages.shape[1]), np.float32)
    moments[1] = 1
    for span in (group.span for group in shard.groups):
        if len(found := advantages[:, span][trace.is_choice[:, span]]) > 1:
            moments[:, span] = [[found.mean()], [found.std() + 1e-8]]
    return moments


def _targets(
    history: History, found: Estimates, rng: np.random.Generator
) -> tuple[Options, Targets]:
    count = found.advantages.size
    drawn = rng.permutation(count)[: max(1, round(count * CRITIC_SHARE))]
    steps, games = np.divmod(drawn, history.size)
    positions, fixed_seats = history.at(steps, games)
    return positions.options, Targets(positions.data, fixed_seats, found.returns[steps, games])


def share_of(batches: Sequence[Sequence[NDArray[Any]]], part: int, parts: int) -> list[Any]:
    """That part of the rows of each batch, joined."""
    slices = []
    for batch in batches:
        rows = len(batch[0])
        slices.append([array[rows * part // parts : rows * (part + 1) // parts] for array in batch])
    return [np.concatenate(arrays) for arrays in zip(*slices, strict=True)]
