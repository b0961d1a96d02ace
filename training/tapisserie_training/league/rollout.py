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
from tapisserie_training.league.batches import Step, TrainingBatch, make_batches
from tapisserie_training.league.shard import FIRST_FIXED, LEARNER, Shard
from tapisserie_training.network import Scorer
from tapisserie_training.network.critic import Critic, Positions, Values, positions_of
from tapisserie_training.network.decisions import Decisions, sample
from tapisserie_training.network.precision import reduced_precision


@dataclass(frozen=True)
class RolloutPlan:
    """What all shards share in one iteration."""

    settings: LeagueSettings
    seed: int
    iteration: int
    lay_reward: float
    actor: Scorer
    critic: Critic
    snapshots: dict[int, Scorer]
    featured: int | None  # the snapshot that new games may meet
    fixed_opponents: list[Policy]
    demonstrator: Policy | None  # plays the learner's seats during behaviour cloning


class RolloutResult(NamedTuple):
    shard: Shard
    batches: list[TrainingBatch]
    counts: Counter[str]


def collect(plan: RolloutPlan, shard: Shard) -> RolloutResult:
    rollout = _Rollout(plan, shard)
    with torch.no_grad(), reduced_precision(rollout.device, plan.settings.bfloat16):
        steps = [rollout.step() for _ in range(plan.settings.steps)]
        last = rollout.value(rollout.positions())
    spans = [span for _, span in shard.spans()]
    cloning = plan.demonstrator is not None
    batches = make_batches(steps, last.before_roll, spans, plan.settings, cloning, rollout.rng)
    return RolloutResult(shard, batches, rollout.counts)


class _Rollout:
    def __init__(self, plan: RolloutPlan, shard: Shard) -> None:
        self.plan, self.shard = plan, shard
        self.rng = np.random.default_rng([plan.seed, shard.number, plan.iteration + 1])
        self.device = next(plan.actor.parameters()).device
        self.counts: Counter[str] = Counter()

    def positions(self) -> Positions:
        fixed = self.shard.fixed_seats()
        parts = [positions_of(games, games.rows, fixed[span]) for games, span in self.shard.spans()]
        return Positions(*map(torch.cat, zip(*parts, strict=True)))

    def value(self, positions: Positions) -> Values:
        found = self.plan.critic(Positions(*(part.to(self.device) for part in positions)))
        before = found.before_roll.cpu()
        return Values(before, found.after_roll.cpu() if self.plan.settings.cancel_dice else before)

    def step(self) -> Step:
        shard = self.shard
        positions = self.positions()
        to_act = [games.to_act(games.rows) for games in shard.groups]
        seen = [
            games.observe(games.rows, seats)
            for games, seats in zip(shard.groups, to_act, strict=True)
        ]
        observations, masks = map(np.concatenate, zip(*seen, strict=True))
        seats = np.concatenate(to_act)
        players = np.where(seats == shard.seat, LEARNER, shard.opponent)

        actions = np.empty_like(seats)
        mine = np.flatnonzero(players == LEARNER)
        decisions, actions[mine], log_probs = self._sample(
            self.plan.actor, observations[mine], masks[mine]
        )
        if self.plan.demonstrator is not None:
            actions[mine] = self._ask(self.plan.demonstrator, observations[mine], masks[mine])
        for player in np.unique(players[players != LEARNER]).tolist():
            rows = np.flatnonzero(players == player)
            actions[rows] = self._oppose(player, observations[rows], masks[rows])
        self.counts["decisions"] += len(mine)

        rewards, ended = np.zeros((len(seats), SEATS), np.float32), np.zeros(len(seats), np.bool_)
        final = torch.zeros(len(seats), SEATS)
        for group, (games, span) in enumerate(shard.spans()):
            ended[span] = self._play(games, actions[span], seats[span], rewards[span])
            if ended[span].any():
                self._restart(group, games, span, np.flatnonzero(ended[span]), final)
        tensors = map(torch.from_numpy, (mine, seats[mine], actions[mine], rewards, ended))
        return Step(positions, self.value(positions), decisions, log_probs, final, *tensors)

    def _sample(
        self, network: Scorer, seen: Bytes, masks: Bytes
    ) -> tuple[Decisions, Integers, Tensor]:
        decisions = network.read(torch.from_numpy(seen), torch.from_numpy(masks), self.device)
        actions, log_probs = sample(decisions, network.score(decisions), self.rng)
        return decisions, actions.cpu().numpy(), log_probs

    def _ask(self, policy: Policy, seen: Bytes, masks: Bytes) -> Integers:
        return policy.act_batch(seen, masks, self.rng.bit_generator.random_raw(len(seen)))

    def _oppose(self, player: int, seen: Bytes, masks: Bytes) -> Integers:
        if player <= FIRST_FIXED:
            return self._ask(self.plan.fixed_opponents[FIRST_FIXED - player], seen, masks)
        with reduced_precision(self.device, wanted=False):  # too few rows to gain by it
            return self._sample(self.plan.snapshots[player], seen, masks)[1]

    def _play(
        self, games: Games, actions: Integers, seats: Integers, rewards: NDArray[np.float32]
    ) -> NDArray[np.bool_]:
        legal, _ = games.checked(games.rows, actions)
        rewards[:, : games.options.players] = games.play(games.rows, legal)
        rewards[games.rows, seats] += self.plan.lay_reward * games.records["just_laid"]
        return games.over(games.rows)

    def _restart(
        self, group: int, games: Games, span: slice, rows: Integers, final: Tensor
    ) -> None:
        shard, winners = self.shard, games.winners(rows)
        if len(cut_short := rows[winners == NOBODY]):
            last = positions_of(games, cut_short, shard.fixed_seats()[span][cut_short])
            final[span.start + cut_short] = self.value(last).before_roll
        for game, winner, turns in zip(span.start + rows, winners, games.turns(rows), strict=True):
            opponent = shard.opponent[game]
            kind = "self" if opponent == LEARNER else "past" if opponent > LEARNER else "outsider"
            self.counts[f"{group}/{kind}/games"] += 1
            self.counts[f"{group}/{kind}/wins"] += int(winner == shard.seat[game])
            self.counts[f"{group}/{kind}/truncated"] += int(winner == NOBODY)
            self.counts[f"{group}/{kind}/turns"] += int(turns)
        games.deal(rows)
        players = games.options.players
        shard.match(span.start + rows, players, self.plan.settings, self.plan.featured, self.rng)
