"""Weights that a run starts from, and that load as torch modules."""

import shutil

import numpy as np
import pytest
import torch

from support.games_in_play import positions, seen_by_movers
from support.league_tools import SHORT_GAME, flat_weights, tiny_config
from support.networks import OnFeatures
from support.paths import SAMPLES
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.options import make_options
from tapisserie_env.policy_names import CHAMPION
from tapisserie_policies import load_policy
from tapisserie_training.architectures.interface import interface_of
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.config import Config, load_config
from tapisserie_training.pretrained import load_actor, load_critic
from tapisserie_training.recipes import train


def in_mid_game(games=64, steps=60):
    batch, policy = BatchEnv(games, players=2, autoreset=False), load_policy("champion-2")
    batch.reset(seed=0)
    for _ in range(steps):
        batch.step(policy.act_batch(*batch.observe().values()))
    return batch


def assert_plays_as(actor, policy):
    seen = in_mid_game().observe().values()
    interface = interface_of(actor)
    (features,) = interface.read(interface.view(), *seen).inputs
    logits = torch.full((64, 372), -torch.inf).index_put(
        (features.rows, features.actions), actor(features)
    )
    np.testing.assert_allclose(
        logits.softmax(1).detach(), policy.probabilities_batch(*seen), atol=5e-4
    )


@pytest.mark.parametrize("name", ["Champion-1", "champion-2"])
def test_a_champions_actor_plays_as_its_file_does(name):
    assert_plays_as(load_actor(name), load_policy(name))


PLACES = [f"{kind}{episode:02}" for episode in range(11) for kind in "PZ"]


@pytest.mark.parametrize(
    "others",
    [None, "EXC DRW", "LIO EXC DRW LIO CRN CRN DG1 DG2 CRW", "EXC " + "DRW " * 200],
    ids=["built in", "no lion, dog or crow", "two lions", "long"],
)
def test_the_third_champions_actor_plays_as_its_file_does(others, tmp_path):
    (tmp_path / "board.txt").write_text("-".join(["STA", *PLACES, *(others or "").split()]))
    game = {"board": tmp_path / "board.txt"} if others else {}
    policy = load_policy("champion-3", **game)
    seen = seen_by_movers(positions(steps=100, every=50, players=3, **game))
    actor = NetworkPolicy(load_actor("champion-3"), policy.options)
    found, expected = (each.probabilities_batch(*seen) for each in (actor, policy))
    assert found == pytest.approx(expected, abs=2e-3)


def test_the_bare_name_is_todays_champion():
    assert (flat_weights(load_actor("Champion")) == flat_weights(load_actor(CHAMPION))).all()


@pytest.mark.parametrize(
    ("shape", "meant"),
    [
        ({}, "champion-3"),
        ({"architecture": "episodes"}, "champion-2"),
        ({"width": 64}, "champion-2"),
    ],
    ids=str,
)
def test_a_run_starts_from_the_latest_champion_of_its_shape(shape, meant, tmp_path, exported):
    for iterations in (1, 2):
        league = {"iterations": iterations, "steps": 2, "tables": [{"games": 4}]}
        config = Config(recipe="league", init="champion", game=SHORT_GAME, league=league, **shape)
        train(config, tmp_path, resume=iterations == 2)
        assert load_config(tmp_path / "config.toml").init == meant


def test_each_champions_critic_foresees_who_wins():
    batch, policy = in_mid_game(400, steps=300), load_policy("champion-2")
    critics = map(load_critic, ("champion-1", "champion-2", "champion-3"))
    favourites = np.array([critic.values(batch).argmax(1).numpy() for critic in critics])
    while len(going := np.flatnonzero(~batch.over)):
        batch.step(policy.act_batch(*batch.observe(games=going).values()), games=going)
    assert (favourites == batch.winners).mean(axis=1).min() > 0.58


@pytest.mark.parametrize(
    "sample", ["league_run_v1", "league_run_v2", "episodes_run_v2", "maskable_run_v1"]
)
def test_a_stored_run_resumes_and_gives_its_actor_and_its_critic(sample, tmp_path, exported):
    run = shutil.copytree(SAMPLES / sample, tmp_path / "run")
    budget = f"{load_config(run / 'config.toml').recipe}.iterations=5"
    train(load_config(run / "config.toml", [budget]), run, resume=True)
    assert '"iteration": 5' in (run / "metrics.jsonl").read_text()
    assert_plays_as(load_actor(run), NetworkPolicy(*exported, make_options()))
    values = load_critic(SAMPLES / sample).values(in_mid_game())
    assert values.shape == (64, 2)
    assert values.std() > 0


def test_a_run_starts_from_the_champion_with_its_widths_and_warms_up_the_critic_alone(tmp_path):
    league = {
        "iterations": 2,
        "critic_warmup": 2,
        "steps": 4,
        "tables": [{"games": 8}],
        "imitation_iterations": 9,
    }
    config = Config(recipe="league", init=" Champion 2", game=SHORT_GAME, league=league)
    policy = load_policy(train(config, tmp_path))
    assert policy.record["config"]["init"] == "champion-2"
    assert policy.record["config"]["league"]["critic_width"] == 96
    assert_plays_as(load_actor("champion-2"), policy)
    moved = flat_weights(load_critic(tmp_path)) - flat_weights(load_critic("champion-2"))
    assert 0 < abs(moved).max() < 0.05


@pytest.mark.parametrize("recipe", ["league", "maskable_ppo"])
@pytest.mark.parametrize("sample", ["league_run_v2", "maskable_run_v1"])
def test_either_recipe_starts_from_either_and_resumes_without_it(
    recipe, sample, tmp_path, exported
):
    source = shutil.copytree(SAMPLES / sample, tmp_path / "source")
    expected = flat_weights(load_actor(source))
    settings = {"steps": 4, "minibatches": 1, "learning_rate": [0, 0]}
    for iterations in (1, 2):
        section = {recipe: settings | {"iterations": iterations}}
        config = Config(recipe=recipe, init=str(source), seed=77, game=SHORT_GAME, **section)
        train(config, tmp_path / "run", resume=iterations == 2)
        shutil.rmtree(source, ignore_errors=True)
        assert (flat_weights(load_actor(tmp_path / "run")) == expected).all()


@pytest.mark.parametrize(
    ("init", "width", "network", "reason"),
    [
        ("champion-1", 32, None, "does not fit the actor of champion-1, which is .* width = 64"),
        ("champion-1", 64, None, "critic_width = 96"),
        ("champion-2", 64, None, 'ours of architecture = "episodes"'),
        ("champion", 32, None, 'ours of architecture = "graph"'),
        ("champion-2", 64, OnFeatures(), "OnFeatures does not fit"),
        (str(SAMPLES / "policy_v1.onnx"), 64, None, "nor the folder of a run"),
    ],
)
def test_weights_that_do_not_fit_are_refused_before_the_run_has_a_folder(
    init, width, network, reason, tmp_path
):
    config = Config(**tiny_config(width=width).resolved(), init=init)
    with pytest.raises(InputError, match=reason):
        train(config, tmp_path / "run", network=network)
    assert not (tmp_path / "run").exists()


def test_maskable_ppo_says_which_champion_it_can_start_from(tmp_path):
    with pytest.raises(InputError, match='start from "champion-1"'):
        train(Config(recipe="maskable_ppo", init="champion"), tmp_path)
