import minari
import numpy as np
import pytest

from solo_tools import SHORT, Picker, assert_same, row_of
from tapisserie_policies import dataset
from tapisserie_policies.dataset import export_dataset

pytestmark = pytest.mark.filterwarnings("error")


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
    with pytest.raises(ValueError, match="exists already"):
        export_dataset("mine-v0", "random", games=1)
    kept = minari.load_dataset("mine-v0")
    assert (kept.total_episodes, kept.storage.metadata["description"]) == (2, "picked")


@pytest.mark.parametrize("name", ["no-version", "../up-v0", "/root-v0", "", None])
def test_a_wrong_id_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match="dataset id"):
        export_dataset(name, "random")
    assert not list(tmp_path.iterdir())


def test_a_failed_export_leaves_nothing(tmp_path):
    class Broken:
        def act(self, observation):
            return -1

    with pytest.raises(ValueError, match="illegal action"):
        export_dataset("broken-v0", Broken(), "random", games=1)
    assert not list(tmp_path.iterdir())


def test_a_relative_folder_is_refused_before_any_game_is_played(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    with pytest.raises(ValueError, match="absolute path"):
        export_dataset("mine-v0", "random")
