import signal
import subprocess
import sys
import warnings

import gymnasium
import minari
import numpy as np
import pytest

from support.paths import SAMPLES
from support.single_agent_tools import SHORT, Picker, assert_same, pick, row_of
from tapisserie_env import InputError
from tapisserie_policies import dataset, load_policy
from tapisserie_policies.dataset import export_dataset

pytestmark = pytest.mark.filterwarnings("error", "ignore:Implicitly cleaning:ResourceWarning")


@pytest.fixture(autouse=True)
def _datasets_in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def test_each_loaded_episode_replays_in_the_recovered_environment(monkeypatch):
    monkeypatch.setattr(dataset, "GAMES_AT_ONCE", 3)
    options = SHORT | {"memory": False, "reward": "episodes", "max_turns": 14}
    export_dataset("games/expert-v0", "expert", "novice", games=10, seed=5, **options)
    loaded = minari.load_dataset("games/expert-v0")
    env, endings = loaded.recover_environment(), set()
    assert loaded.total_episodes == 10
    for number, episode in enumerate(loaded):
        assert_same(env.reset(seed=5 + number)[0], row_of(episode.observations, 0))
        for step, action in enumerate(episode.actions):
            assert episode.observations["action_mask"][step, action]
            seen, *results, _ = env.step(action)
            assert_same(seen, row_of(episode.observations, step + 1))
            recorded = episode.rewards, episode.terminations, episode.truncations
            assert results == [column[step] for column in recorded]
        endings.add(tuple(results[1:]))
    assert endings == {(True, False), (False, True)}


def test_the_games_do_not_depend_on_how_many_are_played_at_once(monkeypatch):
    together = export_dataset("a-v0", "random", games=3, **SHORT)
    monkeypatch.setattr(dataset, "GAMES_AT_ONCE", 1)
    for one, other in zip(
        together, export_dataset("b-v0", "random", games=3, **SHORT), strict=True
    ):
        np.testing.assert_equal(one.actions, other.actions)


def test_a_dataset_is_never_overwritten():
    export_dataset("mine-v0", Picker(), games=2, metadata={"description": "picked"}, **SHORT)
    with pytest.raises(InputError, match="exists already"):
        export_dataset("mine-v0", "random", games=1)
    kept = minari.load_dataset("mine-v0")
    assert (kept.total_episodes, kept.storage.metadata["description"]) == (2, "picked")


@pytest.mark.parametrize("name", ["no-version", "../up-v0", "/root-v0", "", None])
def test_a_wrong_id_is_refused(name, tmp_path):
    with pytest.raises(InputError, match="dataset id"):
        export_dataset(name, "random")
    assert not list(tmp_path.iterdir())


def test_a_failed_export_leaves_nothing(tmp_path):
    class Broken:
        def act(self, observation):
            return -1

    with pytest.raises(
        ValueError, match=r"Broken cannot move: illegal action .* the game of seed 0"
    ):
        export_dataset("broken-v0", Broken(), "random", games=1)
    assert not list(tmp_path.iterdir())


def test_a_relative_folder_is_refused_before_any_game_is_played(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    with pytest.raises(InputError, match="absolute path"):
        export_dataset("mine-v0", "random")


@pytest.mark.parametrize("opponents", ["novice", Picker()], ids=["named", "object"])
def test_reference_scores_are_completed_by_legal_play(opponents):
    metadata = {"ref_max_score": 0.9, "num_episodes_average_score": 3, "author": ["Us"]}
    made = export_dataset("a-v0", "expert", opponents, games=1, metadata=metadata, **SHORT)
    assert made.storage.metadata["ref_min_score"] == 0
    assert minari.get_normalized_score(made, np.array([0.45])) == pytest.approx([0.5])


def test_an_expert_policy_gives_the_best_score():
    metadata = {"expert_policy": load_policy("expert").act, "num_episodes_average_score": 4}
    made = export_dataset("a-v0", "random", games=1, metadata=metadata, players=2, episodes=2)
    assert made.storage.metadata["ref_max_score"] == 1
    with pytest.raises(InputError, match="did you mean 'author'"):
        export_dataset("b-v0", "random", metadata={"autor": "Us"})


@pytest.mark.parametrize("illegal_action", ["raise", "random"])
def test_minaris_collector_records_infos(illegal_action):
    view = gymnasium.make("tapisserie_env:Tapisserie-v0", illegal_action=illegal_action, **SHORT)
    env = minari.DataCollector(view, record_infos=True)
    for seed in range(2):
        (seen, info), over = env.reset(seed=seed), ()
        while not any(over):
            seen, _, *over, info = env.step(pick(seen) if illegal_action == "raise" else 40)
    with warnings.catch_warnings(action="ignore"):  # of metadata left out
        infos = env.create_dataset("collected-v0")[1].infos
        env.close()
    assert {key: column[-1] for key, column in infos.items()} == info


def test_an_opponents_relative_path_works_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    made = export_dataset("a-v0", "random", "policy_v1.onnx", games=1, seed=2**64 - 1, max_turns=9)
    monkeypatch.chdir(tmp_path)
    first = made.recover_environment().reset(seed=2**64 - 1)[0]
    assert_same(first, row_of(made[0].observations, 0))


KILLED = """
import os, signal, sys
sys.modules["jax"] = None
from tapisserie_policies.dataset import export_dataset

class Killer:
    def act(self, observation):
        os.kill(os.getpid(), signal.SIGTERM)

export_dataset("whole-v0", "random", games=1, max_turns=9)
export_dataset("killed-v0", Killer(), "random", games=1)
"""


def test_an_export_needs_no_jax_and_a_killed_one_blocks_nothing(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == -signal.SIGTERM
    assert list(minari.list_local_datasets()) == ["whole-v0"]
    assert export_dataset("killed-v0", "random", games=2, max_turns=9).total_episodes == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["killed-v0", "whole-v0"]


def test_a_dataset_of_no_episodes_blocks_nothing():
    with warnings.catch_warnings(action="ignore"):  # of metadata left out
        minari.create_dataset_from_buffers("a-v0", [], env="Tapisserie-v0")
    assert export_dataset("a-v0", "random", games=2, max_turns=9).total_episodes == 2
