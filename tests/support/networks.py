"""Networks as users would write them."""

import torch
from torch import nn

from tapisserie_policies.stored.features_v1 import COLUMNS

SORTS = ("moves", "sends", "interactions")


class OnFeatures(nn.Module):
    def __init__(self, hiddenSize=4, dropout=0.0):  # noqa: N803
        super().__init__()
        self.first = nn.ModuleList(nn.Linear(len(COLUMNS[sort]), hiddenSize) for sort in SORTS)
        self.last = nn.Sequential(nn.ReLU(), nn.Dropout(dropout), nn.Linear(hiddenSize, 1))

    def forward(self, features):
        hidden = [
            layer(getattr(features, sort)) for layer, sort in zip(self.first, SORTS, strict=True)
        ]
        return self.last(torch.cat(hidden))[:, 0]


class Flat(nn.Module):
    memory = False

    def __init__(self, inputs=903, actions=372):
        super().__init__()
        self.layers = nn.Sequential(nn.BatchNorm1d(inputs), nn.Linear(inputs, actions))

    def forward(self, observation, action_mask):
        return self.layers(observation.float())


class Recurrent(nn.Module):
    """Its first state is not zero."""

    def __init__(self):
        super().__init__()
        self.cell, self.score = nn.GRUCell(len(COLUMNS["table"]), 3), OnFeatures()
        self.first = nn.Parameter(torch.tensor([0.5, -0.25, 1.0]))

    def initial_state(self):
        return self.first

    def forward(self, features, state):
        state = self.cell(features.table, state)
        return 9 * self.score(features) * state.sum(1)[features.rows], state
