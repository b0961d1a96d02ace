"""The game as a Gymnasium environment: one learner against policies."""

import dataclasses
import warnings
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from tapisserie_env.envs.single_agent_games import Flags, Observation, SingleAgentGames
from tapisserie_env.options import OPTION_NAMES, SETTING_NAMES, Options, Settings, split_keywords
from tapisserie_env.policy_names import fixed_name, renamed
from tapisserie_env.render.screen import RENDER_MODES, Screen
from tapisserie_env.stored.releases import upgraded_spec
from tapisserie_env.tasks import ENV_ID
from tapisserie_env.utils.errors import InputError, quoted

__all__ = ["SoloEnv"]


class SoloEnv(gymnasium.Env[Observation, Any]):
    """What `gymnasium.make` builds: one learner plays one seat, and policies play the others.

    A step is one decision of the learner, and all that the others do before its next. `opponents`
    is a name, a path, an object with `act`, or a list of them. `seat=None` draws the learner's seat
    for each game. The other keywords are those of `tapisserie_v0.env`, but `dtype` is float32 by
    default. It has the attributes `options` and `actions`.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 4}  # noqa: RUF012
    _spec: EnvSpec | None = None

    def __init__(
        self,
        *,
        opponents: Any = "expert",
        seat: int | None = None,
        render_mode: str | None = None,
        threads: int = 1,
        **options: Any,
    ) -> None:
        screen = Screen(render_mode)
        games = SingleAgentGames(1, opponents, seat, *for_a_learner(options), threads=threads)
        self._attach(screen, games, 0)

    @classmethod
    def each_of(cls, games: SingleAgentGames, screen: Screen) -> list[Self]:
        """For our own code: a view of each game of a batch, as a list of single ones has."""
        keywords = _with_versions(games.keywords()) | {"render_mode": screen.mode}
        spec = dataclasses.replace(
            gymnasium.spec(ENV_ID), kwargs=keywords, max_episode_steps=games.max_episode_steps
        )
        views = [cls.__new__(cls) for _ in games.rows]
        for row, view in enumerate(views):
            view._attach(screen, games, row)
            view._spec = spec
        return views

    def _attach(self, screen: Screen, games: SingleAgentGames, row: int) -> None:
        self._screen, self._games, self._row = screen, games, row
        self._rows = games.rows[row : row + 1]
        self.render_mode = screen.mode
        self.options, self.actions = games.options, games.actions
        self.observation_space = games.observation_space  # type: ignore[assignment]
        self.action_space = games.action_space

    @property
    def spec(self) -> EnvSpec | None:
        """It names each opponent's version, so that a dataset replays in later releases."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if upgraded := spec and upgraded_spec(spec):  # only now does Gymnasium show us the spec
            spec = upgraded
            SoloEnv.__init__(self, **spec.kwargs)
        self._spec = spec and dataclasses.replace(spec, kwargs=_with_versions(spec.kwargs))

    # Gymnasium's `np_random` and `np_random_seed` keep their values in these two.
    @property
    def _np_random(self) -> np.random.Generator | None:
        return self._games.chances[self._row].generator

    @_np_random.setter
    def _np_random(self, generator: np.random.Generator | None) -> None:
        self._games.chances[self._row].generator = generator

    @property
    def _np_random_seed(self) -> int | None:
        return self._games.chances[self._row].seed

    @_np_random_seed.setter
    def _np_random_seed(self, seed: int | None) -> None:
        self._games.chances[self._row].seed = seed

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Deal as the AEC environment does with this seed. `options` is not used."""
        self._games.reset(self._rows, [seed])
        return self._observe(), self._games.info_rows(self._rows)[0]

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        given = np.asarray(action)
        if given.size != 1 or given.dtype.kind not in "iu":
            raise InputError(
                f"an action is a whole number below {self.actions.size}, not {quoted(action)}"
            )
        rewards, terminated, truncated = self._games.step(self._rows, given.reshape(1))
        seen, info = self._observe(), self._games.info_rows(self._rows)[0]
        return seen, rewards.item(), terminated.item(), truncated.item(), info

    def action_masks(self) -> Flags:
        """Which actions are legal now, as MaskablePPO asks for it."""
        mask: Flags = self._games.masks(self._rows)[0]
        return mask

    def render(self) -> Any:
        """The table as the learner sees it."""
        if self.render_mode is None:
            warnings.warn("render() needs a render_mode: give one to make()", stacklevel=2)
            return None
        return self._screen.draw(self._games.view(self._row))

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows, once there is a game."""
        from tapisserie_env.render.picture import render_png

        return render_png(self._games.view(self._row)) if self._games.is_dealt(self._row) else None

    def close(self) -> None:
        self._screen.close()

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return self._games.observe_one(self._row)


SpecFormat2 = SoloEnv


def for_a_learner(given: dict[str, Any]) -> tuple[Options, Settings]:
    """Floats by default: trainers keep normalised values in the type of the space."""
    return split_keywords({"dtype": "float32"} | given)


def _with_versions(keywords: dict[str, Any]) -> dict[str, Any]:
    return {
        key: renamed(value, fixed_name) if key == "opponents" else value
        for key, value in keywords.items()
    }


def settable(name: str) -> str:
    """Refuse to set an attribute that looks like an option, since the games would ignore it."""
    if name in (
        *OPTION_NAMES,
        *SETTING_NAMES,
        "task",
        "options",
        "opponents",
        "seat",
        "render_mode",
    ):
        raise AttributeError(f"cannot set {name!r}: options are fixed when the env is made")
    return name
