"""Many one-learner games as a Stable-Baselines3 `VecEnv`."""

import time
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from tapisserie_env.kernel.structs import Integers
from tapisserie_env.solo_games import Flags, Observation, SoloGames
from tapisserie_env.solo_vector import batch_screen


class TapisserieVecEnv(VecEnv):
    """Stands in for a `DummyVecEnv` of `size` monitored Gymnasium views, with their keywords."""

    def __init__(
        self,
        size: int,
        opponents: Any = "expert",
        seat: int | None = None,
        *,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._screen = batch_screen(render_mode)
        self.render_mode = self._screen.mode
        self._games = games = SoloGames(size, opponents, seat, options)
        self.options, self.actions = games.options, games.actions
        self.num_envs = len(games.rows)  # the base class asks each env for its render mode
        super().__init__(self.num_envs, games.observation_space, games.action_space)
        self._masks: Flags | None = None
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._started = time.monotonic()

    def reset(self) -> Observation:
        """After `seed(n)`, game i is dealt as the Gymnasium view is with `n + i`."""
        self._deal(self._games.rows, self._seeds)
        self._reset_seeds()
        self._reset_options()
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._pending = actions

    def step_wait(self) -> VecEnvStepReturn:
        outcome = self._games.step(self._pending)
        self._returns += outcome.rewards
        self._lengths += 1
        done = outcome.terminated | outcome.truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        for row, note in outcome.notes.items():
            infos[row] |= note
            if done[row]:
                infos[row] |= self._ending(row, bool(outcome.truncated[row]))
        if done.any():
            self._deal(self._games.rows[done])
        return self._observe(), outcome.rewards.astype(np.float32), done, infos

    def action_masks(self) -> Flags:
        """Which actions are legal now, a row per game."""
        return self._games.masks() if self._masks is None else self._masks.copy()

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        if method_name == "render":
            views = (self._games.view(row) for row in self._get_indices(indices))
            return [self._screen.draw(view) if self.render_mode else None for view in views]
        raise AttributeError(f"the games offer action_masks and render, not {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: options are fixed when the env is made")

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        """True for `Monitor` alone, whose episode statistics this env gives itself."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        return self.env_method("render")

    def close(self) -> None:
        self._screen.close()

    def _deal(self, rows: Integers, seeds: list[int | None] | None = None) -> None:
        self._games.reset(rows, seeds)
        self._returns[rows], self._lengths[rows] = 0, 0
        for row in rows.tolist():
            self.reset_infos[row] = {"seat": int(self._games.seats[row])}

    def _observe(self) -> Observation:
        observations = self._games.observe(self._games.rows)
        self._masks = observations["action_mask"] != 0
        return observations

    def _ending(self, row: int, truncated: bool) -> dict[str, Any]:
        return {
            "terminal_observation": self._games.observe_one(row),
            "TimeLimit.truncated": truncated,
            "episode": {
                "r": round(float(self._returns[row]), 6),
                "l": int(self._lengths[row]),
                "t": round(time.monotonic() - self._started, 6),
            },
        }
