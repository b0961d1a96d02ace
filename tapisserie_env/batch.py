"""Many games stepped by one compiled call."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from tapisserie_env import layout, positions
from tapisserie_env.arguments import seed_number, whole_number
from tapisserie_env.games import Games
from tapisserie_env.kernel.entries import step_range
from tapisserie_env.kernel.structs import Bytes, Integers
from tapisserie_env.options import split_keywords

MAX_GAMES = 10_000_000
MAX_THREADS = 256


@dataclass(eq=False, slots=True)
class TimeStep:
    """A row per game. Where a game ended, rewards and flags are its own; the rest is the next's."""

    observation: Bytes
    action_mask: Bytes
    to_act: Integers
    rewards: NDArray[np.float64]  # games x players
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    illegal: NDArray[np.bool_]  # where illegal_action="random" replaced the action
    _ended: Games | None = None

    def final_observation(self, game: int, seat: int) -> dict[str, Bytes]:
        """What `seat` last saw of the game that ended in this step."""
        ended, row = self._final(game)
        seat = whole_number(seat, "seat", 0, ended.options.players - 1)
        return ended.observe_one(
            row, seat, self.observation.shape[1] == layout.OBSERVATION.itemsize
        )

    def final_state(self, game: int) -> Bytes:
        """The last `state` of the game that ended in this step."""
        ended, row = self._final(game)
        state: Bytes = ended.state(ended.rows[row : row + 1])[0]
        return state

    def _final(self, game: int) -> tuple[Games, int]:
        done = self.terminated | self.truncated
        if not done[whole_number(game, "game", 0, len(done) - 1)] or self._ended is None:
            raise ValueError(f"game {game} did not end in this step")
        return self._ended, int(np.count_nonzero(done[:game]))


class BatchEnv:
    """`size` games under the keywords of `tapisserie_v0.env`. Each restarts as soon as it ends."""

    def __init__(self, size: int, *, threads: int = 1, **options: Any) -> None:
        self.size = whole_number(size, "the number of games", 1, MAX_GAMES)
        self.threads = whole_number(threads, "threads", 1, MAX_THREADS)
        self.options, self._settings = split_keywords(options)
        self._games = Games(self.size, self.options, self._settings.reward)
        self.actions = self._games.actions
        self.observation_space = layout.observation_space(self._settings.memory, self.actions.size)
        self.action_space = spaces.Discrete(self.actions.size)
        self._dealt = False
        self._forms = (
            ((self.size, layout.observation_layout(self._settings.memory).itemsize), np.int8),
            ((self.size, self.actions.size), np.int8),
            ((self.size,), np.int64),
            ((self.size, self.options.players), np.float64),
            ((self.size,), np.bool_),
            ((self.size,), np.bool_),
        )

    def __len__(self) -> int:
        return self.size

    def reset(self, seed: int | None = None) -> TimeStep:
        """Deal every game. Game i starts as the AEC environment does with `seed + i`."""
        games = self._games
        if seed is not None or not self._dealt:
            games.seed(None if seed is None else seed_number(seed))
        games.deal(games.rows)
        self._dealt = True
        step = TimeStep(*(np.zeros(*form) for form in self._forms), np.zeros(self.size, np.bool_))
        self._observe_actors(games.rows, step)
        return step

    def step(self, actions: ArrayLike, out: TimeStep | None = None) -> TimeStep:
        """Play one action in each game. `out`, an earlier result, is overwritten and returned.

        One illegal action raises ValueError and leaves every game as it was.
        """
        games = self._started()
        arrays = [np.empty(*form) for form in self._forms] if out is None else self._arrays_of(out)
        legal, illegal = games.checked(games.rows, actions, self._settings.illegal_action)
        ended = step_range(
            games.table, games.data, legal, self._settings.memory, *arrays, 0, self.size
        )
        step = out or TimeStep(*arrays, illegal)
        step.illegal, step._ended = illegal, None
        if ended:
            rows = np.flatnonzero(step.terminated | step.truncated)
            step._ended = games.select(rows)
            games.deal(rows)
            self._observe_actors(rows, step)
        return step

    def sample_actions(self) -> Integers:
        """A uniformly random legal action for each game, fixed by that game's seed and history."""
        return self._started().sample(self._games.rows)

    def state(self) -> Bytes:
        """Every game with its cards face up, for a central critic."""
        return self._started().state(self._games.rows)

    def snapshot(self, game: int) -> dict[str, Any]:
        """One game's position, as the AEC environment's `restore` takes it."""
        return positions.snapshot(self._started(), whole_number(game, "game", 0, self.size - 1))

    def _started(self) -> Games:
        if not self._dealt:
            raise RuntimeError("no game is in progress: call reset() first")
        return self._games

    def _observe_actors(self, rows: Integers, step: TimeStep) -> None:
        step.to_act[rows] = seats = self._games.to_act(rows)
        seen = self._games.observe(rows, seats, self._settings.memory)
        step.observation[rows], step.action_mask[rows] = seen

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
        raise ValueError("out must be an earlier result of this batch, with writable arrays")
