"""A chart of several runs, with a band over their seeds."""

import json

import numpy as np
import pytest

from support.tiny_runs import tiny_config
from tapisserie_cli.main import main
from tapisserie_training.config import Config
from tapisserie_training.experiment import Experiment
from tapisserie_training.experiment.seed_bands import read_bands
from tapisserie_training.graph import GraphNetwork
from tapisserie_training.recipes import train


def write_run(folder, rates, **settings):
    folder.mkdir()
    (folder / "config.toml").write_text(Config(**settings).to_toml())
    lines = [
        {"iteration": n, "decisions": 100 * n}
        | ({} if rate is None else {"evaluation/win_rate": rate})
        for n, rate in enumerate(rates, 1)
    ]
    (folder / "metrics.jsonl").write_text("\n".join(map(json.dumps, lines)) + '\n{"iterat')
    return folder


def test_runs_that_differ_in_seed_share_a_band_as_far_as_all_have_come(tmp_path):
    first = write_run(tmp_path / "a", [0.1, None, 0.3, 0.4])
    wider = write_run(tmp_path / "b", np.arange(60.0), width=8)
    second = write_run(tmp_path / "c", [0.2, 0.9, 0.5], seed=1, device="cpu")
    band, other = read_bands([first, wider, second, first], None)
    assert (band.measure, band.name) == ("evaluation/win_rate", str(first))
    assert (band.decisions.tolist(), band.values.tolist()) == ([100, 300], [[0.1, 0.3], [0.2, 0.5]])
    assert other.values.tolist() == [list(np.arange(0.5, 60, 2))]


def test_a_folder_of_runs_plots_each_once_and_names_one_that_measured_nothing(tmp_path):
    first = write_run(tmp_path / "a", [0.1, 0.2])
    write_run(tmp_path / "b", [0.3, 0.4], seed=1)
    (tmp_path / "latest").symlink_to(first)
    (tmp_path / "crashed").mkdir()
    with pytest.warns(UserWarning, match="crashed has no measurements"):
        (band,) = read_bands([tmp_path, first / "policy.onnx"], None)
    assert band.values.tolist() == [[0.1, 0.2], [0.3, 0.4]]


def test_seeds_share_a_band_on_other_processes_and_with_other_evaluations(tmp_path):
    even = write_run(tmp_path / "a", [None, 0.2, None, 0.4, None, 0.6], processes=2)
    thirds = [None, None, 0.5, None, None, 0.8]
    other = write_run(tmp_path / "b", thirds, seed=1, ratings=3)
    (band,) = read_bands([even, other], None)
    assert band.decisions.tolist() == [300, 600]
    np.testing.assert_allclose(band.values, [[0.3, 0.6], [0.5, 0.8]])


def test_whatever_is_in_runs_is_plotted_by_what_it_measured(tmp_path, no_export, capsys):
    train(tiny_config(opponents="novice"), tmp_path / "among novice")
    train(tiny_config(), tmp_path / "self-play")
    with Experiment(tmp_path / "script", GraphNetwork(4), {}) as run:
        run.log(10, {"entropy": 1, "rollout/success_rate": 0.5})
    bands = read_bands(sorted(tmp_path.iterdir()), None)
    assert [band.measure for band in bands] == [
        "win_rate/novice",
        "rollout/success_rate",
        "entropy",
    ]
    (tmp_path / "notes.txt").touch()
    assert main(["plot", *map(str, tmp_path.iterdir()), "--out", str(tmp_path / "runs.png")]) == 0
    assert "left out: " + str(tmp_path / "notes.txt") in capsys.readouterr().err


def test_the_command_draws_any_folders_name_and_says_what_is_missing(tmp_path, capsys):
    run, out = str(write_run(tmp_path / "$\\bad$", [0.1, 0.2])), tmp_path / "chart.png"
    assert main(["plot", run, "--out", str(out)]) == 0
    assert out.read_bytes().startswith(b"\x89PNG")
    for words, message in (
        ([run, "--measure", "decision"], "did you mean 'decisions'"),
        ([str(tmp_path / "nothing")], "no measurements in metrics.jsonl"),
    ):
        assert main(["plot", *words, "--out", str(out)]) == 2
        assert message in capsys.readouterr().err
