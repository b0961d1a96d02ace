"""Many games stepped by one compiled call."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from tapisserie_env import layout
from tapisserie_env.compact.view import layout_wanted, present
from tapisserie_env.core import positions
from tapisserie_env.core.games import Games, action_array
from tapisserie_env.envs.buffer_pool import BufferPool
from tapisserie_env.envs.lock import GameLock
from tapisserie_env.envs.thread_pool import MAX_THREADS, ThreadPool
from tapisserie_env.envs.time_step import Endings, TimeStep
from tapisserie_env.graphs import Graph, graph_of_games
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.batch import ENDED, REFUSED, Job
from tapisserie_env.kernel.state import NOBODY
from tapisserie_env.options import split_keywords
from tapisserie_env.utils.arguments import flag, index_array, seed_number, whole_number
from tapisserie_env.utils.errors import InputError

MAX_GAMES = 10_000_000
_NO_SAMPLES = np.empty(0, np.int64)
_NOT_COMPACT = np.empty((0, 0), np.int8), np.empty((0, 0), np.float32)


class BatchEnv:
    """Many games that are stepped in one call.

    It holds `size` games, and takes the keywords of `tapisserie_v0.env`. A game restarts as soon as
    it ends, or with `autoreset=False` stays as it ended. Its attributes are `size`, `autoreset`,
    `options`, `actions`, and the `observation_space` and `action_space` of one game.

    Some methods take `games`, which is a list of game numbers or a flag for each game. Their arrays
    then have a row for each of those games.
    """

    def __init__(
        self, size: int, *, threads: int = 1, autoreset: bool = True, **options: Any
    ) -> None:
        self.size = whole_number(size, "the number of games", 1, MAX_GAMES)
        self.threads = whole_number(threads, "threads", 1, MAX_THREADS)
        self.autoreset = flag(autoreset, "autoreset")
        self.options, self._settings = split_keywords(options)
        self._games = Games(self.size, self.options, self._settings.reward)
        self.actions, self.labels = self._games.actions, self._games.labels
        self.observation_space = layout.observation_space(self.options, self._settings)
        self.action_space = spaces.Discrete(self.actions.size)

        self._threads = ThreadPool(min(self.threads, self.size))
        self._lock = GameLock()
        self._dealt = False
        # A caller who samples is likely to do so again, and `step` can do it for less.
        self._has_sampled = False
        self._samples = _NO_SAMPLES
        seen = self.observation_space["observation"]
        self._forms: list[Any] = [
            ((self.size, *(seen.shape or ())), seen.dtype),
            ((self.size, self.actions.size), np.dtype(np.int8)),
            ((self.size,), np.dtype(np.int64)),
            ((self.size, self.options.players), np.dtype(np.float64)),
            ((self.size,), np.dtype(np.bool_)),
            ((self.size,), np.dtype(np.bool_)),
        ]
        self._buffers = [BufferPool(*form) for form in self._forms[:2]]
        length = layout.observation_length(self.options, self._settings.memory)
        self._layout = layout_wanted(self.options, self._settings)
        self._unpresented = BufferPool((0 if self._layout else self.size, length))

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

    def deal(self, games: ArrayLike) -> None:
        """Start these games anew, as autoreset would. The others stay as they are."""
        with self._lock:
            self._started().deal(self._rows(games, "games", distinct=True))
            self._samples = _NO_SAMPLES

    def step(
        self, actions: ArrayLike, out: TimeStep | None = None, *, games: ArrayLike | None = None
    ) -> TimeStep:
        """Play one action in each game. `out`, an earlier result, is overwritten and returned.

        One illegal action raises InputError and leaves every game as it was. The action for a
        finished game is ignored.
        """
        with self._lock:
            if games is None and self.autoreset:
                return self._step(action_array(actions, self.size), out)
            if out is not None:
                raise InputError("out cannot be used with games, nor with autoreset=False")
            if games is None and not self._started().over(self._games.rows).any():
                return self._step(action_array(actions, self.size), None)
            rows = self._rows(games, "games", distinct=True)
            return self._step_some(action_array(actions, len(rows)), rows)

    @property
    def to_act(self) -> Integers:
        """The seat that must choose next in each game."""
        with self._lock:
            return self._started().to_act(self._games.rows)

    @property
    def over(self) -> NDArray[np.bool_]:
        """The finished games, which only `autoreset=False` keeps."""
        with self._lock:
            return self._started().over(self._games.rows)

    @property
    def winners(self) -> Integers:
        """The seat that won each game: -1 where it goes on, or was truncated."""
        with self._lock:
            return self._started().winners(self._games.rows)

    @property
    def turns(self) -> Integers:
        """How many turns each game has had."""
        with self._lock:
            return self._started().turns(self._games.rows)

    def observe(
        self,
        seats: ArrayLike | None = None,
        *,
        games: ArrayLike | None = None,
        memory: bool | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Return the `observation` and `action_mask` of one seat in each game.

        `seats` is one seat for all games, or one for each. By default it is the seat to act.
        `memory` chooses the kind of observation, in place of the batch's own setting.
        """
        kind = self._settings.memory if memory is None else flag(memory, "memory")
        with self._lock:
            seen, masks = self._started().observe(*self._observers(seats, games), kind)
        return {"observation": present(seen, self.options, self._settings), "action_mask": masks}

    def holders(self, seats: ArrayLike | None = None, *, games: ArrayLike | None = None) -> Bytes:
        """Return who truly holds each card, as [game, card].

        The holder is 0 for the seat that `observe` would choose, 1 to 5 for its opponents, and 6
        for the pile. A card that is laid, or not in the game, has -1.
        """
        with self._lock:
            return self._started().holders(*self._observers(seats, games))

    def graph(self) -> Graph:
        """The board of each game."""
        with self._lock:
            return graph_of_games(self._started())

    def sample_actions(self) -> Integers:
        """A uniformly random legal action for each game, fixed by that game's seed and history."""
        with self._lock:
            self._has_sampled = True
            if len(self._samples):
                return self._samples.copy()
            games, actions = self._started(), np.zeros(self.size, np.int64)
            unfinished = games.rows[~games.over(games.rows)]
            actions[unfinished] = games.sample(unfinished)
            return actions

    def state(self) -> NDArray[Any]:
        """Every game with its cards face up, for a privileged critic."""
        with self._lock:
            return self._started().state(self._games.rows).astype(self._settings.dtype, copy=False)

    def snapshot(self, game: int) -> dict[str, Any]:
        """One game's position, as the AEC environment's `restore` takes it."""
        with self._lock:
            return positions.snapshot(self._started(), whole_number(game, "game", 0, self.size - 1))

    def restore(self, game: int, position: dict[str, Any]) -> None:
        """Continue one game from a position. Before a `reset`, the others get a secret deal."""
        with self._lock:
            row = whole_number(game, "game", 0, self.size - 1)
            if not self._dealt:
                self.reset()
            draft = self._games.select(self._games.rows[row : row + 1])
            positions.restore(draft, 0, position)
            if self.autoreset and draft.over(draft.rows)[0]:
                raise InputError("that game is over: only a batch with autoreset=False holds one")
            self._games.data[row], self._samples = draft.data[0], _NO_SAMPLES

    def copy_games(self, sources: ArrayLike, targets: ArrayLike, seed: int | None = None) -> None:
        """Overwrite each target with its source. With a seed, the copies get fresh chance."""
        with self._lock:
            games = self._started()
            read, written = self._rows(sources, "sources"), self._rows(targets, "targets", True)
            if len(read) != len(written):
                raise InputError(f"there are {len(read)} sources for {len(written)} targets")
            first_seed = None if seed is None else seed_number(seed)
            games.data[written], self._samples = games.data[read], _NO_SAMPLES
            if first_seed is not None:
                games.seed(first_seed, written)

    def raw_games(self, to_fill: bool = False) -> Games:
        """For our own code. `to_fill` is the caller's promise to write a game into every row."""
        self._dealt |= to_fill
        return self._started()

    def _rows(self, games: ArrayLike | None, name: str, distinct: bool = False) -> Integers:
        if games is None:
            return self._games.rows
        given = np.asarray(games)
        if given.dtype == np.bool_ and given.shape == (self.size,):
            return np.flatnonzero(given)
        rows = index_array(given, name, self.size)
        if (
            distinct
            and np.count_nonzero(rows[:-1] >= rows[1:])
            and len(np.unique(rows)) < len(rows)
        ):
            raise InputError(f"{name} names a game twice")
        return rows

    def _observers(self, seats: Any, games: ArrayLike | None) -> tuple[Integers, Integers]:
        rows = self._rows(games, "games")
        if seats is None:
            return rows, self._games.to_act(rows)
        each = np.full(len(rows), seats) if np.ndim(seats) == 0 else seats
        observers = index_array(each, "seats", self.options.players)
        if len(observers) != len(rows):
            raise InputError(f"expected one seat or {len(rows)}, not {len(observers)}")
        return rows, observers

    def _step_some(self, actions: Integers, rows: Integers) -> TimeStep:
        games, settings = self._started(), self._settings
        if np.count_nonzero(finished := games.over(rows)):
            rewards = np.zeros((len(rows), self.options.players))
            illegal, live = np.zeros(len(rows), np.bool_), ~finished
            rewards[live], illegal[live] = self._play(actions[live], rows[live])
        else:
            rewards, illegal = self._play(actions, rows)

        over, won, endings = games.over(rows), games.winners(rows) != NOBODY, None
        if np.count_nonzero(over):
            endings = Endings(over.nonzero()[0].tolist(), games.select(rows[over]), settings)
            if self.autoreset:
                games.deal(rows[over])
        seats = games.to_act(rows)
        seen, masks = games.observe(rows, seats, settings.memory)
        seen = present(seen, self.options, settings)
        return TimeStep(seen, masks, seats, rewards, won, over ^ won, illegal, endings)

    def _play(self, actions: Integers, rows: Integers) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Returns the rewards, and which actions were replaced."""
        legal, illegal = self._games.checked(rows, actions, self._settings.illegal_action)
        self._samples = _NO_SAMPLES
        return self._games.play(rows, legal), illegal

    def _step(self, actions: Integers, out: TimeStep | None) -> TimeStep:
        games, settings = self._started(), self._settings
        observations, *arrays = self._fresh_arrays() if out is None else self._arrays_of(out)
        arrays.append(np.empty(self.size, np.bool_))
        arrays.append(np.empty(self.size, np.int64) if self._has_sampled else _NO_SAMPLES)
        written = observations if settings.dtype == "int8" else self._unpresented.take()
        forgiving = settings.illegal_action == "random"
        arrays += (self._layout.coding, observations) if self._layout else _NOT_COMPACT
        job = Job(
            games.rules_array, games.data, actions, settings.memory, forgiving, written, *arrays
        )
        counters = self._threads.step(job)
        if counters[REFUSED]:
            first = int(job.illegal.argmax())
            raise games.refusal(first, int(actions[first]))
        if written is not observations and not self._layout:
            observations[:] = written

        self._samples, self._has_sampled = job.samples, False
        step = out or TimeStep(observations, *arrays[:6])
        step.illegal, step._endings = job.illegal, None
        if counters[ENDED]:
            rows = (step.terminated | step.truncated).nonzero()[0]
            step._endings = Endings(rows.tolist(), games.select(rows), settings)
            if self.autoreset:
                self._deal(rows, step)
            else:
                self._samples = _NO_SAMPLES  # a finished game has none
        return step

    def _started(self) -> Games:
        if not self._dealt:
            raise RuntimeError("no game is in progress: call reset() first")
        return self._games

    def _deal(self, rows: Integers, step: TimeStep) -> None:
        games = self._games
        games.deal(rows)
        step.to_act[rows] = seats = games.to_act(rows)
        seen, step.action_mask[rows] = games.observe(rows, seats, self._settings.memory)
        step.observation[rows] = present(seen, self.options, self._settings)
        if len(self._samples):
            self._samples[rows] = games.sample(rows)

    def _fresh_arrays(self) -> list[Any]:
        small = (np.empty(*form) for form in self._forms[2:])
        return [self._buffers[0].take(), self._buffers[1].take(), *small]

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
