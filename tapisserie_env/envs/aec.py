"""The game as a PettingZoo AEC environment."""

import operator
import warnings
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from tapisserie_env import layout
from tapisserie_env.compact.coding import write_one
from tapisserie_env.compact.view import layout_wanted
from tapisserie_env.core import positions
from tapisserie_env.core.events import Event, History
from tapisserie_env.core.games import Games
from tapisserie_env.core.view import SeatView, seat_view
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.envs.lock import GameLock
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.chance import seed_of
from tapisserie_env.kernel.entries import EVENTFUL, ILLEGAL, step_one
from tapisserie_env.kernel.state import NOBODY
from tapisserie_env.options import DEFAULT_SETTINGS, Options, Settings, split_keywords
from tapisserie_env.render.screen import RENDER_MODES, Screen
from tapisserie_env.utils.arguments import one_of, seed_number, whole_number
from tapisserie_env.utils.errors import InputError, quoted

Observation = dict[str, NDArray[Any]]
_FLOAT32 = np.dtype(np.float32)
_WRITTEN_BY_KERNEL = {"_observation", "_mask", "_paid"}
_CHANGED_BY_PLAY = (
    *("games", "_played", *_WRITTEN_BY_KERNEL),
    *("agents", "rewards", "_cumulative_rewards", "terminations", "truncations"),
)


class TapisserieEnv(AECEnv):  # type: ignore[misc]
    """La Tapisserie de Bayeux, for 2 to 6 seats named `player_0`, `player_1`, and so on.

    The keywords are the options of the rules, the settings (such as `reward` and `observation`),
    and `task`. It checks order and legality itself, and needs no wrapper. Its attribute `options`
    has the rules in force, and `actions` the arithmetic of action ids.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": layout.ENV_VERSION,
        "render_modes": list(RENDER_MODES),
        "render_fps": 4,
        "is_parallelizable": False,
    }

    def __init__(self, *, render_mode: str | None = None, **options: Any) -> None:
        self._set_up(*split_keywords(options), render_mode)

    @classmethod
    def under(cls, options: Options) -> Self:
        """For our own code: a new one, from options that are checked already."""
        env = cls.__new__(cls)
        env._set_up(options, DEFAULT_SETTINGS, None)
        return env

    def _set_up(self, options: Options, settings: Settings, render_mode: str | None) -> None:
        super().__init__()
        self.options, self._settings = options, settings
        self._screen = Screen(render_mode)
        self.render_mode = self._screen.mode
        self.games = Games(1, self.options, self._settings.reward)
        self._lock = GameLock()
        self._dtype = np.dtype(self._settings.dtype)
        self._layout = layout_wanted(options, settings)
        self.actions = self.games.actions

        self.possible_agents = [f"player_{seat}" for seat in range(self.options.players)]
        self.agents: list[str] = []

        self._history: History | None = None  # None until the first reset
        self._played: list[int] = []
        self._in_play = False
        self._stale = False  # the next step must clear a reward or a note

    # The spaces take longer to make than all the rest, and a script or a search reads none.
    @cached_property
    def observation_spaces(self) -> dict[str, spaces.Dict]:
        shown = self.options, self._settings
        return {agent: layout.observation_space(*shown) for agent in self.possible_agents}

    @cached_property
    def action_spaces(self) -> dict[str, spaces.Space[Any]]:
        return {agent: spaces.Discrete(self.actions.size) for agent in self.possible_agents}

    @cached_property
    def state_space(self) -> spaces.Box:
        return layout.box(layout.STATE, self._dtype, self.options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Ray hands arrays over read-only, and the kernel writes into these without looking.
        own = {name: state[name].copy() for name in state.keys() & _WRITTEN_BY_KERNEL}
        self.__dict__.update(state | own)

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal a new game. With no seed the random stream goes on. `options` is not used."""
        with self._lock:
            self._seed(seed)
            game_seed = seed_of(int(self.games.records["rng"][0]))
            self.games.deal(self.games.rows)
            self._begin(game_seed)

    def step(self, action: Any) -> None:
        self._lock.acquire()  # `with` costs twice as much, which shows in so short a step
        try:
            if not self._in_play:
                self._retire(action)
                return
            if type(action) is not int:
                action = _action_number(action)
            games = self.games
            outcome = ILLEGAL
            if 0 <= action < self._action_count:
                outcome = step_one.call(
                    games.rules_array,
                    games.data,
                    action,
                    self._memory,
                    self._observation,
                    self._mask,
                    self._paid,
                )
            if outcome == ILLEGAL:
                self._step_illegal(action)
                return
            self._played.append(action)
            if self._stale or outcome >= EVENTFUL:
                self._settle(outcome)
            else:
                self.agent_selection = self.possible_agents[outcome]
        finally:
            self._lock.release()
        if self.render_mode == "human":
            self.render()

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise _no_game()
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def observe(self, agent: str) -> Observation:
        if not (self._in_play and agent == self.agent_selection):
            seat = self._seat_of(agent)
            return self._started().observe_one(0, seat, self._memory, self._settings)
        if compact := self._layout:
            seen = np.empty(compact.length, _FLOAT32)
            write_one.call(compact.coding, self._observation, seen)
        else:
            seen = self._observation.astype(self._dtype)
        return {"observation": seen, "action_mask": self._mask.copy()}

    def state(self) -> NDArray[Any]:
        """The game with every card face up, for a privileged critic."""
        state: Bytes = self._started().state(self.games.rows)[0]
        return state.astype(self._dtype, copy=False)

    def clone(self, seed: int | None = None) -> Self:
        """A copy of the game, hands included. It has the same future, or with a seed fresh chance.

        It opens no window.
        """
        with self._lock:
            if self._history is None:
                raise _no_game()
            twin = type(self).__new__(type(self))
            twin.__dict__ = state = self.__dict__.copy()
            for name in _CHANGED_BY_PLAY:
                state[name] = state[name].copy()
            twin.infos = {agent: info.copy() for agent, info in self.infos.items()}
            twin._lock = GameLock()
            if seed is not None:
                seed, twin._game_seed = seed_number(seed), None
                twin.games.seed(seed)
            twin._history = self._history.branch(len(self._played), seed)
        if self.render_mode == "human":
            twin.render_mode, twin._screen = None, Screen(None)
        return twin

    def snapshot(self, memory: bool = True) -> dict[str, Any]:
        """The whole position, secrets included, ready for JSON. `memory` is what the seats know."""
        return positions.snapshot(self._started(), 0, memory)

    def restore(self, position: dict[str, Any]) -> None:
        """Continue from a position. An impossible one raises InputError and changes nothing."""
        with self._lock:
            self._seed(None)
            positions.restore(self.games, 0, position)
            self._begin(game_seed=None)

    @property
    def game_seed(self) -> int | None:
        """The seed that deals this game again, even if `reset` had none.

        None after `restore`, and in a clone with a seed of its own.
        """
        self._started()
        return self._game_seed

    @property
    def played(self) -> tuple[int, ...]:
        """The actions played since the last `reset` or `restore`."""
        return tuple(self._played)

    def view(self, seat: int | str | None) -> SeatView:
        """What a seat may know, as plain data. None is an onlooker."""
        return seat_view(self._started(), 0, None if seat is None else self._seat_of(seat))

    def history(self, seat: int | str | None) -> list[Event]:
        """Every event since the last `reset` or `restore`, as that seat saw it."""
        if self._history is None:
            raise _no_game()
        return self._history.events(self._played, None if seat is None else self._seat_of(seat))

    def history_text(self, seat: int | str | None, language: str = "en") -> str:
        """The seat's `history` in words, with a line for each event."""
        from tapisserie_env.text.words import event_text

        language = one_of(language, "language", LANGUAGES)
        events, options = self.history(seat), self.games.options_of(0)
        return "\n".join(event_text(e, options, self.possible_agents, language) for e in events)

    def describe_action(self, action: int, language: str = "en") -> str:
        """An action of the seat to act, in words."""
        from tapisserie_env.text.words import action_text

        language = one_of(language, "language", LANGUAGES)
        game = self.games.records[0]
        actor, phase = int(game["to_act"]), layout.PHASES[game["phase"]]
        options = self.options if self._history is None else self.games.options_of(0)
        return action_text(action, actor, phase, options, self.possible_agents, language)

    def render(self) -> str | NDArray[np.uint8] | None:
        """The table as an onlooker sees it: anyone may read this, so it shows no hand."""
        if self.render_mode is None:
            warnings.warn("render() needs a render_mode: give one to env()", stacklevel=2)
            return None
        return self._screen.draw(self.view(None))

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows: the onlooker's picture, once there is a game."""
        from tapisserie_env.render.picture import render_png

        return None if self._history is None else render_png(self.view(None))

    def close(self) -> None:
        self._screen.close()

    def _seed(self, seed: int | None) -> None:
        """A secret seed is drawn only now, so that copies of a new env play different games."""
        if seed is not None or self._history is None:
            self.games.seed(None if seed is None else seed_number(seed))

    def _begin(self, game_seed: int | None) -> None:
        games = self.games
        self._game_seed = game_seed
        self._history = History(games.copy(), dealt=game_seed is not None)
        self._played = []
        self._memory = self._settings.memory
        self._action_count = self.actions.size
        # `step_one` writes the next actor's observation here, and `observe` hands out copies.
        seen, masks = games.observe(games.rows, games.to_act(games.rows), self._memory)
        self._observation, self._mask = seen[0], masks[0]
        self._paid = np.zeros(self.options.players)
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._stale = False
        self._read_status()
        if self.render_mode == "human":
            self.render()

    def _settle(self, outcome: int) -> None:
        """The full bookkeeping of a step, which most steps can skip."""
        actor, owed = self.agent_selection, self._cumulative_rewards
        owed[actor], self.infos[actor] = 0.0, {}
        self.agent_selection = self.possible_agents[outcome % EVENTFUL]
        if outcome < EVENTFUL:
            self.rewards = dict.fromkeys(self.agents, 0.0)
            self._stale = any(owed.values()) or any(self.infos.values())
            return
        self.rewards = dict(zip(self.agents, self._paid.tolist(), strict=True))
        for agent, reward in self.rewards.items():
            owed[agent] += reward
        self._stale = True
        if self.games.is_over(0):
            self._read_status()

    def _read_status(self) -> None:
        games = self.games
        over, won = bool(games.over(games.rows)[0]), bool(games.winners(games.rows)[0] != NOBODY)
        self.terminations = dict.fromkeys(self.agents, won)
        self.truncations = dict.fromkeys(self.agents, over and not won)
        self.agent_selection = self.possible_agents[games.to_act(games.rows)[0]]
        self._in_play = not over

    def _step_illegal(self, action: int) -> None:
        if self._settings.illegal_action == "raise":
            raise self.games.refusal(0, action)
        actor, substitute = self.agent_selection, int(self.games.sample(self.games.rows)[0])
        self.step(substitute)
        self.infos[actor] = {"illegal_action": action, "played_action": substitute}
        self._stale = True

    def _retire(self, action: object) -> None:
        if not self.agents:
            raise _no_game()
        if action is not None:
            raise InputError(f"illegal action {quoted(action)} in phase 'over': step with None")
        self._was_dead_step(None)

    def _started(self) -> Games:
        if self._history is None:
            raise _no_game()
        return self.games

    def _seat_of(self, agent: int | str) -> int:
        if isinstance(agent, str):
            return self.possible_agents.index(one_of(agent, "agent", self.possible_agents))
        return whole_number(agent, "seat", 0, self.options.players - 1)


def _action_number(action: Any) -> int:
    try:
        if not isinstance(action, bool | np.bool_):
            return operator.index(action)
    except TypeError:
        pass
    raise InputError(f"an action is a whole number while the game goes on, not {quoted(action)}")


def _no_game() -> RuntimeError:
    return RuntimeError("no game is in progress: call reset() first")
