"""What release 1 offered still works. It made the files in `release_1/`, which never change."""

import ast
import importlib
import json
import re
import runpy
import shutil
import sys
import tomllib

import minari
import pytest

from support.paths import ROOT, SAMPLES
from support.single_agent_tools import assert_same, row_of
from tapisserie_cli.main import main
from tapisserie_env import tapisserie_v0
from tapisserie_env.records import load_record, replay
from tapisserie_policies import load_policy
from tapisserie_training.config import load_config
from tapisserie_training.recipes import train

RELEASE = ROOT / "tests" / "project" / "release_1"
PAGES = dict(
    re.findall(r"(?ms)^## (\S+)\n(.*?)(?=^## |\Z)", (RELEASE / "manual.md").read_text("utf-8"))
)
FLAGS = json.loads((RELEASE / "flags.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


def test_seeds_give_the_same_games_and_the_same_moves():
    found = runpy.run_path(str(RELEASE / "seeded.py"))["answers"]()
    assert found == json.loads((RELEASE / "seeded.json").read_text())


@pytest.mark.filterwarnings("ignore:.*has no effect")
@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_code_runs(page):
    names, blocks = {"__name__": "manual"}, re.findall(r"(?ms)^```python\n(.*?)^```", PAGES[page])
    assert blocks
    for block in blocks:
        exec(compile(block, page, "exec"), names)


@pytest.mark.parametrize(
    ("example", "words", "printed"),
    [
        ("maskable_ppo", "1", "maskable_ppo.onnx"),
        ("own_network", "2", "own_network.onnx"),
        ("forgetful", "expert --players 2 --games 2", "of 2 won"),
    ],
)
def test_an_example_runs(example, words, printed, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, *words.split()])
    runpy.run_path(str(RELEASE / "examples" / f"{example}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out


def test_the_rllib_example_finds_what_it_imports():
    """RLlib needs an environment of its own: the slow test of the examples runs this one."""
    nodes = ast.parse((RELEASE / "examples" / "rllib.py").read_text()).body
    ours = [n for n in nodes if isinstance(n, ast.ImportFrom) and n.module.startswith("tapisserie")]
    assert len(ours) == 5
    assert all(hasattr(importlib.import_module(n.module), a.name) for n in ours for a in n.names)


@pytest.mark.parametrize(
    ("tool", "words", "printed"),
    [
        ("tune_expert", "out.json --players 2 --rounds 0 --seed 1", "for 2 players"),
        ("fit_search", "out.json --players 2 --turns 1 --seed 1", "for 2 players"),
        ("measure_scaling", "{} --shards 1 2 --iterations 1", "shards=2"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_a_tool_runs(tool, words, printed, monkeypatch, capsys):
    config = SAMPLES / "league_run_v1" / "config.toml"
    monkeypatch.setattr(sys, "argv", [tool, *(word.format(config) for word in words.split())])
    runpy.run_module(f"tapisserie_training.{tool}", run_name="__main__")
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return old == new


@pytest.mark.parametrize(
    "path", sorted((RELEASE / "configs").iterdir()), ids=lambda path: path.stem
)
def test_a_config_keeps_every_key_and_value(path):
    assert is_within(tomllib.loads(path.read_text()), tomllib.loads(load_config(path).to_toml()))


@pytest.mark.parametrize(("sample", "recipe"), [("league", "league"), ("maskable", "maskable_ppo")])
def test_a_checkpoint_resumes_to_a_policy(sample, recipe, tmp_path):
    run = shutil.copytree(SAMPLES / f"{sample}_run_v1", tmp_path / "run")
    config = load_config(run / "config.toml", [f"{recipe}.iterations=5"])
    assert load_policy(train(config, run, resume=True)).record["iterations"] == 5


def test_a_policy_a_position_and_a_record_open():
    position = json.loads((SAMPLES / "position_v1.json").read_text())
    env = tapisserie_v0.env(**position["options"])
    env.restore(position)
    assert is_within(position, env.snapshot())
    env.step(load_policy(SAMPLES / "policy_v1.onnx").act(env.last()[0]))
    record = load_record(SAMPLES / "record-v1.json")
    assert len(list(replay(record))) == len(record.actions) + 1


def test_a_save_resumes(tmp_path, monkeypatch):
    save = shutil.copy(SAMPLES / "save_v1.json", tmp_path)
    (tmp_path / "answers").write_text("1\n" * 10)
    with (tmp_path / "answers").open() as answers:
        monkeypatch.setattr(sys, "stdin", answers)
        assert main(["play", "--resume", save]) == 0
    before, after = load_record(SAMPLES / "save_v1.json"), load_record(save)
    assert after.actions[:12] == before.actions != after.actions


def test_a_dataset_replays_in_the_env_that_it_names(tmp_path):
    shutil.copytree(SAMPLES / "minari_v1", tmp_path / "datasets")
    dataset = minari.load_dataset("expert-v0")
    env, episode = dataset.recover_environment(), dataset[0]
    assert_same(env.reset(seed=4)[0], row_of(episode.observations, 0))
    for step, action in enumerate(episode.actions, start=1):
        assert_same(env.step(action)[0], row_of(episode.observations, step))
    assert importlib.import_module("tapisserie_env.solo_vector").SoloVectorEnv(2).num_envs == 2
