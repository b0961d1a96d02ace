"""From the trace of a rollout to what the learner trains on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tapisserie_env.board import Board
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.gae import gae
from tapisserie_training.league.shard import Shard
from tapisserie_training.league.trace import Trace
from tapisserie_training.network.critic import Positions, Values, blank_positions

CRITIC_SHARE = 0.4  # neighbouring positions of a game teach the critic nearly the same


class Choices(NamedTuple):
    """Decisions on one board. Their features are made again, as they take far more memory."""

    observations: Bytes
    masks: Bytes
    actions: Integers
    log_probs: Floats
    advantages: Floats


class Targets(NamedTuple):
    """Positions for the critic."""

    seats: Floats
    luck: Floats
    returns: Floats  # [position, seat]


class Experience(NamedTuple):
    """Of one shard. Its rows are shuffled, so any slice is a sample."""

    choices: dict[Board, Choices]
    targets: Targets


def experience_of(
    trace: Trace,
    values: Values,
    shard: Shard,
    settings: LeagueSettings,
    cloning: bool,
    rng: np.random.Generator,
) -> Experience:
    """`values` has a step more than the trace. The smaller advantages are left out."""
    ended, rewards = torch.from_numpy(trace.ended), torch.from_numpy(trace.rewards)
    now = values.after_roll[:-1]
    following = torch.where(ended[:, :, None], trace.final_values, values.before_roll[1:])
    by_seat = torch.zeros_like(now)
    players = {group.table: group.batch.options.players for group in shard.groups}
    for table, span in shard.table_spans().items():
        discount, time_cost = settings.discount_and_time_cost(table)
        its = np.s_[:, span, : players[table]]
        line = now[its], following[its], ended[:, span]
        by_seat[its] = gae(rewards[its] - time_cost, *line, discount, settings.gae_lambda)

    own = np.take_along_axis(by_seat.numpy(), trace.movers[:, :, None], axis=2)[:, :, 0]
    kept = trace.is_choice
    for span in shard.table_spans().values():  # apart, as values are smaller with more players
        if len(found := own[:, span][kept[:, span]]) > 1:
            own[:, span] = (own[:, span] - found.mean()) / (found.std() + 1e-8)
    if not cloning and kept.any():
        kept = kept & (abs(own) >= np.quantile(abs(own[kept]), 1 - settings.kept_share))

    choices = {}
    for board, seen in trace.seen.items():
        steps, rows = rng.permutation(np.argwhere(kept[:, seen.games])).T
        taken = (each[steps, seen.games[rows]] for each in (trace.actions, trace.log_probs, own))
        choices[board] = Choices(seen.observations[steps, rows], seen.masks[steps, rows], *taken)
    return Experience(choices, _targets(trace.positions, shard, now + by_seat, rng))


def _targets(
    positions: Sequence[Positions], shard: Shard, returns: Tensor, rng: np.random.Generator
) -> Targets:
    count = returns.shape[0] * returns.shape[1]
    drawn = rng.permutation(count)[: max(1, round(count * CRITIC_SHARE))]
    steps, games = np.divmod(drawn, returns.shape[1])
    seats, luck = (part.numpy() for part in blank_positions(len(drawn), seats=returns.shape[2]))
    for group, its in zip(shard.groups, positions, strict=True):
        rows = np.flatnonzero((games >= group.span.start) & (games < group.span.stop))
        source = steps[rows], games[rows] - group.span.start
        seats[rows, : its.seats.shape[2]] = its.seats.numpy()[source]
        luck[rows] = its.luck.numpy()[source]
    return Targets(seats, luck, returns.numpy()[steps, games])


def share_of(batches: Sequence[Sequence[NDArray[Any]]], part: int, parts: int) -> list[Any]:
    """That part of the rows of each batch, joined."""
    slices = []
    for batch in batches:
        rows = len(batch[0])
        slices.append([array[rows * part // parts : rows * (part + 1) // parts] for array in batch])
    return [np.concatenate(arrays) for arrays in zip(*slices, strict=True)]
