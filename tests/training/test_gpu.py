"""Runs on a CUDA GPU. Without one they are skipped, and test_devices.py does what it can."""

import numpy as np
import pytest
import torch

from support.league_tools import flat_weights, tiny_config
from tapisserie_env import BatchEnv
from tapisserie_policies import load_policy
from tapisserie_training.config import load_config
from tapisserie_training.graph import GraphInput
from tapisserie_training.pretrained import load_actor
from tapisserie_training.recipes import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def on_the_gpu(architecture, processes=1, **league):
    mazes = [{"games": 6}, {"games": 4, "game": {"players": 3, "mazes": [0, 9]}}]
    usual = {"tables": mazes, "shards": 2, "bfloat16": True, "optimiser": "soap", "lookahead": 2}
    config = tiny_config(architecture=architecture, **usual | league)
    return config.model_copy(update={"device": "cuda", "processes": processes})


def assert_plays(file, **options):
    batch = BatchEnv(4, players=2, **options)
    step = batch.reset(seed=0)
    chances = load_policy(file).probabilities_batch(step.observation, step.action_mask)
    np.testing.assert_allclose((chances * step.action_mask).sum(1), 1, rtol=1e-5)


@pytest.mark.parametrize("architecture", ["actions", "episodes", "graph"])
def test_a_league_is_evaluated_and_writes_a_file_that_plays(architecture, tmp_path):
    config, measures = on_the_gpu(architecture, evaluate_every=6, evaluation_games=2), []
    assert_plays(train(config, tmp_path, on_iteration=measures.append), episodes=1)
    assert "evaluation/win_rate" in measures[-1]


def test_maskable_ppo_writes_a_file_that_plays(tmp_path):
    small = ["maskable_ppo.iterations=2", "maskable_ppo.games=8", "device=cuda"]
    assert_plays(train(load_config("quick", small), tmp_path))


@pytest.mark.parametrize("processes", [1, 2])
def test_a_resumed_run_ends_as_an_unbroken_one(processes, tmp_path, exported):
    def stop_halfway(measures):
        if measures["iteration"] == 4:
            raise InterruptedError

    config = on_the_gpu("graph", processes)
    train(config, tmp_path / "unbroken")
    with pytest.raises(InterruptedError):
        train(config, tmp_path / "resumed", on_iteration=stop_halfway)
    train(config, tmp_path / "resumed", resume=True)
    np.testing.assert_array_equal(*(flat_weights(each.cpu()) for each in exported))


@pytest.mark.parametrize("boards", [{}, {"mazes": (0, 5)}], ids=["one board", "mazes"])
def test_the_champion_scores_moves_as_on_the_cpu(boards):
    batch = BatchEnv(64, players=3, observation="compact", **boards)
    batch.reset(seed=0)
    for _ in range(80):
        step = batch.step(batch.sample_actions())
    found = []
    for device in ("cpu", "cuda"):
        seen = GraphInput(torch.tensor(step.observation, device=device), step.action_mask)
        found.append(load_actor("champion-3").to(device)(seen).cpu()[step.action_mask != 0])
    torch.testing.assert_close(*found, rtol=1e-3, atol=0.02)
