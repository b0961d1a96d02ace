"""Games with one learner each, and policies in the other seats: the core of the one-agent views."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env import layout
from tapisserie_env.compact.view import layout_wanted, to_compact
from tapisserie_env.core.games import Games, action_array
from tapisserie_env.core.journal import Journal
from tapisserie_env.core.view import SeatView, seat_view
from tapisserie_env.envs.action_space import ActionSpace
from tapisserie_env.envs.learners import (
    LEARNER,
    NOT_REPLACED,
    PASS,
    REFUSED,
    add_rows,
    observe_learners,
    settle,
    take_actions,
)
from tapisserie_env.envs.lock import GameLock
from tapisserie_env.envs.policy_adapter import (
    NO_SCRIPT,
    NOT_NOTED,
    Autoplay,
    Lineup,
    SeatedPolicy,
    scripts_among,
)
from tapisserie_env.envs.seeding import Chance
from tapisserie_env.envs.thread_pool import ALONE, Workers
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.state import NOBODY
from tapisserie_env.options import Options, Settings
from tapisserie_env.utils.arguments import whole_number
from tapisserie_env.utils.errors import InputError

MAX_GAMES = 1_000_000
_NEW_LEARNER = np.array((0, NOBODY, NOT_REPLACED, NOT_REPLACED, 0, 0, 0, True, True), LEARNER)
_ALL_TOLD = np.dtype("V32")  # its first four fields
_NOT_WANTED = np.empty((0, 0), np.int8)

Flags = NDArray[np.bool_]
Observation = dict[str, NDArray[Any]]


class Outcome(NamedTuple):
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
        self._learners = np.zeros((size, LEARNER.itemsize), np.int8)
        self._length = layout.observation_length(options, settings.memory)
        self._layout = layout_wanted(options, settings)
        self._sitting = np.zeros((size, players), np.int64)  # each seat's opponent, or NOBODY
        self._keys = np.zeros(size, np.uint64)  # for the opponents' next decisions
        self._owed = np.zeros((size, players))  # what each seat has earned since the learner acted

    @property
    def learners(self) -> NDArray[np.void]:
        """A `Learner` for each game."""
        return np.frombuffer(self._learners, LEARNER)

    def keywords(self) -> dict[str, Any]:
        """What `gymnasium.make` takes to play one of these games."""
        seats = {"opponents": self._opponents, "seat": self._seat}
        return seats | self.options.to_json() | self._settings.to_json()

    def reset(self, rows: Integers, seeds: Sequence[int | None] | None = None) -> None:
        """Deal these games, and play up to the learners' turns. With no seed a stream goes on."""
        given = [None] * len(rows) if seeds is None else seeds
        checked = [None if seed is None else whole_number(seed, "seed", 0, None) for seed in given]
        with self._lock:
            learners = self.learners
            learners["in_play"][rows] = False
            seats = [self._take_seats(*each) for each in zip(rows.tolist(), checked, strict=True)]
            fresh = np.full(len(rows), _NEW_LEARNER)
            fresh["seat"], fresh["total_steps"] = seats, learners["total_steps"][rows]
            self._owed[rows] = 0
            (self.journal or self._games).deal(rows)
            for opponent in self._seated:
                opponent.begin(rows)
            self._play_opponents(rows)
            learners[rows] = fresh

    def step(self, rows: Integers, actions: ArrayLike) -> Outcome:
        """Play these learners' actions and the replies. One illegal action changes no game."""
        games, size = self._games, len(rows)
        given, moves = action_array(actions, size), np.empty((2, size), np.int64)
        forgiving = self._settings.illegal_action == "random"
        with self._lock:
            count = take_actions(
                games.rules_array, games.data, self._learners, rows, given, forgiving, moves
            )
            if count < 0:
                raise self._refusal(*moves[:, 0].tolist()) if count == REFUSED else _no_game()
            moving = moves[0, :count]
            self._play(moving, moves[1, :count])
            self._play_opponents(moving)
            rewards, endings = np.empty(size), np.empty((2, size), np.bool_)
            limit = min(self.max_episode_steps or 0, sys.maxsize)
            settle(games.data, self._learners, rows, self._owed, limit, rewards, endings)
        return Outcome(rewards, endings[0], endings[1])

    def infos(self, rows: Integers) -> dict[str, NDArray[Any]]:
        """A column for each key. The keys never vary, since recorders store them as a table."""
        return _info(self._settings.illegal_action, *self._told(rows).T.copy())

    def info_rows(self, rows: Integers, *extra: str) -> list[dict[str, Any]]:
        """The same as a dict for each game, in which the `extra` keys are False."""
        packed = self._told(rows).view(_ALL_TOLD).ravel().tolist()
        # To copy a dict takes a third as long as to build one.
        return list(map(dict.copy, map(_infos_for(self._settings.illegal_action, *extra), packed)))

    def _told(self, rows: Integers) -> Integers:
        """The first fields of each `Learner`, which its info tells."""
        return self._learners.take(rows, 0)[:, : _ALL_TOLD.itemsize].view(np.int64)

    def stand_in(self, policy: SeatedPolicy, keys: NDArray[np.uint64]) -> Integers:
        """What a policy would do in each learner's seat."""
        actions = np.full(len(self.rows), PASS, np.int64)
        rows = self.rows[~self._games.over(self.rows)]
        if len(rows):
            actions[rows] = policy.choose(self._games, rows, keys[rows], self.journal)
        return actions

    def observe(self, rows: Integers) -> Observation:
        """What the learners of these games see, in fresh arrays."""
        seen = np.empty((len(rows), self._length), np.int8)
        masks, dtype = self._observe(rows, seen), self._settings.dtype
        shown = to_compact(seen, self._layout) if self._layout else seen.astype(dtype, copy=False)
        return {"observation": shown, "action_mask": masks.astype(dtype, copy=False)}

    def observe_each(self, rows: Integers) -> list[Observation]:
        observations, masks = self.observe(rows).values()
        pairs = zip(observations, masks, strict=True)
        return [{"observation": seen, "action_mask": mask} for seen, mask in pairs]

    def observe_one(self, row: int) -> Observation:
        observations, masks = self.observe(self.rows[row : row + 1]).values()
        return {"observation": observations[0], "action_mask": masks[0]}

    def masks(self, rows: Integers) -> Flags:
        return self._observe(rows, _NOT_WANTED).view(np.bool_)

    def opponents_replaced(self, row: int) -> int:
        """How many of their moves in this game were illegal, and gave way to a random one."""
        return sum(int(opponent.replaced[row].sum()) for opponent in self._seated)

    def is_dealt(self, row: int) -> bool:
        return bool(self.learners[row]["is_dealt"])

    def view(self, row: int) -> SeatView:
        if not self.is_dealt(row):
            raise _no_game()
        return seat_view(self._games, row, int(self.learners[row]["seat"]))

    def _observe(self, rows: Integers, seen: Bytes) -> Bytes:
        """Fills `seen`, and returns the masks."""
        games, masks = self._games, np.empty((len(rows), self.actions.size), np.int8)
        shown = self._learners, rows, self._settings.memory, seen, masks
        if not observe_learners(games.rules_array, games.data, *shown):
            raise _no_game()
        return masks

    def _take_seats(self, row: int, seed: int | None) -> int:
        """Returns the learner's."""
        chance, dice_seed = self.chances[row].begin_game(seed)
        if dice_seed is not None:
            self._games.seed(dice_seed, self.rows[row : row + 1])
        seat = int(chance.integers(self.options.players)) if self._seat is None else self._seat
        from_learner = [NOBODY, *self._lineup.draw(chance)]
        self._sitting[row] = from_learner[-seat:] + from_learner[:-seat]
        self._keys[row] = chance.bit_generator.random_raw()
        self.chances[row].leave(chance)
        return seat

    def _refusal(self, row: int, action: int) -> InputError:
        return InputError(
            f'{self._games.refusal(row, action)}, or give illegal_action="random" for a tool '
            "that ignores masks, such as check_env"
        )

    def _play(self, rows: Integers, actions: Integers) -> None:
        add_rows((self.journal or self._games).play(rows, actions), rows, self._owed)

    def _play_opponents(self, rows: Integers) -> None:
        autoplay, numbers = scripts_among(self._lineup.opponents)
        if self.journal:  # which must see every move
            autoplay, numbers = None, np.full_like(numbers, NO_SCRIPT)
        if NO_SCRIPT in numbers.tolist()[:-1]:
            self._workers.share(partial(self._play_rounds, autoplay, numbers), rows)
        elif autoplay:
            job = self._games, rows, numbers.take(self._sitting), self._keys, self._owed, NOT_NOTED
            while not autoplay(*job, self._workers.for_compiled_work):
                pass

    def _play_rounds(self, autoplay: Autoplay | None, numbers: Bytes, rows: Integers) -> None:
        """In a round the scripts play on, and then each other opponent moves where it is to act."""
        games, opponents, scripts = self._games, self._seated, numbers.take(self._sitting)
        while True:
            if autoplay:
                autoplay(games, rows, scripts, self._keys, self._owed, NOT_NOTED, ALONE)
            movers = self._sitting[rows, games.to_act(rows)]
            waiting = (movers != NOBODY) & ~games.over(rows)
            rows, movers = rows[waiting], movers[waiting]
            if not len(rows):
                return
            for index, opponent in enumerate(opponents):
                its_rows = rows if len(opponents) == 1 else rows[movers == index]
                if len(its_rows) and numbers[index] == NO_SCRIPT:
                    for move in opponent.moves(games, its_rows, self._keys, self.journal):
                        self._play(*move)


def _info(illegal_action: str, seat: Any, winner: Any, given: Any, played: Any) -> dict[str, Any]:
    """Of one game, or as columns."""
    info = {"seat": seat, "winner": winner, "is_success": winner == seat}
    replaced = {"illegal_action": given, "played_action": played}
    return info | replaced if illegal_action == "random" else info


@cache
def _infos_for(illegal_action: str, *extra: str) -> Callable[[bytes], dict[str, Any]]:
    @lru_cache(maxsize=1024)
    def info_of(told: bytes) -> dict[str, Any]:
        numbers = np.frombuffer(told, np.int64).tolist()
        return _info(illegal_action, *numbers) | dict.fromkeys(extra, False)

    return info_of


def _no_game() -> RuntimeError:
    return RuntimeError("no game is in progress: call reset() first")
