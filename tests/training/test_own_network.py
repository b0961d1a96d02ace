"""The league with a user's module: from Python or named in a config, and refused in good time."""

import copy
import re
import shutil

import numpy as np
import pytest
import torch

from support.league_tools import SHORT_GAME, flat_weights, resumed_and_unbroken, tiny_config
from support.networks import Flat, OnFeatures, Recurrent
from support.onnx_models import counting_model, saved
from support.paths import ROOT, SAMPLES
from tapisserie_cli.main import main
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.mazes import generate_board
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.config import Config, load_config
from tapisserie_training.league.recipe import League
from tapisserie_training.pretrained import load_actor
from tapisserie_training.recipes import train
from tapisserie_training.workers import TaskRunner


def own_config(**league):
    return tiny_config(width=64, **league)


def test_a_module_on_features_learns_to_beat_random():
    game = {"players": 2, "episodes": 2}
    shape = {"tables": [{"games": 128}], "steps": 16, "minibatches": 4, "stages": []}
    pace = {"learning_rate": [0.01, 0.003], "average": 0.5, "pool_share": 0, "outsider_share": 0}
    torch.manual_seed(0)
    network = OnFeatures(16)
    league = League(tiny_config(game, critic_width=16, iterations=25, **shape, **pace), network)

    def win_rate():
        return evaluate(
            NetworkPolicy(network, league.options), "random", games=100, **game
        ).win_rate

    before = win_rate()
    while league.progress < 1:
        league.iterate(TaskRunner())
    assert before < 0.8 <= win_rate()


def test_a_module_on_observations_without_memory_is_trained_exported_and_loaded_back(tmp_path):
    network = Flat()
    network.layers[1] = torch.nn.LazyLinear(372)
    before = flat_weights(network.layers[0])
    policy = load_policy(train(own_config(bfloat16=True), tmp_path, network=network))
    assert (policy.memory, policy.record["network"]) == (False, "Flat")
    assert (flat_weights(network.layers[0]) != before).any()

    actor, now = load_actor(tmp_path, Flat()), BatchEnv(5, memory=False).reset(seed=0)
    assert torch.equal(actor.layers[0].running_mean, network.layers[0].running_mean)
    logits = actor(torch.tensor(now.observation), None).masked_fill(
        torch.tensor(now.action_mask) == 0, -1e9
    )
    found = policy.probabilities_batch(now.observation, now.action_mask)
    np.testing.assert_allclose(found, logits.softmax(1).detach(), atol=1e-4)
    with pytest.raises(InputError, match="pass one as network"):
        load_actor(tmp_path)


def test_a_module_with_dropout_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(League, "_rehearse", lambda self: None)
    first = OnFeatures(dropout=0.5)
    ends = resumed_and_unbroken(
        lambda: League(own_config(), copy.deepcopy(first)), tmp_path / "saved"
    )
    np.testing.assert_array_equal(*ends)


def test_only_the_config_that_is_passed_runs_the_code_that_it_names(tmp_path, monkeypatch):
    folder, run, witness = tmp_path / "idea", tmp_path / "run", tmp_path / "ran"
    folder.mkdir()
    code = (ROOT / "tests/support/networks.py").read_text() + f"open({str(witness)!r}, 'w').close()"
    (folder / "nets.py").write_text(code)
    named = 'network = "nets.py:OnFeatures"\nnetwork_arguments = { hiddenSize = 3 }\n'
    (folder / "idea.toml").write_text(named + own_config().to_toml())
    monkeypatch.chdir(tmp_path)
    assert (
        main(["train", "idea/idea.toml", "--out", "run", "--set", "network_arguments.hiddenSize=5"])
        == 0
    )
    witness.unlink()

    assert load_policy(run, board=generate_board(0, 6, 6)).record["network"] == "OnFeatures"
    assert load_config(run / "config.toml").network == f"{folder / 'nets.py'}:OnFeatures"
    load_actor(run, OnFeatures(5))
    assert main(["plot", "run", "--measure", "entropy", "--out", "plot.png"]) == 0
    with pytest.raises(InputError, match=r"ActionScorer does not fit .* a network of your own"):
        train(own_config().model_copy(update={"init": str(run)}), tmp_path / "next")
    assert not witness.exists()

    shutil.move(folder / "nets.py", tmp_path)
    with pytest.raises(InputError, match=r"nets\.py"):
        train(load_config(run / "config.toml"), run, resume=True)


class PerDecision(OnFeatures):
    def forward(self, features):
        return features.table[:, 0]


class Branching(OnFeatures):
    def forward(self, features):
        scores = super().forward(features)
        return scores if scores.sum() > 0 else -scores


class Centred(OnFeatures):
    def forward(self, features):
        scores = super().forward(features)
        return 50 * scores * features.table[:, 0].mean()


MAZES = {"tables": [{"games": 4, "mazes": {}}], "stages": []}
LATER_BOARD = {
    "stages": [{"after": 3, "change": {"tables": [{"game": {"board": generate_board(1)}}]}}]
}


@pytest.mark.parametrize(
    ("network", "league", "reason"),
    [
        (PerDecision(), {}, "a score for each candidate"),
        (Flat(actions=81), {}, "must return logits of shape (192, 372), not (192, 81)"),
        (Flat(inputs=1041), {}, "fails on observations of memory=False"),
        (Branching(), {}, "cannot be exported to ONNX"),
        (Centred(), {}, "must depend on that row alone"),
        (Recurrent(), {}, "no network with a state"),
        (OnFeatures().requires_grad_(False), {}, "no weights to train"),
        (OnFeatures, {}, "an instance of torch.nn.Module"),
        (Flat(), MAZES, "train on one board"),
        (Flat(), LATER_BOARD, "train on one board"),
        (None, MAZES | {"fixed_opponents": [str(SAMPLES / "policy_v1.onnx")]}, "tied to one board"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_work_is_refused_before_the_run_has_a_folder(network, league, reason, tmp_path):
    with pytest.raises(InputError, match=re.escape(reason)):
        train(own_config(**league), tmp_path / "run", network=network)
    assert not (tmp_path / "run").exists()


def test_an_opponent_with_a_state_is_refused(tmp_path):
    with pytest.raises(InputError, match="keeps a state"):
        League(own_config(fixed_opponents=[str(saved(counting_model(), tmp_path))]))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"network": "OnFeatures"}, "looks like"),
        ({"network": "no_such_module:Net"}, "No module named"),
        ({"network": "support.networks:Absent"}, "Absent"),
        ({"network": "support.networks:SORTS"}, "not a callable"),
        ({"network": "pathlib:Path"}, "must give a torch module"),
        ({"network": "support.networks:Flat", "network_arguments": {"size": 1}}, "'size'"),
        ({"network": "a:B", "network_arguments": {"clip": float("inf")}}, "only finite numbers"),
        ({"network": "support.networks:Flat", "recipe": "maskable_ppo"}, "only recipe"),
    ],
)
def test_a_wrong_name_is_refused(settings, reason, tmp_path):
    with pytest.raises(ValueError, match=reason):
        train(Config(**{"recipe": "league", "game": SHORT_GAME} | settings), tmp_path / "run")
