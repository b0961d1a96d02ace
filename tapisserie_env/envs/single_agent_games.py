"""Games with one learner each, and policies in the other seats: the core of the one-agent views."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env import layout
from tapisserie_env.compact.view import present
from tapisserie_env.core.games import Games, action_array
from tapisserie_env.core.journal import Journal
from tapisserie_env.core.view import SeatView, seat_view
from tapisserie_env.envs.action_space import ActionSpace
from tapisserie_env.envs.lock import GameLock
from tapisserie_env.envs.policy_adapter import (
    NO_SCRIPT,
    Autoplay,
    Lineup,
    SeatedPolicy,
    scripts_among,
)
from tapisserie_env.envs.seeding import Chance
from tapisserie_env.envs.thread_pool import ALONE, ThreadPool, Workers
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.state import NOBODY, SEATS
from tapisserie_env.options import Options, Settings
from tapisserie_env.utils.arguments import whole_number
from tapisserie_env.utils.errors import InputError

MAX_GAMES = 1_000_000
PASS = 0  # the one action offered in a game that ended before the learner's first turn
NOT_REPLACED = -1

Flags = NDArray[np.bool_]
Observation = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of a learner's action in each game that was stepped, up to its next turn."""

    rewards: NDArray[np.float64]
    terminated: Flags
    truncated: Flags


class SingleAgentGames:
    """`size` games, each waiting for its learner or over. A game depends on its own seed alone."""

    def __init__(
        self,
        size: int,
        opponents: Any,
        seat: int | None,
        options: Options,
        settings: Settings,
        max_episode_steps: int | None = None,
        threads: int = 1,
        keeps_history: bool = False,
    ) -> None:
        size = whole_number(size, "the number of games", 1, MAX_GAMES)
        self.options, self._settings = options, settings
        self._opponents = opponents
        self.max_episode_steps = (
            None
            if max_episode_steps in (None, -1)  # -1 is how Gymnasium switches a limit off
            else whole_number(max_episode_steps, "max_episode_steps", 1, None)
        )
        players, dtype = self.options.players, self._settings.dtype
        self._seat = None if seat is None else whole_number(seat, "seat", 0, players - 1)
        self._lineup = Lineup(opponents, self.options, self._settings)
        self._seated = [SeatedPolicy(opponent, size) for opponent in self._lineup.opponents]
        self._games = Games(size, self.options, self._settings.reward)
        keeps_history |= any(opponent.is_agent for opponent in self._lineup.opponents)
        self.journal = Journal(self._games) if keeps_history else None
        self._lock, self._workers = GameLock(), Workers(threads)
        self.rows, self.actions = self._games.rows, self._games.actions
        self.labels = self._games.labels
        # Trainers normalise every key of an observation, so the mask has the same type.
        self.observation_space = layout.observation_space(options, settings, dtype)
        self.action_space = ActionSpace(self.actions.size)

        self.chances: defaultdict[int, Chance] = defaultdict(Chance)  # by game
        self.seats = np.zeros(size, np.int64)  # the learners'
        self.returns, self.lengths = np.zeros(size), np.zeros(size, np.int64)  # so far in each game
        self.total_steps = np.zeros(size, np.int64)
        self.in_play = np.zeros(size, np.bool_)  # dealt, and its end not yet reported
        self._dealt = np.zeros(size, np.bool_)
        self._sitting = np.zeros((size, players), np.int64)  # each seat's opponent, or NOBODY
        self._keys = np.zeros(size, np.uint64)  # for the opponents' next decisions
        self._owed = np.zeros((size, players))  # what each seat has earned since the learner acted
        self._replaced = np.zeros((size, 2), np.int64)  # the last action given, and its substitute

    def keywords(self) -> dict[str, Any]:
        """What `gymnasium.make` takes to play one of these games."""
        seats = {"opponents": self._opponents, "seat": self._seat}
        return seats | self.options.to_json() | self._settings.to_json()

    def reset(self, rows: Integers, seeds: Sequence[int | None] | None = None) -> None:
        """Deal these games, and play up to the learners' turns. With no seed a stream goes on."""
        given = [None] * len(rows) if seeds is None else seeds
        checked = [None if seed is None else whole_number(seed, "seed", 0, None) for seed in given]
        with self._lock:
            self.in_play[rows] = False
            for row, seed in zip(rows.tolist(), checked, strict=True):
                self._take_seats(row, seed)
            self._owed[rows] = self.returns[rows] = self.lengths[rows] = 0
            self._replaced[rows] = NOT_REPLACED
            (self.journal or self._games).deal(rows)
            for opponent in self._seated:
                opponent.begin(rows)
            self._play_opponents(rows)
            self._dealt[rows] = self.in_play[rows] = True

    def step(self, rows: Integers, actions: ArrayLike) -> Outcome:
        """Play these learners' actions and the replies. One illegal action changes no game."""
        with self._lock:
            if np.count_nonzero(self.in_play[rows]) < len(rows):
                raise _no_game()
            going = ~self._games.over(rows)
            given, moving = action_array(actions, len(rows))[going], rows[going]
            legal, replaced = self._checked(moving, given)
            if self._settings.illegal_action == "random":
                self._replaced[moving] = np.where(replaced, [given, legal], NOT_REPLACED).T
            # If an opponent fails, its seat must not fall to the learner.
            self.in_play[rows] = False
            self._play(moving, legal)
            self._play_opponents(moving)
            return self._outcome(rows)

    def infos(self, rows: Integers) -> dict[str, NDArray[Any]]:
        """A column for each key. The keys never vary, since recorders store them as a table."""
        seats = self.seats[rows]
        winners = np.where(self.in_play[rows], NOBODY, self._games.winners(rows))
        columns = {"seat": seats, "winner": winners, "is_success": winners == seats}
        if self._settings.illegal_action == "random":
            columns["illegal_action"], columns["played_action"] = self._replaced[rows].T
        return columns

    def info_rows(self, rows: Integers, *extra: str) -> list[dict[str, Any]]:
        """The same as a dict for each game, in which the `extra` keys are False."""
        columns = self.infos(rows)
        seats, winners, _ = map(columns.pop, ("seat", "winner", "is_success"))
        # To copy a dict takes half as long as to build one.
        usual = _usual_infos(*extra).take(seats * (SEATS + 1) + winners - NOBODY)
        infos: list[dict[str, Any]] = list(map(dict.copy, usual.tolist()))
        for key, column in columns.items():
            for info, value in zip(infos, column.tolist(), strict=True):
                info[key] = value
        return infos

    def stand_in(self, policy: SeatedPolicy, keys: NDArray[np.uint64]) -> Integers:
        """What a policy would do in each learner's seat."""
        actions = np.full(len(self.rows), PASS, np.int64)
        rows = self.rows[~self._games.over(self.rows)]
        if len(rows):
            actions[rows] = policy.choose(self._games, rows, keys[rows], self.journal)
        return actions

    def observe(self, rows: Integers) -> Observation:
        """What the learners of these games see, in fresh arrays."""
        observations, masks = self._observe(rows)
        return {
            "observation": present(observations, self.options, self._settings),
            "action_mask": masks.astype(self._settings.dtype, copy=False),
        }

    def observe_each(self, rows: Integers) -> list[Observation]:
        observations, masks = self.observe(rows).values()
        pairs = zip(observations, masks, strict=True)
        return [{"observation": seen, "action_mask": mask} for seen, mask in pairs]

    def observe_one(self, row: int) -> Observation:
        return self.observe_each(self.rows[row : row + 1])[0]

    def masks(self, rows: Integers) -> Flags:
        return self._observe(rows)[1].view(np.bool_)

    def opponents_replaced(self, row: int) -> int:
        """How many of their moves in this game were illegal, and gave way to a random one."""
        return sum(int(opponent.replaced[row].sum()) for opponent in self._seated)

    def is_dealt(self, row: int) -> bool:
        return bool(self._dealt[row])

    def view(self, row: int) -> SeatView:
        self._require_deal(self.rows[row : row + 1])
        return seat_view(self._games, row, int(self.seats[row]))

    def _observe(self, rows: Integers) -> tuple[Bytes, Bytes]:
        self._require_deal(rows)
        observations, masks = self._games.observe(rows, self.seats[rows], self._settings.memory)
        # Dealing again would drop a game, and an empty mask would break a trainer's sampling.
        if np.count_nonzero(over := self._games.over(rows)):
            masks[:, PASS] |= self.in_play[rows] & over
        return observations, masks

    def _require_deal(self, rows: Integers) -> None:
        if np.count_nonzero(self._dealt[rows]) < len(rows):
            raise _no_game()

    def _take_seats(self, row: int, seed: int | None) -> None:
        chance, dice_seed = self.chances[row].begin_game(seed)
        if dice_seed is not None:
            self._games.seed(dice_seed, self.rows[row : row + 1])
        seat = int(chance.integers(self.options.players)) if self._seat is None else self._seat
        self.seats[row] = seat
        from_learner = [NOBODY, *self._lineup.draw(chance)]
        self._sitting[row] = from_learner[-seat:] + from_learner[:-seat]
        self._keys[row] = chance.bit_generator.random_raw()
        self.chances[row].leave(chance)

    def _checked(self, rows: Integers, actions: Integers) -> tuple[Integers, Flags]:
        try:
            return self._games.checked(rows, actions, self._settings.illegal_action)
        except InputError as error:
            raise InputError(
                f'{error}, or give illegal_action="random" for a tool that ignores masks, '
                "such as check_env"
            ) from None

    def _play(self, rows: Integers, actions: Integers) -> None:
        rewards = (self.journal or self._games).play(rows, actions)
        if np.count_nonzero(rewards):
            self._owed[rows] += rewards

    def _play_opponents(self, rows: Integers) -> None:
        autoplay, numbers = scripts_among(self._lineup.opponents)
        if self.journal:  # which must see every move
            autoplay, numbers = None, np.full_like(numbers, NO_SCRIPT)
        play = partial(self._play_rounds, autoplay, numbers)
        if NO_SCRIPT in numbers.tolist()[:-1]:
            self._workers.share(partial(play, ALONE), rows)
        else:
            play(self._workers.for_compiled_work, rows)

    def _play_rounds(
        self, autoplay: Autoplay | None, numbers: Bytes, pool: ThreadPool, rows: Integers
    ) -> None:
        """In a round the scripts play on, and then each other opponent moves where it is to act."""
        games, opponents, scripts = self._games, self._seated, numbers.take(self._sitting)
        while True:
            if autoplay:
                autoplay(games, rows, scripts, self._keys, self._owed, pool)
            movers = self._sitting[rows, games.to_act(rows)]
            waiting = (movers != NOBODY) & ~games.over(rows)
            rows, movers = rows[waiting], movers[waiting]
            if not len(rows):
                return
            for index, opponent in enumerate(opponents):
                its_rows = rows if len(opponents) == 1 else rows[movers == index]
                if len(its_rows) and numbers[index] == NO_SCRIPT:
                    keys = self._keys[its_rows]
                    self._keys[its_rows] = keys + np.uint64(1)
                    self._play(its_rows, opponent.choose(games, its_rows, keys, self.journal))

    def _outcome(self, rows: Integers) -> Outcome:
        rewards, self._owed[rows] = self._owed[rows, self.seats[rows]], 0
        self.returns[rows] += rewards
        self.lengths[rows] += 1
        self.total_steps[rows] += 1
        terminated = self._games.winners(rows) != NOBODY
        truncated = self._games.over(rows) & ~terminated
        if self.max_episode_steps is not None:
            truncated |= self.lengths[rows] >= self.max_episode_steps
        self.in_play[rows] = ~(terminated | truncated)
        return Outcome(rewards, terminated, truncated)


@cache
def _usual_infos(*extra: str) -> NDArray[np.object_]:
    """[seat, winner], from NOBODY on."""
    more, winners = dict.fromkeys(extra, False), range(NOBODY, SEATS)
    return np.array(
        [
            [{"seat": seat, "winner": won, "is_success": won == seat} | more for won in winners]
            for seat in range(SEATS)
        ]
    )


def _no_game() -> RuntimeError:
    return RuntimeError("no game is in progress: call reset() first")
