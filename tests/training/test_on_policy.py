"""The league learns from the policy that played, and exports nothing that it did not train."""

import numpy as np
import pytest
from torch import nn

from support.games_in_play import positions, seen_by_movers
from support.league_tools import SHORT_GAME, TINY, tiny_config
from support.networks import Flat, OnFeatures
from support.paths import SAMPLES
from tapisserie_env import InputError
from tapisserie_env.options import make_options
from tapisserie_policies import load_policy
from tapisserie_policies.policy_file import PolicyFile
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.config import Config
from tapisserie_training.league.recipe import League
from tapisserie_training.network import ActionScorer, Scorer
from tapisserie_training.pretrained import load_actor
from tapisserie_training.recipes import train
from tapisserie_training.workers import TaskRunner

LOAD_ACTOR = "tapisserie_training.pretrained:load_actor"


class Wrapped(nn.Module):
    reads = "features_v2"

    def __init__(self):
        super().__init__()
        self.inner = load_actor("champion-2")

    def forward(self, features):
        return self.inner(features)


def hooked():
    actor = load_actor("champion-2")
    actor.register_forward_hook(lambda _module, _inputs, scores: scores / 5)
    return actor


WAYS = {
    "ours": ({}, None),
    "ours, episodes": ({"architecture": "episodes"}, None),
    "ours, torch features": ({"compiled_features": False}, None),
    "init": ({"init": "champion"}, None),
    "init, episodes": ({"init": "champion", "architecture": "episodes"}, None),
    "init, the first": ({"init": "champion-1"}, None),
    "loaded": ({}, lambda: load_actor("champion-2")),
    "loaded, episodes": ({"architecture": "episodes"}, lambda: load_actor("champion-2")),
    "loaded, actions": ({"architecture": "actions"}, lambda: load_actor("champion-2")),
    "loaded, the third": ({}, lambda: load_actor("champion-3")),
    "loaded, the first": ({}, lambda: load_actor("champion-1")),
    "loaded, the first, episodes": ({"architecture": "episodes"}, lambda: load_actor("champion-1")),
    "loaded and named": (
        {"network": LOAD_ACTOR, "network_arguments": {"source": "champion-2"}},
        None,
    ),
    "loaded and wrapped": ({"architecture": "episodes"}, Wrapped),
    "loaded and hooked": ({}, hooked),
    "an ActionScorer": ({}, lambda: ActionScorer(4)),
    "a Scorer": ({}, lambda: Scorer(make_options(), 4)),
    "with dropout": ({}, lambda: OnFeatures(dropout=0.5)),
    "with batch statistics": ({}, Flat),
}


@pytest.mark.parametrize("way", WAYS)
def test_kl_is_zero_at_a_learning_rate_of_zero(way, tmp_path, exported):
    settings, make = WAYS[way]
    league = TINY | {"iterations": 2, "stages": [], "learning_rate": [0, 0]}
    del league["critic_width"]
    config, seen = Config(recipe="league", game=SHORT_GAME, league=league, **settings), []
    train(config, tmp_path, on_iteration=seen.append, network=make and make())
    assert [measures["kl"] for measures in seen] == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize("name", ["champion-1", "champion-2"])
def test_a_loaded_actor_goes_out_as_sharp_as_it_came_in(name, tmp_path, exported):
    actor, seen = load_actor(name), seen_by_movers(positions(steps=20))
    league = {"iterations": 1, "steps": 2, "learning_rate": [0, 0]}
    train(Config(recipe="league", league=league), tmp_path, network=actor)
    for module in (*exported, actor, load_actor(tmp_path), load_actor(tmp_path, load_actor(name))):
        found = NetworkPolicy(module, make_options()).probabilities_batch(*seen)
        np.testing.assert_allclose(found, load_policy(name).probabilities_batch(*seen), atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "trained"),
    [
        ({"lookahead": 1}, ["win_chance", "move_chance"]),
        ({}, ["win_chance"]),
        ({"lookahead": 1, "imitation_iterations": 2}, ["win_chance"]),
        ({"lookahead": 1, "critic_warmup": 2}, []),
        ({"lookahead": 1, "pool_share": 0, "outsider_share": 1}, []),
    ],
    ids=str,
)
def test_only_the_chances_that_were_trained_are_measured_and_given(settings, trained):
    league = League(tiny_config(architecture="episodes", **settings))
    measures = league.iterate(TaskRunner()) | league.iterate(TaskRunner())
    policy = NetworkPolicy(league.result()[0], league.options)
    found = policy.predict(*seen_by_movers(positions(steps=1)), np.zeros((16, 0)))
    given = {"win_chance": found.win_chance, "move_chance": found.move_chances}
    assert [name for name, chances in given.items() if chances is not None] == trained
    assert not trained or [name for name in given if f"{name}_error" in measures] == trained


def test_a_file_from_a_run_without_lookahead_has_no_chances_of_moves(tmp_path):
    new = load_policy(train(tiny_config(architecture="episodes", iterations=1), tmp_path))
    old = (SAMPLES / "episodes_run_v2" / "policy.onnx").read_bytes()
    old = PolicyFile(old.replace(b'"lookahead": 2', b'"lookahead": 0'), make_options())
    seen = seen_by_movers(positions(steps=1))
    for policy in (new, old):
        assert policy.win_chance_batch(*seen).shape == (16,)
        with pytest.raises(InputError, match="does not estimate each move's"):
            policy.move_chances_batch(*seen)
