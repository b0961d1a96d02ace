"""The ladder. docs/baselines.md has its win rates."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

from support.played_games import random_game
from tapisserie_policies import arena, load_policy
from tapisserie_policies.levels import LEVELS
from tapisserie_training.tools.fit_levels import evenly_spaced


@pytest.fixture(scope="module")
def observation():
    return random_game(0, players=2).env.last()[0]


def test_each_level_plays_the_champions_move_more_often(observation):
    best = load_policy("champion", players=2).probabilities(observation).argmax()
    shares = [load_policy(name, players=2).probabilities(observation)[best] for name in LEVELS[:-1]]
    assert all(lower < higher for lower, higher in itertools.pairwise(shares))


@pytest.mark.parametrize(
    "names", [("level-15", "champion"), ("level-15@champion-2", "master@champion-2")]
)
def test_the_top_level_is_its_versions_best_player(names, observation):
    top, best = (load_policy(name, players=2) for name in names)
    assert type(top) is type(best)
    np.testing.assert_array_equal(top.probabilities(observation), best.probabilities(observation))


@pytest.mark.parametrize("temperature", [0, 0.5, 1e6])
def test_a_level_takes_a_temperature(temperature, observation):
    level = load_policy("level-1", temperature=temperature, players=2)
    assert observation["action_mask"][level.act(observation)]


def test_five_levels_apart_is_a_clear_gap():
    assert arena.evaluate("level-6", "level-1", games=40, seed=0, players=2).low > 0.7


def test_fitted_noises_are_even_steps_in_log_odds():
    # The second match is worth six steps of the fourteen, and the first eight.
    noises = evenly_spaced([100, 20, 2], expit([1.6, 1.2]))
    assert noises == [100, 90, 80, 70, 60, 50, 40, 30, 20, 17, 14, 11, 8, 5]
