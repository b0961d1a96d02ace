"""Our one network, for any board, table and option, and what it reads."""

from tapisserie_training.graph.inputs import GraphInput
from tapisserie_training.graph.network import Appraisal, GraphNetwork, Judgement

__all__ = ["Appraisal", "GraphInput", "GraphNetwork", "Judgement"]
