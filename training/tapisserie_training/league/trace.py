"""What a shard's games went through in one iteration. Arrays go by step, then by game."""

import numpy as np
import torch
from numpy.typing import NDArray

from tapisserie_env.board import Board
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.layout import observation_layout
from tapisserie_training.league.shard import Group, Shard
from tapisserie_training.network.critic import blank_positions, write_positions


class Seen:
    """The observations and masks of the games on one board, whose masks have one width."""

    def __init__(self, groups: list[Group], steps: int, memory: bool) -> None:
        self.groups, self.memory = groups, memory
        self.games = np.concatenate([np.arange(g.span.start, g.span.stop) for g in groups])
        rows = steps, len(self.games)
        self.observations = np.empty((*rows, observation_layout(memory).itemsize), np.int8)
        self.masks = np.empty((*rows, groups[0].batch.actions.size), np.int8)

    def note(self, step: int) -> None:
        observations, masks = self.now(self.memory)
        np.concatenate(observations, out=self.observations[step])
        np.concatenate(masks, out=self.masks[step])

    def now(self, memory: bool) -> list[list[NDArray[np.int8]]]:
        """The observations of each group, and then the masks."""
        seen = [group.batch.observe(memory=memory) for group in self.groups]
        return [[each[key] for each in seen] for key in ("observation", "action_mask")]


class Trace:
    def __init__(self, shard: Shard, steps: int, memory: bool) -> None:
        self._shard, by_board = shard, dict[Board, list[Group]]()
        for group in shard.groups:
            by_board.setdefault(group.batch.options.board, []).append(group)
        self.seen = {board: Seen(groups, steps, memory) for board, groups in by_board.items()}
        # By group, with the seats in use alone, and a last step for where the games were left.
        self.positions = [
            blank_positions(steps + 1, len(group.batch), seats=group.batch.options.players)
            for group in shard.groups
        ]
        rows = steps, len(shard.seat)
        self.movers, self.actions = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        self.is_choice = np.zeros(rows, np.bool_)  # the learner's, among several actions
        self.log_probs = np.zeros(rows, np.float32)  # of those
        self.ended = np.zeros(rows, np.bool_)
        self.rewards = np.zeros((*rows, SEATS), np.float32)
        self.final_values = torch.zeros(*rows, SEATS)  # of a game that this step truncated

    def note_positions(self, step: int) -> None:
        fixed = self._shard.fixed_seats()
        for group, (seats, luck) in zip(self._shard.groups, self.positions, strict=True):
            its_fixed = fixed[group.span, : group.batch.options.players]
            write_positions(group.batch, its_fixed, seats.numpy()[step], luck.numpy()[step])
