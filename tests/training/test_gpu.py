"""Runs on a CUDA GPU. Without one they are skipped."""

import pytest
import torch

from support.networks import Flat, Recurrent
from support.stored_moves import positions
from support.tiny_runs import at_iteration, fail, outcome, tiny_config
from tapisserie_policies.arena import evaluate
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.recipes import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("make", [GraphNetwork, Flat, Recurrent])
def test_a_run_uses_it_and_writes_a_file_that_plays(make, tmp_path):
    config = tiny_config(opponents=["self", "snapshots"], snapshots=2, ratings=1)
    file = train(config, tmp_path, network=(network := make()))
    assert next(network.parameters()).is_cuda
    assert evaluate(file, "random", games=2, **config.game).games == 2


@pytest.mark.parametrize("processes", [1, 2])
def test_a_resumed_run_ends_as_an_unbroken_one(processes, tmp_path, no_export):
    config = tiny_config(processes=processes, task="mazes")
    train(config, tmp_path / "unbroken")
    with pytest.raises(ArithmeticError):
        train(config, tmp_path / "resumed", on_iteration=at_iteration(2, fail))
    train(None, tmp_path / "resumed", resume=True)
    assert outcome(tmp_path / "resumed") == outcome(tmp_path / "unbroken")


@pytest.mark.parametrize("boards", [{}, {"mazes": (0, 5)}], ids=["one board", "mazes"])
def test_the_network_scores_moves_as_on_the_cpu(boards):
    network, (observations, masks) = GraphNetwork(), positions(players=3, **boards)
    found = [
        network.to(device)(
            GraphInput(torch.tensor(observations, device=device), masks)
        ).logits.cpu()
        for device in ("cpu", "cuda")
    ]
    torch.testing.assert_close(*found, rtol=1e-3, atol=0.02)
