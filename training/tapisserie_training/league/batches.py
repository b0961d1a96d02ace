"""From the steps of a rollout to what the learner trains on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.gae import advantages
from tapisserie_training.network.critic import Positions, Values
from tapisserie_training.network.decisions import Decisions, join

CRITIC_SHARE = 0.4  # neighbouring positions of a game teach the critic nearly the same


class Step(NamedTuple):
    """One decision in every game."""

    positions: Positions
    values: Values
    decisions: Decisions  # the learner's only, as are `log_odds`, `games`, `seats` and `actions`
    log_odds: Tensor
    final_values: Tensor  # of the games that this step truncated, else zero
    games: Tensor
    seats: Tensor
    actions: Tensor
    rewards: Tensor
    ended: Tensor


class Lesson(NamedTuple):
    """Decisions for the policy, and positions for the critic."""

    decisions: Decisions
    positions: Positions
    actions: Tensor
    log_odds: Tensor
    advantages: Tensor
    returns: Tensor  # [position, seat]

    def to(self, device: torch.device) -> "Lesson":
        positions = Positions(*(part.to(device) for part in self.positions))
        return Lesson(self.decisions.to(device), positions, *(part.to(device) for part in self[2:]))


def make_lessons(
    steps: Sequence[Step],
    last_values: Tensor,
    tables: Sequence[slice],
    settings: LeagueSettings,
    imitating: bool,
    rng: np.random.Generator,
) -> list[Lesson]:
    """A lesson for each step. Forced moves, and the smaller advantages, are left out."""
    values = torch.stack([step.values.after_roll for step in steps])
    ended = torch.stack([step.ended for step in steps])
    following = torch.stack([step.values.before_roll for step in steps[1:]] + [last_values])
    finals = torch.stack([step.final_values for step in steps])
    following = torch.where(ended[:, :, None], finals, following)
    rewards = torch.stack([step.rewards for step in steps])
    credit = torch.empty_like(values)
    for number, table in enumerate(tables):
        discount, time_cost = settings.impatience(number)
        paid = rewards[:, table] - time_cost * (steps[0].positions.seats[table, :, 0] > 0)
        line = values[:, table], following[:, table], ended[:, table]
        credit[:, table] = advantages(paid, *line, discount, settings.trace)

    merit, is_choice = torch.zeros(ended.shape), torch.zeros_like(ended)
    for time, step in enumerate(steps):
        merit[time, step.games] = credit[time, step.games, step.seats]
        choices = step.decisions.owners().bincount(minlength=step.decisions.size)
        is_choice[time, step.games] = choices.cpu() > 1
    for table in tables:  # a large table's values are smaller, and its lessons count as much
        if len(found := merit[:, table][is_choice[:, table]]) > 1:
            merit[:, table] = (merit[:, table] - found.mean()) / (found.std() + 1e-8)
    if not imitating and is_choice.any():
        sizes = merit.abs()
        is_choice &= sizes >= float(np.quantile(sizes[is_choice].numpy(), 1 - settings.kept_share))

    lessons = []
    for time, step in enumerate(steps):
        kept = is_choice[time, step.games].nonzero()[:, 0]
        games = len(step.ended)
        shown = torch.from_numpy(rng.permutation(games)[: max(1, round(games * CRITIC_SHARE))])
        lesson = Lesson(
            step.decisions.select(kept.to(step.log_odds.device)),
            Positions(*(part.index_select(0, shown) for part in step.positions)),
            step.actions[kept],
            step.log_odds[kept],
            merit[time, step.games[kept]],
            (values[time] + credit[time])[shown],
        )
        lessons.append(lesson)
    return lessons


def join_lessons(lessons: Sequence[Lesson]) -> Lesson:
    decisions, positions, *others = zip(*lessons, strict=True)
    joined = Positions(*map(torch.cat, zip(*positions, strict=True)))
    return Lesson(join(decisions), joined, *map(torch.cat, others))
