"""Following runs: a caller's function, periodic policy files, and a chart over seeds."""

import json

import numpy as np
import pytest
import torch

from support.league_tools import tiny_config
from tapisserie_cli.main import main
from tapisserie_policies import load_policy
from tapisserie_training.config import Config, load_config
from tapisserie_training.recipes import train
from tapisserie_training.run import logs, loop
from tapisserie_training.run.checkpoints import load_checkpoint
from tapisserie_training.run.seed_bands import read_bands

RECIPES = {
    "league": tiny_config(iterations=3, stages=[]).resolved(),
    "maskable_ppo": {
        "recipe": "maskable_ppo",
        "width": 4,
        "maskable_ppo": {"iterations": 3, "games": 4, "steps": 4},
    },
}


@pytest.fixture(params=RECIPES)
def settings(request, monkeypatch):
    """The last export is skipped, as it takes seconds."""
    export = loop.write_policy_file

    def only_snapshots(network, path, *rest):
        return path.name == "policy.onnx" or export(network, path, *rest)

    monkeypatch.setattr(loop, "write_policy_file", only_snapshots)
    monkeypatch.setattr(logs, "plot_curves", lambda *_: None)
    return RECIPES[request.param]


def test_a_function_gets_what_the_log_does_and_may_stop_the_run(settings, tmp_path):
    config, seen = Config.model_validate(settings), []

    def stop_after_two(measures):
        seen.append(measures)
        if measures["iteration"] == 2:
            raise LookupError

    with pytest.raises(LookupError):
        train(config, tmp_path, on_iteration=stop_after_two)
    train(config, tmp_path, resume=True, on_iteration=stop_after_two)
    logged = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert [measures["iteration"] for measures in seen] == [1, 2, 3]
    assert seen == [pytest.approx(line, abs=1e-6, nan_ok=True) for line in logged]


def test_snapshots_are_policy_files_and_leave_the_run_as_it_would_be(settings, tmp_path):
    with pytest.MonkeyPatch.context() as patch:  # its own file is not looked at
        patch.setattr(loop, "write_policy_file", lambda _module, path, *_: path.touch())
        train(Config.model_validate(settings), tmp_path / "plain")
    train(Config.model_validate(settings | {"export_every": 2}), tmp_path / "kept")
    [file] = (tmp_path / "kept" / "snapshots").iterdir()
    assert (file.name, load_policy(file).record["iterations"]) == ("000002.onnx", 2)
    plain, kept = (
        load_checkpoint(tmp_path / run / "checkpoint.safetensors") for run in ("plain", "kept")
    )
    torch.testing.assert_close(kept[0], plain[0], rtol=0, atol=0)


def test_snapshots_that_would_come_too_late_get_a_warning():
    with pytest.warns(UserWarning, match="export_every has no effect"):
        load_config("quick", ["export_every=100000"])


def write_run(folder, rates, **settings):
    folder.mkdir()
    (folder / "config.toml").write_text(Config(recipe="league", **settings).to_toml())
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
    second = write_run(tmp_path / "c", [0.2, 0.9, 0.5], seed=1, threads=2)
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
    other = write_run(tmp_path / "b", thirds, seed=1, league={"evaluate_every": 3})
    (band,) = read_bands([even, other], None)
    assert band.decisions.tolist() == [300, 600]
    np.testing.assert_allclose(band.values, [[0.3, 0.6], [0.5, 0.8]])


def test_whatever_is_in_runs_is_plotted_by_what_it_measured(tmp_path, exported, capsys):
    among_novice = {"iterations": 2, "outsider_share": 1, "pool_share": 0}
    kinds = {
        "quick": Config(**RECIPES["maskable_ppo"], game={"max_turns": 2}),
        "evaluated": tiny_config(**among_novice, evaluate_every=1, evaluation_games=2, seed=1),
        "unevaluated": tiny_config(**among_novice),
        "self-play": tiny_config(iterations=2, outsider_share=0, pool_share=0),
    }
    for name, config in kinds.items():
        train(config, tmp_path / name)
    (tmp_path / "notes.txt").touch()
    assert main(["plot", *map(str, tmp_path.iterdir()), "--out", str(tmp_path / "runs.png")]) == 0
    assert "left out: " + str(tmp_path / "notes.txt") in capsys.readouterr().err
    bands = read_bands([tmp_path / name for name in kinds], None)
    assert [(band.measure.split("/")[0], len(band.values)) for band in bands] == [
        *(("rollout", 1), ("outsider_win_rate", 2), ("entropy", 1))
    ]
    for run, measure in (("quick", "rollout/truncated"), ("evaluated", "evaluation/truncated")):
        assert read_bands([tmp_path / run], measure)[0].values.max() == 1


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
