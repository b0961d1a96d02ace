"""A network for any board and any number of players, on the compact view and the graph."""

from tapisserie_training.graph.inputs import GraphInput
from tapisserie_training.graph.network import GraphNetwork, Judgement

__all__ = ["GraphInput", "GraphNetwork", "Judgement"]
