"""What a shard's games went through in one iteration. Arrays go by step, then by game."""

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.cards import CARDS
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.layout import observation_length
from tapisserie_training.league.grounds import Ground, ground_of
from tapisserie_training.league.sampling import NO_ACTION
from tapisserie_training.league.shard import Group, Shard


class Seen:
    """The observations and masks of the games on one ground, which have one width."""

    def __init__(self, groups: list[Group], steps: int, memory: bool) -> None:
        self.groups, self.memory = groups, memory
        self.games = np.concatenate([np.arange(g.span.start, g.span.stop) for g in groups])
        rows, length = (steps, len(self.games)), observation_length(groups[0].batch.options, memory)
        self.observations = np.empty((*rows, length), np.int8)
        self.masks = np.empty((*rows, groups[0].batch.actions.size), np.int8)

    def note(self, step: int) -> None:
        start = 0
        for games in (group.batch.raw_games() for group in self.groups):
            rows, start = np.s_[step, start : start + len(games)], start + len(games)
            out = self.observations[rows], self.masks[rows]
            games.observe(games.rows, games.to_act(games.rows), self.memory, out)

    def of_the_other_kind(self) -> Bytes:
        """The observations now, for an opponent that reads otherwise than the learner."""
        seen = [group.batch.observe(memory=not self.memory) for group in self.groups]
        return np.concatenate([each["observation"] for each in seen])


class History:
    """Every position of one group's games, with a last step for where they were left."""

    def __init__(self, group: Group, steps: int) -> None:
        self.group, self.size = group, len(group.batch)
        games = group.batch.raw_games()
        rows = (steps + 1) * self.size, games.data.shape[1]
        self.games = games.holding(np.empty(rows, np.int8))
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
        alike = dict[Ground, list[Group]]()
        for group in shard.groups:
            alike.setdefault(ground_of(group.batch.options), []).append(group)
        self.seen = {ground: Seen(groups, steps, memory) for ground, groups in alike.items()}
        self.histories = [History(group, steps) for group in shard.groups]
        rows = steps, len(shard.seat)
        self.movers = np.zeros(rows, np.int64)
        self.is_choice = np.zeros(rows, np.bool_)  # the learner's, among several actions
        self.actions = np.full((*rows, draws), NO_ACTION)  # the played one, then alternatives
        self.log_probs = np.zeros((*rows, draws), np.float32)  # of the learner's
        self.ended = np.zeros(rows, np.bool_)
        self.rewards = np.zeros((*rows, SEATS, outlooks), np.float32)
        self.is_self_play = np.zeros(rows, np.bool_)
        self.final_values = np.zeros_like(self.rewards)  # of a game that this step truncated

    def holders(self, steps: Integers, games: Integers) -> Bytes:
        """[decision, card]: where each truly was, counted from the mover."""
        found = np.empty((len(games), CARDS), np.int8)
        for history in self.histories:
            span = history.group.span
            if len(its := np.flatnonzero((games >= span.start) & (games < span.stop))):
                rows = steps[its] * history.size + games[its] - span.start
                found[its] = history.games.holders(rows, self.movers[steps[its], games[its]])
        return found

    def note_positions(self, step: int, fixed_seats: NDArray[np.bool_]) -> None:
        for history in self.histories:
            history.note(step, fixed_seats)
