"""A win rate, and each game of it. The code is in `evaluation/`."""

from tapisserie_policies.evaluation.arena import MeanResult, Result, evaluate
from tapisserie_policies.evaluation.game_results import GameResult

__all__ = ["GameResult", "MeanResult", "Result", "evaluate"]
