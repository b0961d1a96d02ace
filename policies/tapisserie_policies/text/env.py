"""The game as a Gymnasium environment whose observations are prompts, and actions answers."""

from typing import Any

import gymnasium
import numpy as np

from tapisserie_env.core.view import SeatView
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.envs.single_agent_games import SingleAgentGames
from tapisserie_env.options import split_keywords
from tapisserie_env.utils.arguments import flag, one_of, whole_number
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_policies.loader import build_policy
from tapisserie_policies.text.answers import action_in
from tapisserie_policies.text.prompts import prompt_of
from tapisserie_policies.text.space import GameText

MAX_DEALS = 100  # in search of a game in which the learner has a choice


class TextEnv(gymnasium.Env[str, str]):
    """A step is one choice of the learner's, and all that happens before its next.

    An unreadable answer plays a random move. With `dense`, a step also pays the champion's chance
    for the move less that for the best one, and an unreadable answer counts as the worst.
    """

    def __init__(
        self,
        *,
        opponents: Any = "expert",
        seat: int | None = None,
        language: str = "en",
        notebook: bool = True,
        dense: bool = False,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        if render_mode is not None:
            raise InputError(f"a TextEnv draws nothing, so it has no mode {quoted(render_mode)}")
        self.options, settings = split_keywords(options)
        self._language = one_of(language, "language", LANGUAGES)
        self._notebook = flag(notebook, "notebook") and settings.memory
        self._judge = build_policy("champion", self.options) if flag(dense, "dense") else None
        self._games = SingleAgentGames(
            1, opponents, seat, self.options, settings, keeps_history=True
        )
        assert self._games.journal is not None
        self._journal, self._rows, self._paid = self._games.journal, self._games.rows, 0.0
        self.observation_space = GameText(self.options.deck)
        self.action_space = GameText(self.options.deck)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """A game that ends before the learner's first choice is dealt again."""
        seed = None if seed is None else whole_number(seed, "seed", 0, None)
        super().reset(seed=seed)
        for tries in range(MAX_DEALS):
            self._games.reset(self._rows, [None if tries else seed])
            self._paid = 0.0
            if len((view := self._play_forced()).legal) > 1:
                return self._prompt(view), self._info()
        raise InputError("these games end before the learner has a choice: raise max_turns")

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if not isinstance(action, str):
            raise InputError(f"an action is the text of an answer, not {quoted(action)}")
        if not (view := self._games.view(0)).legal:
            raise RuntimeError("no game is in progress: call reset() first")
        read = action_in(action, view)
        played = int(self._journal.games.sample(self._rows)[0]) if read is None else read
        facts: dict[str, Any] = {"unreadable": read is None, "played_action": played}
        regret = 0.0
        if self._judge:
            chances = self._judge.move_chances(self._journal.games.observe_one(0, view.to_act))
            facts["chance"] = float(np.nanmin(chances) if read is None else chances[read])
            regret = float(np.nanmax(chances)) - facts["chance"]
        self._games.step(self._rows, [played])
        view, total = self._play_forced(), float(self._games.learners[0]["earned"])
        reward, self._paid = total - self._paid - regret, total
        won = view.winner is not None
        return self._prompt(view), reward, won, not (won or view.legal), self._info() | facts

    def _play_forced(self) -> SeatView:
        while len((view := self._games.view(0)).legal) == 1:
            self._games.step(self._rows, view.legal)
        return view

    def _prompt(self, view: SeatView) -> str:
        history = self._journal.history(0, int(self._games.learners[0]["seat"]))
        return prompt_of(view, history, self._language, self._notebook)

    def _info(self) -> dict[str, Any]:
        found = self._games.info_rows(self._rows)[0]
        return {key: found[key] for key in ("seat", "winner", "is_success")}
