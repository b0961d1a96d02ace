"""OpenSpiel's `Game`: the options as parameters, and the source of all chance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyspiel

from tapisserie_env.core.games import Games
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.openspiel.observers import InformationStateObserver, TensorObserver
from tapisserie_env.openspiel.state import TapisserieState
from tapisserie_env.options import FILE_OPTIONS, OPTIONS, make_options
from tapisserie_env.utils.arguments import MAX_SEED, seed_number
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.plugins import plugin

DECISIONS_PER_TURN = 100  # OpenSpiel wants a bound; the mean is under 3
MAX_LENGTH = 2**29  # twice this must fit its 32-bit counts

# A parameter cannot be None, so these stand for it.
_NONE = {
    name: "" if name in FILE_OPTIONS else -1
    for name, option in OPTIONS.items()
    if option.default is None
} | {"rng_seed": -1}
_DEFAULTS = {name: option.default for name, option in OPTIONS.items()} | _NONE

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
        self.options = options = make_options(**given)
        self.undealt = Games(1, options)
        info = pyspiel.GameInfo(
            num_distinct_actions=self.undealt.actions.size,
            max_chance_outcomes=1,
            num_players=options.players,
            min_utility=-1 / (options.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=min(DECISIONS_PER_TURN * (options.max_turns + 1), MAX_LENGTH),
        )
        super().__init__(GAME_TYPE, info, params)

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own way asks for the state of the dice, which a Python game cannot give it.
        return TapisserieGame, (self.get_parameters(),)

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
        if iig_obs_type is None:
            return TensorObserver()
        is_own = iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if not (is_own and iig_obs_type.public_info):
            raise InputError("this game's observers show the table with one player's hand")
        return InformationStateObserver() if iig_obs_type.perfect_recall else TensorObserver()

    def determinized(self, observation: Mapping[str, Any], seed: int | None) -> Games:
        batch = plugin("determinize")(observation, 1, seed, **self.options.keywords())
        games: Games = batch.raw_games()
        return games

    def next_seed(self) -> int:
        return int(self._rng.integers(MAX_SEED, dtype=np.uint64, endpoint=True))
