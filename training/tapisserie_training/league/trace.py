"""What a shard's games went through in one iteration. Arrays go by step, then by game."""

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board import Board
from tapisserie_env.core.games import Games, aligned_rows
from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.state import GAME, SEATS
from tapisserie_env.layout import observation_layout
from tapisserie_training.league.sampling import NO_ACTION
from tapisserie_training.league.shard import Group, Shard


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


class History:
    """Every position of one group's games, with a last step for where they were left."""

    def __init__(self, group: Group, steps: int) -> None:
        self.group, self.size = group, len(group.batch)
        self.games = group.batch.raw_games().holding(
            aligned_rows((steps + 1) * self.size, GAME.itemsize)
        )
        self.fixed_seats = np.empty((len(self.games), group.batch.options.players), np.bool_)

    def note(self, step: int, fixed_seats: NDArray[np.bool_]) -> None:
        rows = slice(step * self.size, (step + 1) * self.size)
        self.games.data[rows] = self.group.batch.raw_games().data
        self.fixed_seats[rows] = fixed_seats[self.group.span, : self.fixed_seats.shape[1]]

    def at(self, steps: Integers, games: Integers) -> tuple[Games, NDArray[np.bool_]]:
        """A copy of some positions, and their fixed seats. Games count within the group."""
        rows = steps * self.size + games
        return self.games.holding(self.games.data[rows]), self.fixed_seats[rows]


class Trace:
    def __init__(self, shard: Shard, steps: int, memory: bool, draws: int, outlooks: int) -> None:
        by_board = dict[Board, list[Group]]()
        for group in shard.groups:
            by_board.setdefault(group.batch.options.board, []).append(group)
        self.seen = {board: Seen(groups, steps, memory) for board, groups in by_board.items()}
        self.histories = [History(group, steps) for group in shard.groups]
        rows = steps, len(shard.seat)
        self.movers = np.zeros(rows, np.int64)
        self.is_choice = np.zeros(rows, np.bool_)  # the learner's, among several actions
        self.actions = np.full((*rows, draws), NO_ACTION)  # the played one, then alternatives
        self.log_probs = np.zeros((*rows, draws), np.float32)  # of the learner's
        self.ended = np.zeros(rows, np.bool_)
        self.rewards = np.zeros((*rows, SEATS, outlooks), np.float32)
        self.final_values = np.zeros_like(self.rewards)  # of a game that this step truncated

    def note_positions(self, step: int, fixed_seats: NDArray[np.bool_]) -> None:
        for history in self.histories:
            history.note(step, fixed_seats)
