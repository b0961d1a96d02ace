"""The actor and the critic, and what a network of your own must look like."""

from tapisserie_training.network.actor import ActionScorer
from tapisserie_training.network.twin.scorer import Scorer

__all__ = ["ActionScorer", "Scorer"]
