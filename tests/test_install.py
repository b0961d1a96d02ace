"""Installs in fresh environments, outside the checkout. They need a package index, and minutes."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parent.parent
TORCH = next(
    pin for pin in (ROOT / "requirements.lock").read_text().split() if pin.startswith("torch==")
)


class Home:
    """An empty folder with a new virtual environment."""

    def __init__(self, folder):
        self.folder = folder
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)

    def run(self, program, *words, answers=None):
        ran = subprocess.run(
            [self.folder / "venv" / "bin" / program, *words],
            cwd=self.folder,
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            input=answers,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout


def test_the_base_wheel_plays_champion_without_torch(tmp_path):
    home = Home(tmp_path)
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "source"], check=True)
    home.run("pip", "wheel", "--no-deps", "./source")
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert all(name.startswith("tapisserie") for name in names)
    assert "tapisserie_env/py.typed" in names
    assert wheel.stat().st_size < 5 * 2**20

    home.run("pip", "install", wheel)
    assert "torch" not in home.run("pip", "freeze")
    words = [
        "--players",
        "2",
        "--episodes",
        "1",
        "--saves",
        "saves",
        "--language",
        "en",
        "--seed",
        "1",
    ]
    assert "wins" in home.run("tapisserie", "play", *words, answers="1\n" * 5000)
    (save,) = (tmp_path / "saves").glob("*.json")
    assert "champion" in save.read_text()
    home.run("tapisserie", "replay", save, "--gif", "game.gif")
    assert (tmp_path / "game.gif").read_bytes().startswith(b"GIF")


def test_the_train_extra_from_a_git_url_trains_a_preset_by_name(tmp_path):
    home = Home(tmp_path)
    home.run("pip", "install", TORCH)
    home.run("pip", "install", f"tapisserie[train] @ git+file://localhost{ROOT}")
    home.run("tapisserie", "train", "quick", "--out", "run", "--set", "maskable_ppo.iterations=25")
    words = ["run/policy.onnx", "random", "--players", "2", "--games", "100", "--json"]
    assert json.loads(home.run("tapisserie", "evaluate", *words))["low"] > 0.5
