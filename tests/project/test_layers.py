"""Each package imports only those below it, and play needs no torch."""

import ast
import re
import subprocess
import sys

import pytest

from support.paths import ROOT

FORBIDDEN = {
    "tapisserie_env": {"tapisserie_policies", "tapisserie_training", "tapisserie_cli", "torch"},
    "policies": {"tapisserie_training", "tapisserie_cli", "torch"},
    "training": {"tapisserie_cli"},
}
WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["onnx"] = sys.modules["pydantic"] = None
from tapisserie_cli.main import main
assert main("evaluate champion random --players 2 --episodes 2 --games 4".split()) == 0
assert main(["train"]) == 2
"""


def imported(source):
    for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_package_imports_nothing_above_it(folder):
    names = {name for source in (ROOT / folder).rglob("*.py") for name in imported(source)}
    assert "numpy" in names
    assert not names & FORBIDDEN[folder]


def test_champion_plays_without_torch_and_training_says_what_it_needs(tmp_path):
    ran = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert "train extra" in ran.stderr


@pytest.mark.parametrize("name", ["play", "train", "evaluate"])
def test_a_thin_script_is_its_command(name):
    script = ROOT / "scripts" / f"{name}.py"
    ran = subprocess.run([sys.executable, script, "--help"], capture_output=True, text=True)
    assert ran.stdout.startswith(f"usage: tapisserie {name}")


def test_only_loaders_import_what_is_kept_for_stored_data():
    users = {
        source.name
        for folder in ("tapisserie_env", "policies", "training", "scripts")
        for source in (ROOT / folder).rglob("*.py")
        if "stored" not in source.parts and re.search(r"\.stored\b", source.read_text("utf-8"))
    }
    assert users == {
        *("records.py", "solo.py", "solo_vector.py", "policy.py"),
        *("config.py", "saved.py", "seed_bands.py", "graph_policy.py"),
    }
