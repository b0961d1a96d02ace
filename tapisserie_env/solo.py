"""The game as a Gymnasium environment: one learner against policies."""

import warnings
from typing import Any

import gymnasium
import numpy as np

from tapisserie_env.arguments import seed_number, shown
from tapisserie_env.render.screen import RENDER_MODES, Screen
from tapisserie_env.solo_games import Flags, Observation, SoloGames


class SoloEnv(gymnasium.Env[Observation, Any]):
    """A step is one decision of the learner, and all that the others do before its next.

    `opponents` is a name, a path, an object with `act`, or a list of them: one for each other
    seat, or else a pool to draw from. `seat=None` draws the learner's seat for each game.
    The other keywords are those of `tapisserie_v0.env`.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        *,
        opponents: Any = "expert",
        seat: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._screen = Screen(render_mode)
        self.render_mode = self._screen.mode
        self._games = SoloGames(1, opponents, seat, options)
        self.options, self.actions = self._games.options, self._games.actions
        self.observation_space = self._games.observation_space  # type: ignore[assignment]
        self.action_space = self._games.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Deal as the AEC environment does with this seed. `options` is not used."""
        super().reset(seed=None if seed is None else seed_number(seed))
        self._games.reset(self._games.rows, [seed])
        return self._observe(), {"seat": int(self._games.seats[0])}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        given = np.asarray(action)
        if given.size != 1 or given.dtype.kind not in "iu":
            raise ValueError(
                f"an action is a whole number below {self.actions.size}, not {shown(action)}"
            )
        outcome = self._games.step(given.reshape(1))
        return (
            self._observe(),
            float(outcome.rewards[0]),
            bool(outcome.terminated[0]),
            bool(outcome.truncated[0]),
            outcome.notes.get(0, {}),
        )

    def action_masks(self) -> Flags:
        """Which actions are legal now, as MaskablePPO asks for it."""
        mask: Flags = self._games.masks()[0]
        return mask

    def render(self) -> Any:
        """The table as the learner sees it."""
        if self.render_mode is None:
            warnings.warn("render() needs a render_mode: give one to make()", stacklevel=2)
            return None
        return self._screen.draw(self._games.view(0))

    def close(self) -> None:
        self._screen.close()

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return self._games.observe_one(0)
