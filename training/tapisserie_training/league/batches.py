"""From the steps of a rollout to what the learner trains on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.gae import gae
from tapisserie_training.network.critic import Positions, Values
from tapisserie_training.network.decisions import Decisions, join

CRITIC_SHARE = 0.4  # neighbouring positions of a game teach the critic nearly the same


class Step(NamedTuple):
    """One decision in every game."""

    positions: Positions
    values: Values
    decisions: Decisions  # the learner's only, as are `log_probs`, `games`, `seats` and `actions`
    log_probs: Tensor
    final_values: Tensor  # of the games that this step truncated, else zero
    games: Tensor
    seats: Tensor
    actions: Tensor
    rewards: Tensor
    ended: Tensor


class TrainingBatch(NamedTuple):
    """Decisions for the policy, and positions for the critic."""

    decisions: Decisions
    positions: Positions
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor  # [position, seat]

    def to(self, device: torch.device) -> "TrainingBatch":
        positions = Positions(*(part.to(device) for part in self.positions))
        return TrainingBatch(
            self.decisions.to(device), positions, *(part.to(device) for part in self[2:])
        )


def make_batches(
    steps: Sequence[Step],
    last_values: Tensor,
    tables: Mapping[int, slice],
    settings: LeagueSettings,
    cloning: bool,
    rng: np.random.Generator,
) -> list[TrainingBatch]:
    """A batch for each step. Forced moves, and the smaller advantages, are left out."""
    values = torch.stack([step.values.after_roll for step in steps])
    ended = torch.stack([step.ended for step in steps])
    following = torch.stack([step.values.before_roll for step in steps[1:]] + [last_values])
    finals = torch.stack([step.final_values for step in steps])
    following = torch.where(ended[:, :, None], finals, following)
    rewards = torch.stack([step.rewards for step in steps])
    by_seat = torch.empty_like(values)
    for number, group in tables.items():
        discount, time_cost = settings.discount_and_time_cost(number)
        paid = rewards[:, group] - time_cost * (steps[0].positions.seats[group, :, 0] > 0)
        line = values[:, group], following[:, group], ended[:, group]
        by_seat[:, group] = gae(paid, *line, discount, settings.gae_lambda)

    own, is_choice = torch.zeros(ended.shape), torch.zeros_like(ended)
    for time, step in enumerate(steps):
        own[time, step.games] = by_seat[time, step.games, step.seats]
        choices = step.decisions.rows.bincount(minlength=step.decisions.size)
        is_choice[time, step.games] = choices.cpu() > 1
    for group in tables.values():  # normalised apart, as values are smaller with more players
        if len(found := own[:, group][is_choice[:, group]]) > 1:
            own[:, group] = (own[:, group] - found.mean()) / (found.std() + 1e-8)
    if not cloning and is_choice.any():
        sizes = own.abs()
        is_choice &= sizes >= float(np.quantile(sizes[is_choice].numpy(), 1 - settings.kept_share))

    batches = []
    for time, step in enumerate(steps):
        kept = is_choice[time, step.games].nonzero()[:, 0]
        games = len(step.ended)
        shown = torch.from_numpy(rng.permutation(games)[: max(1, round(games * CRITIC_SHARE))])
        batch = TrainingBatch(
            step.decisions.select(kept.to(step.log_probs.device)),
            Positions(*(part.index_select(0, shown) for part in step.positions)),
            step.actions[kept],
            step.log_probs[kept],
            own[time, step.games[kept]],
            (values[time] + by_seat[time])[shown],
        )
        batches.append(batch)
    return batches


def join_batches(batches: Sequence[TrainingBatch]) -> TrainingBatch:
    decisions, positions, *others = zip(*batches, strict=True)
    joined = Positions(*map(torch.cat, zip(*positions, strict=True)))
    return TrainingBatch(join(decisions), joined, *map(torch.cat, others))
