"""Elo ratings. The code is in `evaluation/`."""

from tapisserie_policies.evaluation.ratings import Rating, Tournament, round_robin

__all__ = ["Rating", "Tournament", "round_robin"]
