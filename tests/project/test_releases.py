"""What each release offered still works. It made the files in its folder, which never change.

`release_1` is commit a37e549, and `release_2` is 8e37b36.
"""

import ast
import importlib
import inspect
import json
import re
import runpy
import shutil
import sys
import tomllib

import minari
import pytest
import torch

from support.members import member_owners
from support.paths import ROOT, SAMPLES
from support.positions import started
from support.single_agent_tools import assert_same, row_of
from tapisserie_cli.main import main
from tapisserie_cli.web.routes import ROUTES
from tapisserie_env import tapisserie_v0
from tapisserie_env.policy_names import CHAMPION
from tapisserie_env.records import load_record, replay, save_record
from tapisserie_policies import load_policy
from tapisserie_training.config import load_config
from tapisserie_training.config.model import RELEASED_KEYS, respelled
from tapisserie_training.league.recipe import League
from tapisserie_training.run.checkpoints import load_checkpoint

RELEASES = FIRST, SECOND = [ROOT / "tests" / "project" / f"release_{number}" for number in (1, 2)]
PAGES = {
    f"{release.name}, {page}": text
    for release in RELEASES
    for page, text in re.findall(
        r"(?ms)^## (\S+)\n(.*?)(?=^## |\Z)", (release / "manual.md").read_text("utf-8")
    )
}
FLAGS = [each for r in RELEASES for each in json.loads((r / "flags.json").read_text()).items()]
NAMES = json.loads((SECOND / "names.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


def test_seeds_give_the_same_games_and_the_same_moves():
    found = runpy.run_path(str(FIRST / "seeded.py"))["answers"]()
    assert found == json.loads((FIRST / "seeded.json").read_text())


def test_champion_2_its_players_and_both_features_give_the_same_numbers():
    levels = [f"level-{number}@champion-2" for number in range(1, 15)]
    answers = runpy.run_path(str(SECOND / "seeded.py"))["answers"]
    found = answers("champion-2", "master@champion-2", levels)
    for game, expected in json.loads((SECOND / "seeded.json").read_text()).items():
        for key, numbers in expected.items():
            assert found[game][key] == pytest.approx(numbers, abs=2e-3), (game, key)


def parameters(function):
    """As `names.json` has them: * marks one that goes by keyword, and = one with a default."""
    marks = {inspect.Parameter.VAR_KEYWORD: "**", inspect.Parameter.KEYWORD_ONLY: "*"}
    return [
        marks.get(each.kind, "") + each.name + "=" * (each.default is not each.empty)
        for each in inspect.signature(function).parameters.values()
    ]


@pytest.mark.parametrize("module", NAMES["modules"])
def test_a_name_is_there_and_takes_what_it_took(module):
    for name, written in NAMES["modules"][module].items():
        found = getattr(importlib.import_module(module), name)
        if written is not None:
            old, new = written.split(), parameters(found)
            by_place = [each for each in old if not each.startswith("*")]
            assert new[: len(by_place)] == by_place, name
            assert set(old) <= set(new), name
            assert all(each.endswith("=") for each in set(new) - set(old)), name


def test_members_and_routes_are_there(tmp_path):
    owners, members = member_owners(tmp_path), NAMES["members"]
    assert [(o, n) for o in members for n in members[o].split() if not hasattr(owners[o], n)] == []
    assert set(NAMES["routes"]) <= {f"{method} {path}" for method, path, _ in ROUTES}


@pytest.mark.filterwarnings("ignore:.*has no effect", "ignore:.*stays champion-2")
@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_code_runs(page):
    names, blocks = {"__name__": "manual"}, re.findall(r"(?ms)^```python\n(.*?)^```", PAGES[page])
    assert blocks
    for block in blocks:
        exec(compile(block, page, "exec"), names)


EXAMPLES = {path.stem: path for release in RELEASES for path in release.glob("examples/*.py")}


@pytest.mark.parametrize(
    ("example", "words", "printed"),
    [
        ("forgetful", "expert --players 2 --games 2", "of 2 won"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)  # other tests run their like
            for case in (
                ("maskable_ppo", "1", "maskable_ppo.onnx"),
                ("own_network", "2", "own_network.onnx"),
                ("calibration", "champion-2 --games 20", "difference: "),
                ("gru_memory", "2 2", "without a state"),
                ("openspiel_ismcts", "1", "against random"),
                ("rollout_player", "1", "against expert"),
                ("selfplay_ppo", "--minutes 0.05 --rated-games 2", "of 2 games against expert"),
            )
        ),
    ],
)
def test_an_example_runs(example, words, printed, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, *words.split()])
    runpy.run_path(str(EXAMPLES[example]), run_name="__main__")
    assert printed in capsys.readouterr().out


def test_the_rllib_example_finds_what_it_imports():
    """RLlib needs an environment of its own: the slow test of the examples runs this one."""
    nodes = ast.parse((FIRST / "examples" / "rllib.py").read_text()).body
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


@pytest.mark.parametrize(("command", "flags"), FLAGS, ids=[command for command, _ in FLAGS])
def test_a_command_keeps_its_flags(command, flags, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(flags.split()) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


CONFIGS = [path for release in RELEASES for path in sorted(release.glob("configs/*.toml"))]


@pytest.mark.filterwarnings("ignore:mazes.at_once has no effect")
@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: f"{path.parts[-3]}, {path.stem}")
def test_a_config_keeps_every_key_and_value(path):
    written = tomllib.loads(path.read_text().replace('["champion"]', f'["{CHAMPION}"]'))
    if "recipe" not in written:  # a game's
        assert main(["evaluate", "expert", "novice", "--games", "1", "--game", str(path)]) == 0
        return
    resolved = tomllib.loads(load_config(path).to_toml())
    assert is_within(respelled(written, lambda key: RELEASED_KEYS.get(key, key)), resolved)


def test_a_run_with_soap_loads_every_number_of_its_checkpoint(tmp_path):
    run = SAMPLES / "episodes_run_v2"
    league = League(load_config(run / "config.toml"))
    league.load(run / "checkpoint.safetensors")
    league.save(tmp_path / "again")
    old, new = load_checkpoint(run / "checkpoint.safetensors"), load_checkpoint(tmp_path / "again")
    assert new[1] == old[1]
    for parts in (old[0], new[0]):
        del parts["shard_0"]["positions"]  # they have gained a key
    torch.testing.assert_close(new[0], old[0], rtol=0, atol=0)
    assert 0 < load_policy(run).win_chance(started().last()[0]) < 1


def test_a_policy_a_position_and_a_record_open():
    position = json.loads((SAMPLES / "position_v1.json").read_text())
    env = tapisserie_v0.env(**position["options"])
    env.restore(position)
    assert is_within(position, env.snapshot())
    env.step(load_policy(SAMPLES / "policy_v1.onnx").act(env.last()[0]))
    record = load_record(SAMPLES / "record-v1.json")
    assert len(list(replay(record))) == len(record.actions) + 1


def test_a_record_of_a_turn_that_would_now_be_truncated_replays_whole(tmp_path):
    record = load_record(SAMPLES / "record-v1-endless-turn.json")
    *_, end = replay(record)
    assert (len(end.played), end.snapshot()["extra_rolls"] > 1000) == (1100, True)
    save_record(record, "again.json")
    assert load_record("again.json") == record == load_record(SAMPLES / "record-v3.json")


@pytest.mark.parametrize("sample", ["save_v1.json", "save_v2.json"])
def test_a_save_resumes(sample, tmp_path, monkeypatch):
    save = shutil.copy(SAMPLES / sample, tmp_path)
    (tmp_path / "answers").write_text("1\n" * 10)
    with (tmp_path / "answers").open() as answers:
        monkeypatch.setattr(sys, "stdin", answers)
        assert main(["play", "--resume", save]) == 0
    before, after = load_record(SAMPLES / sample), load_record(save)
    assert after.actions[: len(before.actions)] == before.actions != after.actions
    assert (after.seats, after.take_backs) == (before.seats, before.take_backs)


def test_a_dataset_replays_in_the_env_that_it_names(tmp_path):
    shutil.copytree(SAMPLES / "minari_v1", tmp_path / "datasets")
    dataset = minari.load_dataset("expert-v0")
    env, episode = dataset.recover_environment(), dataset[0]
    assert_same(env.reset(seed=4)[0], row_of(episode.observations, 0))
    for step, action in enumerate(episode.actions, start=1):
        assert_same(env.step(action)[0], row_of(episode.observations, step))
    assert importlib.import_module("tapisserie_env.solo_vector").SoloVectorEnv(2).num_envs == 2
