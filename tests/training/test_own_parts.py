"""A user's network with a chance of winning, side losses and a critic of its own."""

import re

import numpy as np
import pytest
import torch
from torch import nn

from support.games_in_play import positions, seen_by_movers
from support.league_tools import flat_weights, resumed_and_unbroken, tiny_config
from support.networks import OnFeatures
from tapisserie_env import InputError, fields
from tapisserie_env.layout import STATE
from tapisserie_policies import load_policy
from tapisserie_training.graph import GraphNetwork
from tapisserie_training.league.recipe import League
from tapisserie_training.recipes import train
from tapisserie_training.workers import TaskRunner

pytestmark = pytest.mark.filterwarnings("ignore:width has no effect")


class StateCritic(nn.Linear):
    def __init__(self, seats=6):
        super().__init__(STATE.itemsize, 2 * seats)

    def forward(self, states):
        return super().forward(states.float() / 50).unflatten(1, (-1, 2))


class Whole(nn.Module):
    def __init__(self):
        super().__init__()
        self.moves, self.chance = nn.Linear(1041, 372), nn.Linear(1041, 1)
        self.guess = nn.Parameter(torch.zeros(55))

    def forward(self, observation, action_mask):
        return self.moves(observation.float() / 50)

    def win_log_odds(self, observation, action_mask):
        return self.chance(observation.float() / 50)[:, 0]

    def side_losses(self, observation, action_mask, holders):
        assert ((holders == 0).numpy() == fields(observation.numpy())["hand"]).all()
        return {"guess_error": (self.guess - (holders == 6).float()).square().mean()}

    def make_critic(self):
        return StateCritic()


def test_each_part_is_trained_and_the_file_has_the_chance(tmp_path):
    network, measures = Whole(), []
    parts = network.moves, network.chance, nn.ParameterList([network.guess])
    before = [*map(flat_weights, parts)]
    policy = load_policy(
        train(tiny_config(), tmp_path, on_iteration=measures.append, network=network)
    )
    assert all((flat_weights(part) != old).any() for part, old in zip(parts, before, strict=True))
    assert measures[-1].keys() >= {"guess_error", "win_chance_error", "value_error"}
    seen = seen_by_movers(positions(steps=5))
    expected = network.win_log_odds(*map(torch.tensor, seen)).sigmoid().detach()
    np.testing.assert_allclose(policy.win_chance_batch(*seen), expected, atol=0.05)


def test_its_own_critic_learns_and_resumes_exactly(tmp_path, exported):
    def make():
        torch.manual_seed(0)
        return League(tiny_config(), Whole())

    np.testing.assert_array_equal(*resumed_and_unbroken(make, tmp_path / "saved"))
    league = make()
    before = flat_weights(league.learner.critic)
    league.iterate(TaskRunner())
    assert len(before) == len(flat_weights(StateCritic()))
    assert (flat_weights(league.learner.critic) != before).any()


def test_a_network_on_the_graph_trains_on_any_boards_and_learns_what_it_played(exported):
    tables = [{"games": 3}, {"games": 3, "game": {"players": 3, "episodes": 2}, "mazes": {}}]
    network = GraphNetwork(8, 1)
    nn.init.normal_(network.mix.weight)
    league = League(tiny_config(tables=tables, learning_rate=[0, 0]), network)
    assert league.iterate(TaskRunner())["kl"] == pytest.approx(0, abs=1e-6)


def changed(network, **methods):
    vars(network).update(methods)
    return network


@pytest.mark.parametrize(
    ("network", "architecture", "reason"),
    [
        (changed(OnFeatures(), win_log_odds=len), "actions", "learns no chance of winning"),
        (changed(Whole(), make_critic=list), "actions", "make_critic must give a torch module"),
        (changed(Whole(), make_critic=lambda: StateCritic(2)), "actions", "6, 2), not"),
        (changed(Whole(), side_losses=lambda *_: 1), "actions", "one number for each name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_part_is_named(network, architecture, reason, exported):
    with pytest.raises(InputError, match=re.escape(reason)):
        League(tiny_config(architecture=architecture), network).iterate(TaskRunner())
