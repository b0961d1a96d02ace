"""Many one-learner games as a Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.arguments import one_of, seed_number
from tapisserie_env.kernel.structs import Integers
from tapisserie_env.render.screen import Screen
from tapisserie_env.solo_games import Flags, Observation, SoloGames

BATCH_RENDER_MODES = ("ansi", "rgb_array")


class SoloVectorEnv(VectorEnv):
    """`num_envs` of `SoloEnv`, with its keywords, and with the opponents' moves batched.

    A finished game restarts in the same step, so every mask that is returned allows an action.
    """

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.SAME_STEP,
        "render_modes": list(BATCH_RENDER_MODES),
        "render_fps": 4,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponents: Any = "expert",
        seat: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._screen = batch_screen(render_mode)
        self.render_mode = self._screen.mode
        self._games = games = SoloGames(num_envs, opponents, seat, options)
        self.num_envs, self.options, self.actions = len(games.rows), games.options, games.actions
        self.single_observation_space = games.observation_space
        self.single_action_space = games.action_space
        self.observation_space = batch_space(games.observation_space, self.num_envs)
        self.action_space = batch_space(games.action_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """Game i gets `seed + i`, or `seed[i]`. `options["reset_mask"]` picks the games to deal."""
        games, rows = self._games, self._chosen((options or {}).get("reset_mask"))
        if isinstance(seed, Sequence):
            if len(seed) != self.num_envs:
                raise ValueError(f"expected {self.num_envs} seeds, one per game, not {len(seed)}")
            games.reset(rows, [seed[row] for row in rows])
        elif seed is None:
            games.reset(rows)
        else:
            super().reset(seed=seed_number(seed))
            games.reset(rows, [int(seed) + row for row in rows.tolist()])
        return games.observe(games.rows), self._with_seats({}, rows)

    def step(
        self, actions: ArrayLike
    ) -> tuple[Observation, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        games = self._games
        outcome = games.step(actions)
        done = outcome.terminated | outcome.truncated
        infos: dict[str, Any] = {}
        for row, note in outcome.notes.items():
            final = {"final_obs": games.observe_one(row), "final_info": note} if done[row] else None
            infos = self._add_info(infos, final or note, row)
        if done.any():
            games.reset(games.rows[done])
            infos = self._with_seats(infos, games.rows[done])
        observations = games.observe(games.rows)
        return observations, outcome.rewards, outcome.terminated, outcome.truncated, infos

    def action_masks(self) -> Flags:
        """Which actions are legal now, a row per game."""
        return self._games.masks()

    def render(self) -> tuple[Any, ...] | None:
        """Each table as its learner sees it."""
        if self.render_mode is None:
            return None
        return tuple(self._screen.draw(self._games.view(row)) for row in range(self.num_envs))

    def _chosen(self, reset_mask: ArrayLike | None) -> Integers:
        if reset_mask is None:
            return self._games.rows
        flags = np.asarray(reset_mask)
        if flags.dtype != np.bool_ or flags.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, one per game")
        return np.flatnonzero(flags)

    def _with_seats(self, infos: dict[str, Any], rows: Integers) -> dict[str, Any]:
        for row in rows.tolist():
            infos = self._add_info(infos, {"seat": int(self._games.seats[row])}, row)
        return infos


def batch_screen(mode: str | None) -> Screen:
    return Screen(None if mode is None else one_of(mode, "render_mode", BATCH_RENDER_MODES))
