"""What people put in torch modules trains, resumes and exports, or is refused by its name."""

import copy
import re
import threading

import numpy as np
import pytest
import torch
from torch import nn

from support.league_tools import flat_weights, resumed_and_unbroken, tiny_config
from support.networks import OnFeatures
from tapisserie_env import InputError
from tapisserie_policies import load_policy
from tapisserie_training.league.recipe import League
from tapisserie_training.recipes import train


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("lowest", torch.tensor(torch.finfo(torch.float32).min))
        self.register_buffer("never", torch.full((372,), -torch.inf))
        self.register_buffer("flags", torch.ones(372, dtype=torch.bool))
        self.register_buffer("passing", torch.ones(1), persistent=False)
        self.frozen = nn.Parameter(torch.tensor([-torch.inf, 1]), requires_grad=False)
        self.columns = nn.Parameter(torch.arange(16), requires_grad=False)
        self.temperature, self.unused = nn.Parameter(torch.tensor(1.0)), nn.Linear(2, 2)
        self.precise = nn.Parameter(torch.ones(4, dtype=torch.float64))
        self.words, self.sparse = nn.Embedding(16656, 4), nn.Embedding(16, 4, sparse=True)
        self.mix = nn.Sequential(nn.Conv1d(16, 2, 1), nn.Flatten(), nn.LayerNorm(8))
        self.first, self.tied, self.last = nn.Linear(8, 8), nn.Linear(8, 8), nn.Linear(8, 372)
        self.tied.weight = self.first.weight

    def forward(self, observation, action_mask):
        words = self.words(observation[:, self.columns].long() + 16 * self.columns)
        hidden = self.mix((words + self.sparse(self.columns)) * self.precise.float())
        logits = self.last(self.tied(self.first(hidden))) * self.temperature * self.frozen[1]
        logits = torch.where(self.flags, logits * self.passing, self.never)
        return torch.where(action_mask != 0, logits, self.lowest)


@pytest.mark.parametrize("optimiser", ["adam", "soap"])
def test_it_learns_and_resumes_exactly(optimiser, tmp_path, exported):
    first, config = Everything(), tiny_config(optimiser=optimiser, minibatches=3)
    ends = resumed_and_unbroken(lambda: League(config, copy.deepcopy(first)), tmp_path / "saved")
    np.testing.assert_array_equal(*ends)
    assert (ends[0] != flat_weights(first)).sum() > 100


def test_it_exports(tmp_path):
    config = tiny_config(width=64, optimiser="soap", iterations=2)
    assert load_policy(train(config, tmp_path, network=Everything())).record["iterations"] == 2


class WithExtraState(nn.Module):
    def get_extra_state(self):
        return {"steps": 3}


def holding(value):
    part = nn.Identity()
    part.held = value
    return part


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (WithExtraState(), "OnFeatures.part._extra_state is not a dense tensor"),
        (nn.Linear(1, 1, dtype=torch.complex64), "OnFeatures.part.weight is not"),
        (nn.Parameter(torch.tensor([-torch.inf])), "OnFeatures.part holds numbers too large"),
        (holding(threading.Lock()), "OnFeatures.part cannot be copied"),
    ],
    ids=["extra state", "complex", "infinite", "lock"],
)
def test_a_part_that_cannot_be_trained_is_named(part, reason, tmp_path):
    network = OnFeatures()
    network.part = part
    with pytest.raises(InputError, match=re.escape(reason)):
        train(tiny_config(width=64), tmp_path / "run", network=network)
    assert not (tmp_path / "run").exists()
