"""Networks as users would write them."""

import torch
from torch import nn

from tapisserie_training.graph import Judgement


class Flat(nn.Module):
    reads = "compact"

    def __init__(self, inputs=20, middle=nn.Identity):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 4), middle(), nn.Linear(4, 372))

    def forward(self, observation, action_mask):
        return self.layers(observation[:, : self.layers[0].in_features].float())


class WithAValue(Flat):
    def forward(self, observation, action_mask):
        logits = super().forward(observation, action_mask)
        return Judgement(logits, logits[:, 0], torch.zeros(len(logits)))


class SizedForItsTask(nn.Module):
    reads = "graph"

    def __init__(self, episodes=1):
        super().__init__()
        self.layer = nn.Linear(5 * episodes, 372)

    def forward(self, seen):
        return self.layer(seen.hand.flatten(1))


class Recurrent(nn.Module):
    """Its first state is not zero."""

    def __init__(self):
        super().__init__()
        self.cell, self.score = nn.GRUCell(20, 3), nn.Linear(3, 372)
        self.first = nn.Parameter(torch.tensor([0.5, -0.25, 1.0]))

    def initial_state(self):
        return self.first

    def forward(self, observation, action_mask, state):
        state = self.cell(observation[:, :20] / 8, state)
        return 9 * self.score(state), state
