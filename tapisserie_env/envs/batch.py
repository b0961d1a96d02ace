"""Many games stepped by one compiled call."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from tapisserie_env import layout
from tapisserie_env.core import positions
from tapisserie_env.core.games import Games, action_array
from tapisserie_env.envs.buffer_pool import BufferPool
from tapisserie_env.envs.lock import GameLock
from tapisserie_env.envs.thread_pool import ThreadPool
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.batch import ENDED, REFUSED, Job
from tapisserie_env.options import Settings, split_keywords
from tapisserie_env.utils.arguments import seed_number, whole_number
from tapisserie_env.utils.errors import InputError

MAX_GAMES = 10_000_000
MAX_THREADS = 256
_NO_SAMPLES = np.empty(0, np.int64)


class _Endings(NamedTuple):
    """Copies of the games that ended in a step."""

    numbers: list[int]
    games: Games
    settings: Settings


@dataclass(eq=False, slots=True)
class TimeStep:
    """A row per game. Where a game ended, rewards and flags are its own; the rest is the next's."""

    observation: NDArray[Any]
    action_mask: Bytes
    to_act: Integers
    rewards: NDArray[np.float64]  # games x players
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    illegal: NDArray[np.bool_]  # where illegal_action="random" replaced the action
    _endings: _Endings | None = field(default=None, repr=False)

    def final_observation(self, game: int, seat: int) -> dict[str, NDArray[Any]]:
        """What `seat` last saw of the game that ended in this step."""
        endings, row = self._ending(game)
        seat = whole_number(seat, "seat", 0, endings.games.options.players - 1)
        return endings.games.observe_one(row, seat, endings.settings.memory, endings.settings.dtype)

    def final_state(self, game: int) -> NDArray[Any]:
        """The last `state` of the game that ended in this step."""
        endings, row = self._ending(game)
        state: Bytes = endings.games.state(endings.games.rows[row : row + 1])[0]
        return state.astype(endings.settings.dtype, copy=False)

    def _ending(self, game: int) -> tuple[_Endings, int]:
        game = whole_number(game, "game", 0, len(self.to_act) - 1)
        if self._endings is None or game not in self._endings.numbers:
            raise InputError(f"game {game} did not end in this step")
        return self._endings, self._endings.numbers.index(game)


class BatchEnv:
    """`size` games under the keywords of `tapisserie_v0.env`. Each restarts as soon as it ends."""

    def __init__(self, size: int, *, threads: int = 1, **options: Any) -> None:
        self.size = whole_number(size, "the number of games", 1, MAX_GAMES)
        self.threads = whole_number(threads, "threads", 1, MAX_THREADS)
        self.options, self._settings = split_keywords(options)
        self._games = Games(self.size, self.options, self._settings.reward)
        self.actions = self._games.actions
        self.observation_space = layout.observation_space(self._settings, self.actions.size)
        self.action_space = spaces.Discrete(self.actions.size)

        self._threads = ThreadPool(min(self.threads, self.size))
        self._lock = GameLock()
        self._dealt = False
        # A caller who samples is likely to do so again, and `step` can do it for less.
        self._has_sampled = False
        self._samples = _NO_SAMPLES
        rows = layout.observation_layout(self._settings.memory).itemsize, self.actions.size
        self._buffers = [BufferPool((self.size, width)) for width in rows]
        self._forms = [
            ((self.size, rows[0]), np.dtype(self._settings.dtype)),
            ((self.size, rows[1]), np.dtype(np.int8)),
            ((self.size,), np.dtype(np.int64)),
            ((self.size, self.options.players), np.dtype(np.float64)),
            ((self.size,), np.dtype(np.bool_)),
            ((self.size,), np.dtype(np.bool_)),
        ]

    def __len__(self) -> int:
        return self.size

    def reset(self, seed: int | None = None) -> TimeStep:
        """Deal every game. Game i starts as the AEC environment does with `seed + i`."""
        with self._lock:
            games = self._games
            if seed is not None or not self._dealt:
                games.seed(None if seed is None else seed_number(seed))
            self._dealt, self._samples = True, _NO_SAMPLES
            arrays: list[Any] = [np.zeros(*form) for form in [*self._forms, (self.size, np.bool_)]]
            step = TimeStep(*arrays)
            self._deal(games.rows, step)
            return step

    def step(self, actions: ArrayLike, out: TimeStep | None = None) -> TimeStep:
        """Play one action in each game. `out`, an earlier result, is overwritten and returned.

        One illegal action raises InputError and leaves every game as it was.
        """
        with self._lock:
            return self._step(action_array(actions, self.size), out)

    def sample_actions(self) -> Integers:
        """A uniformly random legal action for each game, fixed by that game's seed and history."""
        with self._lock:
            self._has_sampled = True
            if len(self._samples):
                return self._samples.copy()
            return self._started().sample(self._games.rows)

    def state(self) -> NDArray[Any]:
        """Every game with its cards face up, for a privileged critic."""
        with self._lock:
            return self._started().state(self._games.rows).astype(self._settings.dtype, copy=False)

    def snapshot(self, game: int) -> dict[str, Any]:
        """One game's position, as the AEC environment's `restore` takes it."""
        with self._lock:
            return positions.snapshot(self._started(), whole_number(game, "game", 0, self.size - 1))

    def _step(self, actions: Integers, out: TimeStep | None) -> TimeStep:
        games, settings = self._started(), self._settings
        observations, *arrays = self._fresh_arrays() if out is None else self._arrays_of(out)
        arrays.append(np.empty(self.size, np.bool_))
        arrays.append(np.empty(self.size, np.int64) if self._has_sampled else _NO_SAMPLES)
        written = observations if settings.dtype == "int8" else self._buffers[0].take()
        forgiving = settings.illegal_action == "random"
        job = Job(
            games.rules_array, games.data, actions, settings.memory, forgiving, written, *arrays
        )
        counters = self._threads.step(job)
        if counters[REFUSED]:
            first = int(job.illegal.argmax())
            raise games.refusal(first, int(actions[first]))
        if written is not observations:
            observations[:] = written

        self._samples, self._has_sampled = job.samples, False
        step = out or TimeStep(observations, *arrays[:-1])
        step.illegal, step._endings = job.illegal, None
        if counters[ENDED]:
            rows = (step.terminated | step.truncated).nonzero()[0]
            step._endings = _Endings(rows.tolist(), games.select(rows), settings)
            self._deal(rows, step)
        return step

    def _started(self) -> Games:
        if not self._dealt:
            raise RuntimeError("no game is in progress: call reset() first")
        return self._games

    def _deal(self, rows: Integers, step: TimeStep) -> None:
        games = self._games
        games.deal(rows)
        step.to_act[rows] = seats = games.to_act(rows)
        step.observation[rows], step.action_mask[rows] = games.observe(
            rows, seats, self._settings.memory
        )
        if len(self._samples):
            self._samples[rows] = games.sample(rows)

    def _fresh_arrays(self) -> list[Any]:
        is_bytes = self._settings.dtype == "int8"
        observations = self._buffers[0].take() if is_bytes else np.empty(*self._forms[0])
        small = (np.empty(*form) for form in self._forms[2:])
        return [observations, self._buffers[1].take(), *small]

    def _arrays_of(self, out: TimeStep) -> list[Any]:
        """The kernel writes without looking, so the arrays must be exactly right."""
        if isinstance(out, TimeStep):
            arrays: list[Any] = [out.observation, out.action_mask, out.to_act, out.rewards]
            arrays += out.terminated, out.truncated
            if all(
                isinstance(array, np.ndarray)
                and (array.shape, array.dtype) == form
                and array.flags.carray
                for array, form in zip(arrays, self._forms, strict=True)
            ):
                return arrays
        raise InputError("out must be an earlier result of this batch, with writable arrays")
