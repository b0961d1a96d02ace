"""Games with one learner each, and policies in the other seats: the core of the one-agent views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from tapisserie_env import layout
from tapisserie_env.arguments import seed_number, whole_number
from tapisserie_env.games import Games, action_array
from tapisserie_env.kernel.state import NOBODY
from tapisserie_env.kernel.structs import Bytes, Integers
from tapisserie_env.opponents import Lineup, Opponent
from tapisserie_env.options import split_keywords
from tapisserie_env.view import SeatView, seat_view

MAX_GAMES = 1_000_000
PASS = 0  # the one action offered in a game that ended before the learner's first turn

Flags = NDArray[np.bool_]
Observation = dict[str, Bytes]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of a learner's action in each game, up to its next turn."""

    rewards: NDArray[np.float64]
    terminated: Flags
    truncated: Flags
    notes: dict[int, dict[str, Any]]  # by game, where it ended or the action was replaced


class SoloGames:
    """`size` games, each waiting for its learner or over. A game depends on its own seed alone."""

    def __init__(
        self, size: int, opponents: Any, seat: int | None, keywords: Mapping[str, Any]
    ) -> None:
        size = whole_number(size, "the number of games", 1, MAX_GAMES)
        self.options, self._settings = split_keywords(keywords)
        players = self.options.players
        self._seat = None if seat is None else whole_number(seat, "seat", 0, players - 1)
        self._lineup = Lineup(opponents, self.options, self._settings)
        self._games = Games(size, self.options, self._settings.reward)
        self.rows, self.actions = self._games.rows, self._games.actions
        self.observation_space = layout.observation_space(self._settings.memory, self.actions.size)
        self.action_space = spaces.Discrete(self.actions.size)

        self.seats = np.zeros(size, np.int64)  # the learners'
        self._sitting = np.zeros((size, players), np.int64)  # each seat's opponent, or NOBODY
        self._chances: dict[int, np.random.Generator] = {}  # by game, apart from its dice
        self._keys = np.zeros(size, np.uint64)  # for the opponents' next decisions
        self._owed = np.zeros(size)  # what each learner has earned since it last acted
        self._dealt = np.zeros(size, np.bool_)
        self._in_play = np.zeros(size, np.bool_)  # dealt, and its end not yet reported

    def reset(self, rows: Integers, seeds: Sequence[int | None] | None = None) -> None:
        """Deal these games, and play up to the learners' turns. With no seed a stream goes on."""
        given = [None] * len(rows) if seeds is None else seeds
        checked = [None if seed is None else seed_number(seed) for seed in given]
        self._in_play[rows] = False
        for row, seed in zip(rows.tolist(), checked, strict=True):
            if seed is not None or row not in self._chances:
                self._games.seed(seed, self.rows[row : row + 1])
                self._chances[row] = np.random.default_rng(seed)
            self._take_seats(row, self._chances[row])
        self._owed[rows] = 0
        self._games.deal(rows)
        self._play_opponents(rows)
        self._dealt[rows] = self._in_play[rows] = True

    def step(self, actions: ArrayLike) -> Outcome:
        """Play each learner's action and the replies. One illegal action changes no game."""
        if not self._in_play.all():
            raise _no_game()
        given = action_array(actions, len(self.rows))
        rows = self.rows[~self._games.over(self.rows)]
        legal, replaced = self._checked(rows, given[rows])
        notes: dict[int, dict[str, Any]] = {
            row: {"illegal_action": int(given[row]), "played_action": action}
            for row, action in zip(rows[replaced].tolist(), legal[replaced].tolist(), strict=True)
        }
        self._in_play[:] = False  # if an opponent fails, its seat must not fall to the learner
        self._play(rows, legal)
        self._play_opponents(rows)
        return self._outcome(notes)

    def stand_in(self, policy: Opponent, keys: NDArray[np.uint64]) -> Integers:
        """What a policy would do in each learner's seat."""
        actions = np.full(len(self.rows), PASS, np.int64)
        rows = self.rows[~self._games.over(self.rows)]
        if len(rows):
            actions[rows] = policy.choose(self._games, rows, keys[rows])
        return actions

    def observe(self, rows: Integers) -> Observation:
        """What the learners of these games see, in fresh arrays."""
        self._require_deal(rows)
        observations, masks = self._games.observe(rows, self.seats[rows], self._settings.memory)
        # Dealing again would drop a game, and an empty mask would break a trainer's sampling.
        masks[self._in_play[rows] & self._games.over(rows), PASS] = 1
        return {"observation": observations, "action_mask": masks}

    def observe_one(self, row: int) -> Observation:
        return {name: array[0] for name, array in self.observe(self.rows[row : row + 1]).items()}

    def masks(self) -> Flags:
        return self.observe(self.rows)["action_mask"].view(np.bool_)

    def view(self, row: int) -> SeatView:
        self._require_deal(self.rows[row : row + 1])
        return seat_view(self._games, row, int(self.seats[row]))

    def _require_deal(self, rows: Integers) -> None:
        if not self._dealt[rows].all():
            raise _no_game()

    def _take_seats(self, row: int, chance: np.random.Generator) -> None:
        seat = chance.integers(self.options.players) if self._seat is None else self._seat
        self.seats[row] = seat
        self._sitting[row] = np.roll([NOBODY, *self._lineup.draw(chance)], seat)
        self._keys[row] = chance.bit_generator.random_raw()

    def _checked(self, rows: Integers, actions: Integers) -> tuple[Integers, Flags]:
        try:
            return self._games.checked(rows, actions, self._settings.illegal_action)
        except ValueError as error:
            raise ValueError(
                f'{error}, or give illegal_action="random" for a tool that ignores masks, '
                "such as check_env"
            ) from None

    def _play(self, rows: Integers, actions: Integers) -> None:
        rewards = self._games.play(rows, actions)
        if np.count_nonzero(rewards):
            self._owed[rows] += rewards[np.arange(len(rows)), self.seats[rows]]

    def _play_opponents(self, rows: Integers) -> None:
        games, opponents = self._games, self._lineup.opponents
        while True:
            movers = self._sitting[rows, games.to_act(rows)]
            waiting = (movers != NOBODY) & ~games.over(rows)
            rows, movers = rows[waiting], movers[waiting]
            if not len(rows):
                return
            for index, opponent in enumerate(opponents):
                its_rows = rows if len(opponents) == 1 else rows[movers == index]
                if len(its_rows):
                    keys = self._keys[its_rows]
                    self._keys[its_rows] = keys + np.uint64(1)
                    self._play(its_rows, opponent.choose(games, its_rows, keys))

    def _outcome(self, notes: dict[int, dict[str, Any]]) -> Outcome:
        over, winners = self._games.over(self.rows), self._games.winners(self.rows)
        for row in self.rows[over].tolist():
            seat, winner = int(self.seats[row]), int(winners[row])
            notes.setdefault(row, {}).update(seat=seat, winner=winner, is_success=winner == seat)
        rewards, self._owed = self._owed, np.zeros(len(self.rows))
        self._in_play = ~over
        terminated = winners != NOBODY
        return Outcome(rewards, terminated, over & ~terminated, notes)


def _no_game() -> RuntimeError:
    return RuntimeError("no game is in progress: call reset() first")
