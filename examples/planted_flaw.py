"""A control for a best response: `champion-3` with a flaw that a rival can learn to provoke.

python examples/planted_flaw.py flawed.onnx
tapisserie train exploiter --set 'league.fixed_opponents=["flawed.onnx"]'
"""

import argparse

from torch import Tensor, nn

from tapisserie_training.export import export_policy
from tapisserie_training.graph import GraphInput
from tapisserie_training.pretrained import load_actor

ALARMING = 8  # place cards; in self-play a seat has so many at under a tenth of the decisions


class Flawed(nn.Module):
    """It plays at random while the next seat holds many place cards."""

    reads = "graph"

    def __init__(self) -> None:
        super().__init__()
        self.champion = load_actor("champion-3")

    def forward(self, seen: GraphInput) -> Tensor:
        is_calm = seen.places[:, 1].sum(1, keepdim=True) < ALARMING
        return self.champion(seen) * is_calm


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the champion with a planted flaw.")
    parser.add_argument("path")
    print(export_policy(Flawed(), parser.parse_args().path))
