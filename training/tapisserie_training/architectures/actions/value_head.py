"""The critic of the MaskablePPO recipe: a head on the actor's summary of one seat's observation."""

import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_policies.features_v1 import Features, FeatureView
from tapisserie_training.architectures.critics import unless_won
from tapisserie_training.architectures.decisions import FeatureDecisions, as_tensors
from tapisserie_training.architectures.interface import device_of
from tapisserie_training.network import ActionScorer


def value_head(summary_size: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(summary_size, width), nn.ReLU(), nn.Linear(width, 1))


class ObservingCritic(nn.Module):
    """That head with the actor beneath it. It learned only from seats that were to act."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.actor = ActionScorer(width)
        self.head = value_head(self.actor.summary_size, width)

    def forward(self, features: Features[Tensor]) -> Tensor:
        values: Tensor = self.head(self.actor.summarise(features))[:, 0]
        return values

    def values(self, batch: BatchEnv) -> Tensor:
        """[game, seat], by absolute seat."""
        view, by_seat = FeatureView(**batch.options.keywords()), []
        for seat in range(batch.options.players):
            seen = as_tensors(view(*batch.observe(seat, memory=True).values()))
            by_seat.append(self.forward(FeatureDecisions(seen).to(device_of(self)).features))
        return unless_won(torch.stack(by_seat, dim=1), batch)
