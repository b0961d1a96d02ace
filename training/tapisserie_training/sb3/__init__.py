"""For sb3-contrib's MaskablePPO: our policies, and the recipe that a config can name."""

from tapisserie_training.sb3.graph_policy import GraphPolicy

__all__ = ["GraphPolicy"]
