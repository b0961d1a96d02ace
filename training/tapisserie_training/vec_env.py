"""Many one-learner games as a Stable-Baselines3 `VecEnv`."""

import time
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from tapisserie_env.envs.single_agent_games import Flags, Observation, SingleAgentGames
from tapisserie_env.jit.structs import Integers
from tapisserie_env.solo import SoloEnv, for_a_learner, settable
from tapisserie_env.solo_vector import batch_screen, one_action_each

__all__ = ["TapisserieVecEnv"]

_CUT_SHORT = "TimeLimit.truncated"


class _MonitoredGame(SoloEnv):
    """One game of the batch, which answers as `Monitor` does."""

    episodes: list[dict[str, Any]]

    def get_episode_rewards(self) -> list[float]:
        return [episode["r"] for episode in self.episodes]

    def get_episode_lengths(self) -> list[int]:
        return [episode["l"] for episode in self.episodes]

    def get_episode_times(self) -> list[float]:
        return [episode["t"] for episode in self.episodes]

    def get_total_steps(self) -> int:
        return int(self._games.learners[self._row]["total_steps"])


class TapisserieVecEnv(VecEnv):
    """Stands in for a `DummyVecEnv` of `size` monitored Gymnasium views, with their keywords."""

    def __init__(
        self,
        size: int,
        opponents: Any = "expert",
        seat: int | None = None,
        *,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        threads: int = 1,
        **options: Any,
    ) -> None:
        self._screen = batch_screen(render_mode)
        self._games = games = SingleAgentGames(
            size, opponents, seat, *for_a_learner(options), max_episode_steps, threads
        )
        self.options, self.actions = games.options, games.actions
        self.envs = _MonitoredGame.each_of(games, self._screen)
        for env in self.envs:
            env.episodes = []
        super().__init__(len(games.rows), games.observation_space, games.action_space)
        self.metadata = self.metadata | {"render_fps": SoloEnv.metadata["render_fps"]}
        self._started = time.monotonic()

    def reset(self) -> Observation:
        """After `seed(n)`, game i is dealt as the Gymnasium view is with `n + i`."""
        self._deal(self._games.rows, self._seeds)
        self._reset_seeds()
        self._reset_options()
        return self._games.observe(self._games.rows)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._pending = actions

    def step_wait(self) -> VecEnvStepReturn:
        games = self._games
        outcome = games.step(games.rows, one_action_each(self._pending, self.num_envs))
        infos, done = (
            games.info_rows(games.rows, _CUT_SHORT),
            outcome.terminated | outcome.truncated,
        )
        if len(ended := done.nonzero()[0]):
            for row, last in zip(ended.tolist(), games.observe_each(ended), strict=True):
                infos[row][_CUT_SHORT] = not outcome.terminated[row]
                infos[row] |= {"terminal_observation": last, "episode": self._episode(row)}
            self._deal(ended)
        return games.observe(games.rows), outcome.rewards.astype(np.float32), done, infos

    def action_masks(self) -> Flags:
        """Which actions are legal now, a row per game."""
        return self._games.masks(self._games.rows)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:  # MaskablePPO asks at every step
            return list(self.action_masks())
        return [method(*arguments, **keywords) for method in self.get_attr(method_name, indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs[row], attr_name) for row in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for row in self._get_indices(indices):
            setattr(self.envs[row], settable(attr_name), value)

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
        for row, info in zip(rows.tolist(), self._games.info_rows(rows), strict=True):
            self.reset_infos[row] = info

    def _episode(self, row: int) -> dict[str, Any]:
        learner = self._games.learners[row]
        episode = {
            "r": round(float(learner["earned"]), 6),
            "l": int(learner["steps"]),
            "t": round(time.monotonic() - self._started, 6),
        }
        self.envs[row].episodes.append(episode.copy())
        return episode
