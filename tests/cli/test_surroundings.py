"""The command in other people's terminals, notebooks and systems."""

import os
import shutil
import subprocess
import sys

import pytest

from support.paths import SAMPLES
from tapisserie_cli.main import main
from tapisserie_cli.shell import shell_word

NOTEBOOK = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}


def python(*words, **variables):
    ran = subprocess.run([sys.executable, *words], env=os.environ | variables, capture_output=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_a_result_is_printed_and_drawn_in_a_narrow_encoding_under_a_notebook(tmp_path):
    policy, plot = (
        shutil.copy(SAMPLES / "policy_v1.onnx", tmp_path / "Łódź.onnx"),
        tmp_path / "a.svg",
    )
    words = ["evaluate", policy, "random", "--games", "2", "--max-turns", "9", "--plot", plot]
    printed = python("-m", "tapisserie_cli", *words, PYTHONIOENCODING="cp1252", **NOTEBOOK)
    assert "\\u0141ód\\u017a.onnx" in printed.decode("cp1252")
    assert b"<svg" in plot.read_bytes()


def test_a_backend_that_exists_stays_the_callers():
    program = (
        "from tapisserie_env.render.charts import new_figure; new_figure(1, 1); "
        "import matplotlib, os; print(matplotlib.get_backend(), os.environ['MPLBACKEND'])"
    )
    assert python("-c", program, MPLBACKEND="pdf").split() == [b"pdf", b"pdf"]


def test_a_warning_is_one_line(capsys):
    words = ["train", "--mazes", "0,1000000", "--resume"]
    assert main(words) == 2
    assert capsys.readouterr().err.startswith("tapisserie: warning: this run trains on the test")


def test_a_chart_that_cannot_be_written_is_refused_before_the_benchmark(capsys):
    assert main(["bench", "--plot", "missing/chart.png"]) == 2
    assert capsys.readouterr().err.endswith("its folder does not exist\n")


@pytest.mark.parametrize(
    ("system", "path", "word"),
    [
        ("linux", "my runs/$x", "'my runs/$x'"),
        ("win32", r"runs\quick", r"runs\quick"),
        ("win32", r"C:\Users\Ann O'Hara\a&b", r'''"C:\Users\Ann O'Hara\a&b"'''),
        ("win32", r"runs\$(it's)", r"'runs\$(it''s)'"),
    ],
)
def test_a_printed_path_is_quoted_for_the_systems_shell(system, path, word, monkeypatch):
    monkeypatch.setattr(sys, "platform", system)
    assert shell_word(path) == word


def test_a_fault_of_ours_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr("tapisserie_cli.commands.board._summary", lambda _: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        main(["board"])
