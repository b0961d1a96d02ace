"""The actor and the critic, and the features that they read."""

from tapisserie_training.network.actor import Scorer

__all__ = ["Scorer"]
