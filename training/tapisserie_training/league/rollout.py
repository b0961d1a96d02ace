"""Playing a shard's games for some steps. A pure function of its arguments, so Ray may retry it."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.state import NOBODY
from tapisserie_training.architectures.architecture import Architecture
from tapisserie_training.architectures.decisions import Decisions, join
from tapisserie_training.architectures.interface import Interface, device_of
from tapisserie_training.architectures.precision import reduced_precision
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.experience import Experience, experience_of
from tapisserie_training.league.grounds import Ground, Players
from tapisserie_training.league.sampling import sample
from tapisserie_training.league.shard import FIRST_FIXED, LEARNER, Group, Shard
from tapisserie_training.league.trace import Trace
from tapisserie_training.league.valuation import Valuation

_FORCED = 0  # in place of a player, where there is no choice; no snapshot is of iteration 0

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class RolloutPlan:
    """What all shards share in one iteration."""

    settings: LeagueSettings
    seed: int
    iteration: int
    critic_trust: float
    architecture: Architecture
    actor: nn.Module
    interface: Interface
    valuation: Valuation
    snapshots: dict[int, nn.Module]
    featured: int | None  # the snapshot that new games may meet
    players: dict[Ground, Players]
    cloning: bool  # the teacher plays the learner's seats


class RolloutResult(NamedTuple):
    shard: Shard
    experience: Experience
    counts: Counter[str]


def collect(plan: RolloutPlan, shard: Shard) -> RolloutResult:
    rollout, settings = _Rollout(plan, shard), plan.settings
    is_reduced = settings.bfloat16 and plan.valuation.critic.bears_bfloat16
    with torch.no_grad(), reduced_precision(rollout.device, is_reduced):
        for step in range(settings.steps):
            rollout.play(step)
        rollout.trace.note_positions(settings.steps, rollout.fixed_seats())
        given = rollout.trace, plan.valuation, shard
        experience = experience_of(*given, plan.cloning, plan.critic_trust, rollout.rng)
    return RolloutResult(shard, experience, rollout.counts)


class _Rollout:
    def __init__(self, plan: RolloutPlan, shard: Shard) -> None:
        self.plan, self.shard = plan, shard
        self.rng = np.random.default_rng([plan.seed, shard.number, plan.iteration + 1])
        critic, self.device = plan.valuation.critic, device_of(plan.actor)
        self.draws = 1 + plan.settings.lookahead
        memory = plan.interface.memory
        self.trace = Trace(shard, plan.settings.steps, memory, self.draws, critic.outlooks)
        self.counts: Counter[str] = Counter()
        self.networks = {LEARNER: plan.actor, **plan.snapshots}

    def fixed_seats(self) -> Flags:
        """As the critic is told of them."""
        return self.shard.fixed_seats() & self.plan.settings.critic_sees_fixed

    def play(self, step: int) -> None:
        """One decision in every game."""
        shard, trace = self.shard, self.trace
        trace.note_positions(step, self.fixed_seats())
        movers = np.concatenate(
            [group.batch.to_act for group in shard.groups], out=trace.movers[step]
        )
        players = np.where(movers == shard.seat, LEARNER, shard.opponent)
        trace.is_self_play[step] = shard.opponent == LEARNER
        self.counts["decisions"] += int(np.count_nonzero(players == LEARNER))
        for seen in trace.seen.values():
            seen.note(step)
            trace.actions[step, seen.games, 0] = seen.masks[step].argmax(axis=1)
            players[seen.games[seen.masks[step].sum(axis=1, dtype=np.int16) == 1]] = _FORCED
        trace.is_choice[step] = players == LEARNER

        for player in np.unique(players[players != _FORCED]).tolist():
            if player <= FIRST_FIXED or (player == LEARNER and self.plan.cloning):
                self._ask(step, player, players == player)
            else:
                self._sample(step, player, players == player)
        for group in shard.groups:
            self._move(step, group)

    def _read(self, step: int, chosen: Flags) -> tuple[Integers, Decisions]:
        """Those games, in a new order, and their decisions on all grounds at once."""
        by_ground, parts = [], []
        for ground, seen in self.trace.seen.items():
            if len(rows := np.flatnonzero(chosen[seen.games])):
                arrays = seen.observations[step, rows], seen.masks[step, rows]
                parts.append(self.plan.interface.read(self.plan.players[ground].view, *arrays))
                by_ground.append(seen.games[rows])
        return np.concatenate(by_ground), join(parts).to(self.device)

    def _sample(self, step: int, player: int, chosen: Flags) -> None:
        """The moves of the learner or of a snapshot."""
        games, decisions = self._read(step, chosen)
        # A snapshot has too few rows to gain by bfloat16.
        is_reduced = self.plan.settings.bfloat16 and self.plan.architecture.bears_bfloat16
        with reduced_precision(self.device, is_reduced and player == LEARNER):
            scores = decisions.scores(self.networks[player])
        drawn = sample(decisions, scores, self.rng, self.draws)
        self.trace.actions[step, games], self.trace.log_probs[step, games] = drawn

    def _ask(self, step: int, player: int, chosen: Flags) -> None:
        """The moves of a fixed opponent, or those of the teacher in the learner's place."""
        for ground, seen in self.trace.seen.items():
            here, rows = self.plan.players[ground], np.flatnonzero(chosen[seen.games])
            policy = (
                here.teacher if player == LEARNER else here.fixed_opponents[FIRST_FIXED - player]
            )
            assert policy is not None
            observations = seen.observations[step]
            if policy.memory not in (None, seen.memory):
                observations = seen.of_the_other_kind()
            keys = self.rng.bit_generator.random_raw(len(rows))
            actions = policy.act_batch(observations[rows], seen.masks[step, rows], keys)
            self.trace.actions[step, seen.games[rows], 0] = actions

    def _move(self, step: int, group: Group) -> None:
        trace, valuation, games = self.trace, self.plan.valuation, group.batch.raw_games()
        legal, _ = games.checked(games.rows, trace.actions[step, group.span, 0])
        seats = np.s_[group.span, : games.options.players]
        if np.count_nonzero(paid := games.play(games.rows, legal)):
            trace.rewards[step][seats] = valuation.rewards(paid)
        trace.ended[step, group.span] = ended = games.over(games.rows)
        if np.count_nonzero(ended):
            if (truncated := ended & (games.winners(games.rows) == NOBODY)).any():
                values, _ = valuation.values(games, self.fixed_seats()[seats])
                trace.final_values[step][seats] = values * truncated[:, None, None]
            self._restart(group, np.flatnonzero(ended))

    def _restart(self, group: Group, rows: Integers) -> None:
        shard, batch, games = self.shard, group.batch, group.span.start + rows
        for game, winner, turns in zip(games, batch.winners[rows], batch.turns[rows], strict=True):
            opponent = shard.opponent[game]
            kind = "self" if opponent == LEARNER else "past" if opponent > LEARNER else "outsider"
            self.counts[f"{group.table}/{kind}/games"] += 1
            self.counts[f"{group.table}/{kind}/wins"] += int(winner == shard.seat[game])
            self.counts[f"{group.table}/{kind}/truncated"] += int(winner == NOBODY)
            self.counts[f"{group.table}/{kind}/turns"] += int(turns)
        group.deal(rows, self.rng)
        shard.match(games, batch.options.players, self.plan.settings, self.plan.featured, self.rng)
