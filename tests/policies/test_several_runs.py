"""Several runs of one method: how they are named, and an interval that allows for training."""

import json
import shutil

import numpy as np
import pytest
from scipy import stats

from support.paths import SAMPLES
from tapisserie_cli.main import main
from tapisserie_env import InputError
from tapisserie_policies.arena import (
    MeanResult,
    Result,
    evaluate,
    mean_result,
    wilson_interval,
)
from tapisserie_policies.comparison import compare
from tapisserie_policies.evaluation.several_runs import margin_over_runs, runs_of

SHORT = {"players": 2, "episodes": 1, "games": 40, "max_turns": 300}
FLAGS = [word for key, n in SHORT.items() for word in (f"--{key.replace('_', '-')}", str(n))]


@pytest.fixture
def method(tmp_path):
    for seed in "01":
        (tmp_path / "method" / seed).mkdir(parents=True)
        shutil.copy(SAMPLES / "policy_v1.onnx", tmp_path / "method" / seed / "policy.onnx")
    return tmp_path / "method"


def test_a_folder_a_pattern_and_commas_name_runs(method):
    both = [str(method / "0"), str(method / "1")]
    assert runs_of(method) == runs_of(f"{method}/*") == runs_of(", ".join(both)) == both
    odd = (method / "0").rename(method / "a,[b]")
    for one in (odd, str(odd), "expert", "missing/*", 7):
        assert runs_of(one) == [one]
    with pytest.raises(InputError, match="among the runs twice"):
        runs_of([both[1], f"{both[1]}/"])
    with pytest.raises(InputError, match="1 to 1,000 runs, not 0"):
        runs_of([])


def test_a_run_that_is_reached_twice_counts_once_or_is_refused(method):
    (method / "latest").symlink_to(method / "1")
    assert len(runs_of(method)) == len(runs_of(f"{method}/*/policy.onnx")) == 2
    for twice in ([method / "1", method / "latest"], f"{method}/1,{method}/1/policy.onnx"):
        with pytest.raises(InputError, match="twice, also as"):
            runs_of(twice)
    with pytest.raises(InputError, match="twice"):
        runs_of("expert,Expert")
    assert main(["evaluate", str(method / "1"), str(method / "latest"), "novice", *FLAGS]) == 2


@pytest.mark.parametrize("left", ["config.toml", "metrics.jsonl"])
def test_a_run_that_crashed_is_named_however_the_runs_are(method, left, capsys):
    (method / "crashed").mkdir()
    (method / "crashed" / left).touch()
    listed = f"{method}/0,{method}/crashed"
    for runs in (str(method), f"{method}/*", f"{method}/*/policy.onnx", listed):
        for words in (["evaluate", runs, "novice"], ["compare", "novice", runs], ["score", runs]):
            assert main(words) == 2
            assert f"no policy.onnx in {method / 'crashed'}:" in capsys.readouterr().err


def test_a_run_whose_weights_are_damaged_is_named(method, capsys):
    (method / "crashed").mkdir()
    (method / "crashed" / "weights.safetensors").touch()
    assert main(["evaluate", str(method), "novice", *FLAGS]) == 2
    assert "crashed/weights.safetensors is not a Tapisserie checkpoint" in capsys.readouterr().err


def test_a_folder_that_shows_no_run_is_named_as_left_out(method):
    (method / "empty").mkdir()
    (method / "notes.txt").touch()
    with pytest.warns(UserWarning, match="left out: .*empty") as warned:
        assert len(runs_of(method)) == 2
    assert len(warned) == 1


def test_margins_are_students_and_welchs():
    one, other = [0.5, 0.62, 0.55], [0.4, 0.41, 0.47, 0.38]
    student = stats.ttest_1samp(one, 0).confidence_interval()
    welch = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    assert margin_over_runs(one) == margin_over_runs(one, [0.3])
    assert 2 * margin_over_runs(one) == pytest.approx(student.high - student.low)
    assert 2 * margin_over_runs(one, other) == pytest.approx(welch.high - welch.low)


@pytest.mark.parametrize("spread", [0, 0.1])
def test_the_interval_covers_the_methods_mean_where_one_runs_does_not(spread):
    def result(wins):
        return Result(1000, wins, wins / 1000, *wilson_interval(wins, 1000), 0, 1.0, (wins, 0))

    rng = np.random.default_rng(0)
    studies = [
        [*map(result, wins)]
        for wins in rng.binomial(1000, rng.normal(0.5, spread, (400, 3))).tolist()
    ]
    assert np.mean([(found := mean_result(runs)).low < 0.5 < found.high for runs in studies]) > 0.93
    assert (np.mean([runs[0].low < 0.5 < runs[0].high for runs in studies]) < 0.5) == (spread > 0)


def test_each_run_plays_the_games_that_it_would_alone():
    found = evaluate(["expert", "novice"], "novice", **SHORT)
    assert isinstance(found, MeanResult)
    assert found.runs == tuple(evaluate(name, "novice", **SHORT) for name in ("expert", "novice"))
    assert (found.games, found.wins) == (80, sum(run.wins for run in found.runs))


def test_one_lucky_run_wins_no_comparison():
    assert compare("expert", "level-1", "novice", **SHORT).low > 0
    found = compare(["expert", "random"], "level-1", "novice", **SHORT)
    assert found.low < 0 < found.high
    assert found.difference == pytest.approx(found.first.win_rate - found.second.win_rate)


def test_the_commands_take_runs(method, capsys):
    assert main(["evaluate", str(method), "random", *FLAGS]) == 0
    assert "95% interval over 2 runs" in capsys.readouterr().out
    assert main(["evaluate", "expert,novice", "random", "--json", *FLAGS]) == 0
    assert [run["games"] for run in json.loads(capsys.readouterr().out)["runs"]] == [40, 40]
    for first, is_one_run in ((method, False), (method / "0", True)):
        assert main(["compare", str(first), "novice", *FLAGS]) == 0
        printed = capsys.readouterr().out
        assert "the same 40 games" in printed
        assert ("One run says little" in printed, "its runs:" not in printed) == 2 * (is_one_run,)
