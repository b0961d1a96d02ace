"""Playing a shard's games for some steps. A pure function of its arguments, so Ray may retry it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tapisserie_env.board import Board
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.state import NOBODY, SEATS
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.batches import Step, TrainingBatch, make_batches
from tapisserie_training.league.groups import AtBoard
from tapisserie_training.league.shard import FIRST_FIXED, LEARNER, Group, Shard
from tapisserie_training.network.actor import in_its_precision
from tapisserie_training.network.critic import Critic, Positions, Values, positions_of
from tapisserie_training.network.decisions import Decisions, join, sample
from tapisserie_training.network.interface import Interface, device_of
from tapisserie_training.network.precision import reduced_precision

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class RolloutPlan:
    """What all shards share in one iteration."""

    settings: LeagueSettings
    seed: int
    iteration: int
    lay_reward: float
    actor: nn.Module
    interface: Interface
    critic: Critic
    snapshots: dict[int, nn.Module]
    featured: int | None  # the snapshot that new games may meet
    boards: dict[Board, AtBoard]
    cloning: bool  # `expert` plays the learner's seats


class RolloutResult(NamedTuple):
    shard: Shard
    batches: list[TrainingBatch]
    counts: Counter[str]


def collect(plan: RolloutPlan, shard: Shard) -> RolloutResult:
    rollout = _Rollout(plan, shard)
    with torch.no_grad(), reduced_precision(rollout.device, plan.settings.bfloat16):
        steps = [rollout.step() for _ in range(plan.settings.steps)]
        last = rollout.value(rollout.positions())
    tables, values = shard.table_spans(), last.before_roll
    batches = make_batches(steps, values, tables, plan.settings, plan.cloning, rollout.rng)
    return RolloutResult(shard, batches, rollout.counts)


class _Rollout:
    def __init__(self, plan: RolloutPlan, shard: Shard) -> None:
        self.plan, self.shard = plan, shard
        self.rng = np.random.default_rng([plan.seed, shard.number, plan.iteration + 1])
        self.device = device_of(plan.critic)
        self.groups_at = defaultdict(list)
        for group in shard.groups:
            self.groups_at[group.batch.options.board].append(group)
        self.counts: Counter[str] = Counter()

    def positions(self) -> Positions:
        fixed = self.shard.fixed_seats()
        parts = [positions_of(group.batch, None, fixed[group.span]) for group in self.shard.groups]
        return Positions(*map(torch.cat, zip(*parts, strict=True)))

    def value(self, positions: Positions) -> Values:
        found = self.plan.critic(Positions(*(part.to(self.device) for part in positions)))
        before = found.before_roll.cpu()
        return Values(before, found.after_roll.cpu() if self.plan.settings.cancel_dice else before)

    def step(self) -> Step:
        shard, positions = self.shard, self.positions()
        seats = np.concatenate([group.batch.to_act for group in shard.groups])
        players = np.where(seats == shard.seat, LEARNER, shard.opponent)

        actions = np.empty_like(seats)
        mine, decisions, log_probs = self._sample(self.plan.actor, players == LEARNER, actions)
        if self.plan.cloning:
            self._ask(None, players == LEARNER, actions)
        for player in np.unique(players[players != LEARNER]).tolist():
            if player <= FIRST_FIXED:
                self._ask(FIRST_FIXED - player, players == player, actions)
            else:
                with reduced_precision(self.device, wanted=False):  # too few rows to gain by it
                    self._sample(self.plan.snapshots[player], players == player, actions)
        self.counts["decisions"] += len(mine)

        rewards, ended = np.zeros((len(seats), SEATS), np.float32), np.zeros(len(seats), np.bool_)
        final = torch.zeros(len(seats), SEATS)
        for group in shard.groups:
            ended[group.span] = self._play(group, actions[group.span], rewards[group.span])
            if ended[group.span].any():
                self._restart(group, np.flatnonzero(ended[group.span]), final)
        tensors = map(torch.from_numpy, (mine, seats[mine], actions[mine], rewards, ended))
        return Step(positions, self.value(positions), decisions, log_probs, final, *tensors)

    def _observe(self, board: Board, chosen: Flags, memory: bool) -> tuple[Integers, Bytes, Bytes]:
        """The chosen games that are on this board, and what their seats to act see."""
        parts = []
        for group in self.groups_at[board]:
            games = np.flatnonzero(chosen[group.span])
            seen = group.batch.observe(games=games, memory=memory)
            parts.append((group.span.start + games, *seen.values()))
        games, observations, masks = map(np.concatenate, zip(*parts, strict=True))
        return games, observations, masks

    def _sample(
        self, network: nn.Module, chosen: Flags, actions: Integers
    ) -> tuple[Integers, Decisions, Tensor]:
        """Write a network's actions in the chosen games. Returns those, in its order."""
        interface, by_board, parts = self.plan.interface, [], []
        for board in self.groups_at:
            games, observations, masks = self._observe(board, chosen, interface.memory)
            by_board.append(games)
            parts.append(interface.read(self.plan.boards[board].view, observations, masks))
        games, decisions = np.concatenate(by_board), join(parts).to(self.device)
        if not len(games):
            return games, decisions, torch.zeros(0, device=self.device)
        with in_its_precision(network):
            drawn, log_probs = sample(decisions, decisions.scores(network), self.rng)
        actions[games] = drawn.cpu().numpy()
        return games, decisions, log_probs

    def _ask(self, opponent: int | None, chosen: Flags, actions: Integers) -> None:
        """Write the actions of the fixed opponent of that number, or else those of `expert`."""
        for board in self.groups_at:
            here = self.plan.boards[board]
            policy = here.expert if opponent is None else here.fixed_opponents[opponent]
            games, observations, masks = self._observe(board, chosen, policy.memory is not False)
            keys = self.rng.bit_generator.random_raw(len(games))
            actions[games] = policy.act_batch(observations, masks, keys)

    def _play(self, group: Group, actions: Integers, rewards: Floats) -> Flags:
        step = group.batch.step(actions)
        won, laid = step.rewards >= 1, step.rewards % 1 > 0  # a lay pays a fraction of a win
        rewards[:, : won.shape[1]] = won + self.plan.lay_reward * laid
        return step.terminated | step.truncated

    def _restart(self, group: Group, rows: Integers, final: Tensor) -> None:
        shard, batch, start = self.shard, group.batch, group.span.start
        winners = batch.winners[rows]
        if len(cut_short := rows[winners == NOBODY]):
            last = positions_of(batch, cut_short, shard.fixed_seats()[start + cut_short])
            final[start + cut_short] = self.value(last).before_roll
        for game, winner, turns in zip(start + rows, winners, batch.turns[rows], strict=True):
            opponent = shard.opponent[game]
            kind = "self" if opponent == LEARNER else "past" if opponent > LEARNER else "outsider"
            self.counts[f"{group.table}/{kind}/games"] += 1
            self.counts[f"{group.table}/{kind}/wins"] += int(winner == shard.seat[game])
            self.counts[f"{group.table}/{kind}/truncated"] += int(winner == NOBODY)
            self.counts[f"{group.table}/{kind}/turns"] += int(turns)
        batch.deal(rows)
        players = batch.options.players
        shard.match(start + rows, players, self.plan.settings, self.plan.featured, self.rng)
