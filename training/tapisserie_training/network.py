"""The released names of the first champion's actor."""

from tapisserie_training.architectures.actions.actor import ActionScorer
from tapisserie_training.architectures.actions.twin.scorer import Scorer

__all__ = ["ActionScorer", "Scorer"]
