"""Importing this registers the game with OpenSpiel, as `python_tapisserie`."""

import pyspiel

from tapisserie_env.openspiel.game import GAME_TYPE, TapisserieGame

__all__ = ["TapisserieGame"]

pyspiel.register_game(GAME_TYPE, TapisserieGame)
