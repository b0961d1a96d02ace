"""What earlier releases stored still opens, and their seeds give the same games."""

import json
import shutil
import sys

import minari
import pytest

from support import seeded_games, seeded_players
from support.paths import SAMPLES
from support.positions import started
from support.single_agent_tools import assert_same, row_of
from support.stored_moves import MOVES, moves
from tapisserie_cli.main import main
from tapisserie_env import tapisserie_v0
from tapisserie_env.records import load_record, replay, save_record
from tapisserie_policies import load_policy


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


def test_seeds_give_the_same_games_and_the_same_moves():
    expected = json.loads((SAMPLES / "seeded_release_1.json").read_text())
    del expected["search"]  # when it looked ahead over `expert`
    assert seeded_games.answers() == expected


def test_champion_2_its_players_and_both_features_give_the_same_numbers():
    levels = [f"level-{number}@champion-2" for number in range(1, 15)]
    found = seeded_players.answers("champion-2", levels)
    for game, expected in json.loads((SAMPLES / "seeded_release_2.json").read_text()).items():
        del expected["master"]  # its moves when it judged by a critic
        for key, numbers in expected.items():
            assert found[game][key] == pytest.approx(numbers, abs=2e-3), (game, key)


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize("name", ["short", "strict"])
def test_a_games_config_opens(name):
    path = SAMPLES / "configs_v1" / "release_2" / f"{name}.toml"
    assert main(["evaluate", "expert", "novice", "--games", "1", "--game", str(path)]) == 0


def test_the_policy_of_a_run_of_the_second_release_has_its_chance_of_winning():
    assert 0 < load_policy(SAMPLES / "episodes_run_v2").win_chance(started().last()[0]) < 1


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


@pytest.mark.parametrize("sample", ["save_v1.json", "save_v2.json", "save_against_master.json"])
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


@pytest.mark.parametrize("run", ["graph_run_v3", "experiment_finished_v3", "sb3_experiment_v3"])
def test_a_run_of_the_third_release_plays_the_same_moves(run):
    assert moves(load_policy(SAMPLES / run)) == MOVES[run]
