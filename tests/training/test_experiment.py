"""The folder of a script's run."""

import json

import pytest
import torch

from support.paths import SAMPLES
from tapisserie_env import InputError
from tapisserie_training import experiment
from tapisserie_training.experiment import Experiment
from tapisserie_training.graph import GraphNetwork
from tapisserie_training.run.seed_bands import read_bands


def test_a_resume_takes_up_the_last_checkpoint_and_drops_later_lines(tmp_path, monkeypatch):
    first, second = GraphNetwork(4), GraphNetwork(4)
    run = Experiment(tmp_path, first, {"rate": 0.1})
    with monkeypatch.context() as patch:
        patch.setattr(experiment, "SAVE_SECONDS", 0)
        run.log(100, {"entropy": torch.tensor(2.0)})
    run.log(200, {"entropy": 1.5})

    assert Experiment(tmp_path, second, {"rate": 0.1}, resume=True).decisions == 100
    torch.testing.assert_close(second.state_dict(), first.state_dict(), rtol=0, atol=0)
    lines = (tmp_path / "metrics.jsonl").read_text().splitlines()
    assert [*map(json.loads, lines)] == [{"iteration": 1, "decisions": 100, "entropy": 2}]


def test_a_refusal_changes_no_file(tmp_path):
    Experiment(tmp_path, GraphNetwork(4), {"rate": 0.1}).log(1, {})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for folder, width, rate, resume, cause in (
        (tmp_path, 4, 0.1, False, "not empty"),
        (tmp_path, 4, 0.2, True, "rate = 0.1, not 0.2"),
        (tmp_path, 5, 0.1, True, "do not fit this network"),
        (tmp_path / "new", 4, 0.1, True, "no run to resume"),
    ):
        with pytest.raises(InputError, match=cause):
            Experiment(folder, GraphNetwork(width), {"rate": rate}, resume=resume)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_plot_joins_the_runs_that_differ_only_in_their_seed(tmp_path):
    for name, seed, rate in (("a", 0, 0.1), ("b", 1, 0.1), ("c", 0, 0.2)):
        run = Experiment(tmp_path / name, GraphNetwork(4), {"seed": seed, "rate": rate})
        run.log(10, {"evaluation/win_rate": seed})
    bands = read_bands([*sorted(tmp_path.iterdir()), SAMPLES / "experiment_v3"], None)
    assert [band.values.shape[0] for band in bands] == [2, 1, 1]
    assert bands[0].values.tolist() == [[0], [1]]
