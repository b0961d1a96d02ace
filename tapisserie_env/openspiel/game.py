"""OpenSpiel's `Game`: the options as parameters, and the source of all chance."""

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pyspiel

from tapisserie_env.core.games import Games
from tapisserie_env.kernel.state import FREE_ROLLS, SEATS
from tapisserie_env.layout import observation_length
from tapisserie_env.openspiel.observers import InformationStateObserver, TensorObserver
from tapisserie_env.openspiel.state import TapisserieState
from tapisserie_env.options import FILE_OPTIONS, MAZE_OPTIONS, OPTIONS, Options, make_options
from tapisserie_env.utils.arguments import MAX_SEED, flag, seed_number
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.plugins import plugin

MAX_LENGTH = 2**29  # twice this must fit its 32-bit counts
NODES_PER_ROLL = 8  # a walk, the lion, whom to send and where, each with its chance node
MAX_ROLLS = MAX_LENGTH // NODES_PER_ROLL - 1

# A parameter cannot be None, so these stand for it.
_NONE = {
    name: "" if name in FILE_OPTIONS else -1
    for name, option in OPTIONS.items()
    if option.default is None and name not in MAZE_OPTIONS
} | {"rng_seed": -1}
_DEFAULTS = {name: option.default for name, option in OPTIONS.items() if name not in MAZE_OPTIONS}
_DEFAULTS |= _NONE | {"fixed_dice": False}

GAME_TYPE = pyspiel.GameType(
    short_name="python_tapisserie",
    long_name="La Tapisserie de Bayeux",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=SEATS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)


class TapisserieGame(pyspiel.Game):  # type: ignore[misc]
    """What `pyspiel.load_game("python_tapisserie", params)` returns."""

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        params = dict(params or {})
        given = {name: value for name, value in params.items() if value != _NONE.get(name)}
        seed = given.pop("rng_seed", None)
        self._rng = np.random.default_rng(None if seed is None else seed_number(seed))
        self.fixed_dice = flag(given.pop("fixed_dice", False), "fixed_dice")
        self.options = options = _countable(make_options(**given))
        rolls = (1 + FREE_ROLLS) * options.max_turns + options.max_extra_rolls
        self.undealt = Games(1, options)
        info = pyspiel.GameInfo(
            num_distinct_actions=self.undealt.actions.size,
            max_chance_outcomes=1,
            num_players=options.players,
            min_utility=-1 / (options.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=1 + NODES_PER_ROLL * rolls,
        )
        super().__init__(GAME_TYPE, info, params)

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own way asks for the state of the dice, which a Python game cannot give it.
        return TapisserieGame, (self.get_parameters(),), self._rng.bit_generator.state

    def __setstate__(self, dice: dict[str, Any]) -> None:
        self._rng.bit_generator.state = dice

    def new_initial_state(self) -> TapisserieState:
        return TapisserieState(self)

    def state_from(self, observation: Mapping[str, Any], seed: int | None = 0) -> TapisserieState:
        """A state that looks to player 0 as this observation of the env does. It has no past."""
        state = TapisserieState(self)
        state.hold(self.determinized(observation, seed))
        return state

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        if params:
            raise InputError("this game's observers take no parameters")
        of_tensors = partial(TensorObserver, observation_length(self.options, memory=True))
        if iig_obs_type is None:
            return of_tensors()
        if iig_obs_type.private_info == pyspiel.PrivateInfoType.ALL_PLAYERS:
            raise InputError("this game's observers show the hand of one player at most")
        shows = iig_obs_type.public_info, iig_obs_type.private_info != pyspiel.PrivateInfoType.NONE
        return (InformationStateObserver if iig_obs_type.perfect_recall else of_tensors)(*shows)

    def determinized(self, observation: Mapping[str, Any], seed: int | None) -> Games:
        batch = plugin("determinize")(observation, 1, seed, **self.options.keywords())
        games: Games = batch.raw_games()
        return games

    def next_seed(self) -> int:
        return int(self._rng.integers(MAX_SEED, dtype=np.uint64, endpoint=True))


def _countable(options: Options) -> Options:
    """With limits of millions lowered, so that OpenSpiel can count the longest game."""
    extra_rolls = min(options.max_extra_rolls, MAX_ROLLS // 2)
    turns = min(options.max_turns, (MAX_ROLLS - extra_rolls) // (1 + FREE_ROLLS))
    return dataclasses.replace(options, max_turns=turns, max_extra_rolls=extra_rolls)
