"""Many one-learner games as a Gymnasium vector environment."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.core.games import action_array
from tapisserie_env.envs.single_agent_games import Flags, Observation, SingleAgentGames
from tapisserie_env.jit.structs import Integers
from tapisserie_env.render.screen import Screen
from tapisserie_env.solo import SoloEnv, for_a_learner, settable
from tapisserie_env.stored.releases import upgraded_spec
from tapisserie_env.utils.arguments import one_of, whole_number
from tapisserie_env.utils.errors import InputError

__all__ = ["SoloVectorEnv"]

BATCH_RENDER_MODES = ("ansi", "rgb_array")


class SoloVectorEnv(VectorEnv):
    """What `gymnasium.make_vec` builds, in place of a `SyncVectorEnv` of `SoloEnv`.

    By default a finished game restarts in the same step, so every mask allows an action.
    """

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.SAME_STEP,
        "render_modes": list(BATCH_RENDER_MODES),
        "render_fps": 4,
    }
    _spec: EnvSpec | None = None

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponents: Any = "expert",
        seat: int | None = None,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        disable_env_checker: bool | None = None,  # `gymnasium.make` takes it; we add no checker
        threads: int = 1,
        **options: Any,
    ) -> None:
        self._screen = batch_screen(render_mode)
        self.render_mode = self._screen.mode
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._games = games = SingleAgentGames(
            num_envs,
            opponents,
            seat,
            *for_a_learner(options),
            max_episode_steps,
            threads,
        )
        self.num_envs, self.options, self.actions = len(games.rows), games.options, games.actions
        self.single_observation_space = games.observation_space
        self.single_action_space = games.action_space
        self.observation_space = batch_space(games.observation_space, self.num_envs)
        self.action_space = batch_space(games.action_space, self.num_envs)
        self._ended = np.zeros(self.num_envs, np.bool_)  # and waits for the next step to restart

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if upgraded := spec and upgraded_spec(spec):  # only now does Gymnasium show us the spec
            spec, keywords = upgraded, dict(upgraded.kwargs)
            keywords.pop("vectorization_mode", None)
            SoloVectorEnv.__init__(self, **keywords)
        self._spec = spec

    @cached_property
    def envs(self) -> list[SoloEnv]:
        """Each game as a single environment."""
        return SoloEnv.each_of(self._games, self._screen)

    @property  # type: ignore[override]
    def np_random(self) -> tuple[np.random.Generator, ...]:
        return self.get_attr("np_random")

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.set_attr("np_random", generator.spawn(self.num_envs))

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.get_attr("np_random_seed")

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """Game i gets `seed + i`, or `seed[i]`. `options["reset_mask"]` picks the games to deal."""
        games, rows = self._games, self._chosen((options or {}).get("reset_mask"))
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise InputError(f"expected {self.num_envs} seeds, one per game, not {len(seed)}")
            games.reset(rows, [seed[row] for row in rows])
        elif seed is None:
            games.reset(rows)
        else:
            first = whole_number(seed, "seed", 0, None)
            games.reset(rows, [first + row for row in rows.tolist()])
        self._ended[rows] = False
        return games.observe(games.rows), self._infos(rows)

    def step(
        self, actions: ArrayLike
    ) -> tuple[Observation, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        games, given = self._games, one_action_each(actions, self.num_envs)
        restarting = self._ended & ~games.learners["in_play"]
        rows = games.rows[~restarting]
        outcome = games.step(rows, given[rows])
        rewards = self._for_all(rows, outcome.rewards)
        terminated = self._for_all(rows, outcome.terminated)
        truncated = self._for_all(rows, outcome.truncated)
        finals: dict[str, Any] = {}
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._ended = terminated | truncated
        elif self.autoreset_mode is AutoresetMode.SAME_STEP:
            restarting = terminated | truncated
            if len(ended := restarting.nonzero()[0]):
                lasts = self._for_all(ended, np.array(games.observe_each(ended)), None)
                finals = {"final_obs": lasts, "_final_obs": restarting.copy()}
                finals |= {"final_info": self._infos(ended), "_final_info": restarting.copy()}
        if restarting.any():
            games.reset(games.rows[restarting])
        infos = finals | self._infos(games.rows)
        return games.observe(games.rows), rewards, terminated, truncated, infos

    def action_masks(self) -> Flags:
        """Which actions are legal now, a row per game."""
        return self._games.masks(self._games.rows)

    def render(self) -> tuple[Any, ...] | None:
        """Each table as its learner sees it."""
        return None if self.render_mode is None else self.call("render")

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Each game's attribute of this name, called if it is a method."""
        found = (env.get_wrapper_attr(name) for env in self.envs)
        return tuple(each(*arguments, **keywords) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each game one of a list of values, or all the same value."""
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(f"expected {self.num_envs} values, one per game, not {len(each)}")
        for env, value in zip(self.envs, each, strict=True):
            setattr(env, settable(name), value)

    def _chosen(self, reset_mask: ArrayLike | None) -> Integers:
        if reset_mask is None:
            return self._games.rows
        flags = np.asarray(reset_mask)
        if flags.dtype != np.bool_ or flags.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, one per game")
        return np.flatnonzero(flags)

    def _infos(self, rows: Integers) -> dict[str, Any]:
        infos, is_given = {}, self._for_all(rows, np.ones(len(rows), np.bool_))
        for key, column in self._games.infos(rows).items():
            infos[key], infos[f"_{key}"] = self._for_all(rows, column), is_given.copy()
        return infos

    def _for_all(self, rows: Integers, values: NDArray[Any], blank: int | None = 0) -> NDArray[Any]:
        """The values of some games, among blanks for the others."""
        if len(rows) == self.num_envs:
            return values
        spread = np.full(self.num_envs, blank, values.dtype)
        spread[rows] = values
        return spread


SpecFormat2 = SoloVectorEnv


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    modes = {each.value.lower(): each for each in AutoresetMode}
    return modes[one_of(getattr(mode, "value", mode), "autoreset_mode", list(modes))]


def batch_screen(mode: str | None) -> Screen:
    return Screen(None if mode is None else one_of(mode, "render_mode", BATCH_RENDER_MODES))


def one_action_each(actions: ArrayLike, size: int) -> Integers:
    """A column of actions serves too, as it does for a list of single environments."""
    given = np.asarray(actions)
    return action_array(given[:, 0] if given.shape == (size, 1) else given, size)
