"""Installs in fresh environments, outside the checkout. They need a package index, and minutes."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from support.paths import ROOT
from support.seeded_play import digests
from tapisserie_policies.arena import evaluate

pytestmark = pytest.mark.slow

TORCH = next(
    pin for pin in (ROOT / "requirements.lock").read_text().split() if pin.startswith("torch==")
)


class Home:
    """An empty folder with a new virtual environment."""

    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        subprocess.run([python, "-m", "venv", folder / "venv"], check=True)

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


def test_the_train_extra_from_a_git_url_trains(tmp_path):
    home = Home(tmp_path)
    home.run("pip", "install", TORCH)
    home.run("pip", "install", f"tapisserie[train] @ git+file://localhost{ROOT}")
    home.run("tapisserie", "train", "--task", "mini", "--decisions", "2e5", "--out", "run")
    words = ["run/policy.onnx", "random", "--players", "2", "--games", "100", "--json"]
    assert json.loads(home.run("tapisserie", "evaluate", *words))["low"] > 0.5


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
def test_each_supported_python_plays_the_same_seeded_games(version, tmp_path):
    python = shutil.which(f"python{version}")
    if python is None or subprocess.run([python, "-V"], capture_output=True).returncode:
        if not shutil.which("micromamba"):
            pytest.skip(f"needs python{version} or micromamba on the PATH")
        create = ["create", "-qy", "-c", "conda-forge", "-p", tmp_path / "python"]
        subprocess.run(["micromamba", *create, f"python={version}"], check=True)
        python = tmp_path / "python" / "bin" / "python"
    home = Home(tmp_path, python)
    home.run("pip", "install", f"git+file://localhost{ROOT}")
    assert version in home.run("python", "-V")
    shutil.copytree(ROOT / "tests" / "support", tmp_path / "support")
    found = json.loads(home.run("python", "-m", "support.seeded_play"))
    assert found == dict.fromkeys(found, digests())
    words = ["search", "expert", "--players", "2", "--episodes", "2", "--games", "8", "--json"]
    expected = evaluate("search", "expert", players=2, episodes=2, games=8)
    assert (
        json.loads(home.run("tapisserie", "evaluate", *words))["mean_turns"] == expected.mean_turns
    )


TORCHRL = """
import tapisserie_env
from torchrl.envs import GymEnv

env = GymEnv("Tapisserie-v0", players=2, illegal_action="random", categorical_action_encoding=True)
print(*env.rollout(5)["next", "observation"].shape)
"""


def test_torchrl_steps_the_gymnasium_view(tmp_path):
    home = Home(tmp_path)
    home.run("pip", "install", TORCH)
    home.run("pip", "install", TORCH, "torchrl", f"git+file://localhost{ROOT}")
    assert home.run("python", "-c", TORCHRL).split()[-2:] == ["5", "1041"]


AGILERL = """
import numpy as np, torch
from agilerl.algorithms import DQN
from pettingzoo.test import api_test
from tensordict import TensorDict
from tapisserie_env import tapisserie_v0

env = tapisserie_v0.env(players=2, episodes=2, dtype="float32", max_turns=40)
api_test(env, num_cycles=20)
agent = DQN(env.observation_space("player_0")["observation"], env.action_space("player_0"))
env.reset(seed=0)
rows = []
while not (last := env.last())[3] and not last[2]:
    seen, seat = last[0], env.agent_selection
    (action,) = agent.get_action(seen["observation"][None], 0.5, seen["action_mask"][None])
    env.step(action)
    after, won = env.observe(seat)["observation"], env.terminations[seat]
    rows.append((seen["observation"], [action], [env.rewards[seat]], after, [won]))
columns = (torch.tensor(np.array(column), dtype=torch.float32) for column in zip(*rows))
batch = TensorDict(dict(zip(("obs", "action", "reward", "next_obs", "done"), columns)), len(rows))
before = torch.cat([weights.detach().flatten() for weights in agent.actor.parameters()])
for _ in range(5):
    agent.learn(batch)
after = torch.cat([weights.detach().flatten() for weights in agent.actor.parameters()])
print(bool(after.isfinite().all() and (after != before).any()))
"""


def test_agilerl_installs_beside_it_and_trains(tmp_path):
    home = Home(tmp_path)
    home.run("pip", "install", TORCH)
    # AgileRL 2.58 imports peft, and does not ask for it.
    home.run("pip", "install", TORCH, "agilerl>=2.58", "peft", f"git+file://localhost{ROOT}")
    assert home.run("python", "-c", AGILERL).split()[-1] == "True"
