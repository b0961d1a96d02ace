"""The benchmark's own arithmetic and output. Nothing here depends on how fast anything is."""

import json
import re

import pytest

from support.paths import ROOT
from tapisserie_cli.bench import beside, suite, timing
from tapisserie_cli.bench.report import as_markdown
from tapisserie_cli.main import main


def test_workloads_take_turns_and_the_first_call_is_left_out(monkeypatch):
    clock, calls = [0.0], []
    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])

    def workload(name, durations):
        def work():
            calls.append(name)
            clock[0] += durations.pop(0)
            return 12

        return work

    workloads = {"a": workload("a", [100, 1, 2, 12]), "b": workload("b", [7, 4, 4, 4])}
    rates = timing.time_in_turns(workloads, repeats=3, seconds=0, on_repeat=lambda: None)
    assert calls == ["a", "b"] * 4
    assert (rates["a"].per_second, rates["a"].first_call_seconds) == (6, 100)
    assert rates["b"].per_second == 3
    assert timing.ratio(rates["b"], rates["a"], "per_second") == 0.5


def test_the_command_reports_ratios_and_what_it_skipped(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(suite.WORKLOADS, "OpenSpiel go_fish", lambda: __import__("not_installed"))
    only = ["--only", "aec", "go_fish", "batchenv(1024)", "copy"]
    chart = tmp_path / "chart.png"
    assert (
        main(["bench", *only, "--repeats", "1", "--seconds", "0", "--json", "--plot", str(chart)])
        == 0
    )
    results = json.loads(capsys.readouterr().out)
    assert len(results["ratios"]) == 2
    for row in results["ratios"]:
        ours, theirs = (results["rates"][row[side]][row["clock"]] for side in ("path", "beside"))
        assert row["ratio"] == pytest.approx(ours / theirs)
    assert "Skipped OpenSpiel go_fish: it needs not_installed" in as_markdown(results)
    unit, aec = (results["rates"][name]["per_second"] for name in (suite.STEP, "AEC"))
    assert results["steps"]["AEC"] == pytest.approx(unit / aec)
    assert re.search(r"\| BatchEnv\(1024\) \| [\d,]+ \| 1.0 \| plain copy", as_markdown(results))
    assert chart.read_bytes().startswith(b"\x89PNG")


def test_another_checkout_is_timed_in_turns(tmp_path, capsys):
    flags = ["new mazes", "--repeats", "1", "--seconds", "0"]
    beside.main([str(ROOT), *flags])
    assert re.fullmatch(r"new mazes: [\d.]+ times as quick, at .*\n", capsys.readouterr().out)
    with pytest.raises(SystemExit):
        beside.main([str(tmp_path), *flags])
    assert "is not a checkout of Tapisserie" in capsys.readouterr().err


@pytest.mark.slow
def test_every_workload_of_ours_runs():
    for name in suite.WORKLOADS.keys() - {"Pgx connect_four, 1024", "PettingZoo connect_four_v3"}:
        assert suite.WORKLOADS[name]()() > 0


@pytest.mark.parametrize("flags", [["--only", "chess"], ["--repeats", "0"], ["--seconds", "nan"]])
def test_wrong_flags_are_named(flags, capsys):
    assert main(["bench", *flags]) == 2
    assert flags[0] in capsys.readouterr().err
