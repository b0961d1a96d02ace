"""Playing a shard's games for some steps. A pure function of its arguments, so Ray may retry it."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.state import NOBODY, SEATS
from tapisserie_policies import Policy
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.batches import Lesson, Step, make_lessons
from tapisserie_training.league.shard import FIRST_OUTSIDER, LEARNER, Shard
from tapisserie_training.network import Scorer
from tapisserie_training.network.critic import Critic, Positions, Values, positions_of
from tapisserie_training.network.decisions import Decisions, sample
from tapisserie_training.network.precision import reduced_precision


@dataclass(frozen=True)
class Plan:
    """What all shards share in one iteration."""

    settings: LeagueSettings
    seed: int
    iteration: int
    lay_reward: float
    actor: Scorer
    critic: Critic
    past_selves: dict[int, Scorer]
    featured: int | None  # the past self that new games may meet
    outsiders: list[Policy]
    teacher: Policy | None  # plays the learner's seats during a warm start


class Harvest(NamedTuple):
    shard: Shard
    lessons: list[Lesson]
    counts: Counter[str]


def collect(plan: Plan, shard: Shard) -> Harvest:
    rollout = _Rollout(plan, shard)
    with torch.no_grad(), reduced_precision(rollout.device, plan.settings.bfloat16):
        steps = [rollout.step() for _ in range(plan.settings.steps)]
        last = rollout.value(rollout.positions())
    spans = [span for _, span in shard.spans()]
    imitating = plan.teacher is not None
    lessons = make_lessons(steps, last.before_roll, spans, plan.settings, imitating, rollout.rng)
    return Harvest(shard, lessons, rollout.counts)


class _Rollout:
    def __init__(self, plan: Plan, shard: Shard) -> None:
        self.plan, self.shard = plan, shard
        self.rng = np.random.default_rng([plan.seed, shard.number, plan.iteration + 1])
        self.device = next(plan.actor.parameters()).device
        self.counts: Counter[str] = Counter()

    def positions(self) -> Positions:
        outsiders = self.shard.outsiders()
        parts = [
            positions_of(games, games.rows, outsiders[span]) for games, span in self.shard.spans()
        ]
        return Positions(*map(torch.cat, zip(*parts, strict=True)))

    def value(self, positions: Positions) -> Values:
        found = self.plan.critic(Positions(*(part.to(self.device) for part in positions)))
        before = found.before_roll.cpu()
        return Values(before, found.after_roll.cpu() if self.plan.settings.cancel_dice else before)

    def step(self) -> Step:
        shard = self.shard
        positions = self.positions()
        to_act = [games.to_act(games.rows) for games in shard.tables]
        seen = [
            games.observe(games.rows, seats)
            for games, seats in zip(shard.tables, to_act, strict=True)
        ]
        observations, masks = map(np.concatenate, zip(*seen, strict=True))
        seats = np.concatenate(to_act)
        players = np.where(seats == shard.seat, LEARNER, shard.opponent)

        actions = np.empty_like(seats)
        mine = np.flatnonzero(players == LEARNER)
        decisions, actions[mine], log_odds = self._sample(
            self.plan.actor, observations[mine], masks[mine]
        )
        if self.plan.teacher is not None:
            actions[mine] = self._ask(self.plan.teacher, observations[mine], masks[mine])
        for player in np.unique(players[players != LEARNER]).tolist():
            rows = np.flatnonzero(players == player)
            actions[rows] = self._oppose(player, observations[rows], masks[rows])
        self.counts["decisions"] += len(mine)

        rewards, ended = np.zeros((len(seats), SEATS), np.float32), np.zeros(len(seats), np.bool_)
        final = torch.zeros(len(seats), SEATS)
        for table, (games, span) in enumerate(shard.spans()):
            ended[span] = self._play(games, actions[span], seats[span], rewards[span])
            if ended[span].any():
                self._restart(table, games, span, np.flatnonzero(ended[span]), final)
        tensors = map(torch.from_numpy, (mine, seats[mine], actions[mine], rewards, ended))
        return Step(positions, self.value(positions), decisions, log_odds, final, *tensors)

    def _sample(
        self, network: Scorer, seen: Bytes, masks: Bytes
    ) -> tuple[Decisions, Integers, Tensor]:
        decisions = network.read(torch.from_numpy(seen), torch.from_numpy(masks), self.device)
        actions, log_odds = sample(decisions, network.score(decisions), self.rng)
        return decisions, actions.cpu().numpy(), log_odds

    def _ask(self, policy: Policy, seen: Bytes, masks: Bytes) -> Integers:
        return policy.act_batch(seen, masks, self.rng.bit_generator.random_raw(len(seen)))

    def _oppose(self, player: int, seen: Bytes, masks: Bytes) -> Integers:
        if player <= FIRST_OUTSIDER:
            return self._ask(self.plan.outsiders[FIRST_OUTSIDER - player], seen, masks)
        with reduced_precision(self.device, wanted=False):  # too few rows to gain by it
            return self._sample(self.plan.past_selves[player], seen, masks)[1]

    def _play(
        self, games: Games, actions: Integers, seats: Integers, rewards: NDArray[np.float32]
    ) -> NDArray[np.bool_]:
        legal, _ = games.checked(games.rows, actions)
        rewards[:, : games.options.players] = games.play(games.rows, legal)
        rewards[games.rows, seats] += self.plan.lay_reward * games.records["just_laid"]
        return games.over(games.rows)

    def _restart(
        self, table: int, games: Games, span: slice, rows: Integers, final: Tensor
    ) -> None:
        shard, winners = self.shard, games.winners(rows)
        if len(cut_short := rows[winners == NOBODY]):
            last = positions_of(games, cut_short, shard.outsiders()[span][cut_short])
            final[span.start + cut_short] = self.value(last).before_roll
        for game, winner, turns in zip(span.start + rows, winners, games.turns(rows), strict=True):
            opponent = shard.opponent[game]
            kind = "self" if opponent == LEARNER else "past" if opponent > LEARNER else "outsider"
            self.counts[f"{table}/{kind}/games"] += 1
            self.counts[f"{table}/{kind}/wins"] += int(winner == shard.seat[game])
            self.counts[f"{table}/{kind}/truncated"] += int(winner == NOBODY)
            self.counts[f"{table}/{kind}/turns"] += int(turns)
        games.deal(rows)
        players = games.options.players
        shard.match(span.start + rows, players, self.plan.settings, self.plan.featured, self.rng)
