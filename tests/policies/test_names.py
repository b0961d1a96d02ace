"""Names as people type them, and as files store them."""

import dataclasses
import json
import shutil

import gymnasium
import minari
import pytest

from support.hosted_games import hosted_game
from support.paths import SAMPLES
from support.single_agent_tools import assert_same, row_of
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.saves import find_save, read_saves
from tapisserie_cli.hosting.seats import titles
from tapisserie_cli.main import main
from tapisserie_configs import find_config
from tapisserie_env import InputError, policy_names
from tapisserie_env.options import make_options
from tapisserie_env.policy_names import CHAMPION
from tapisserie_env.records import Seat, load_record, save_record
from tapisserie_env.solo import SoloEnv
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.dataset import export_dataset
from tapisserie_policies.loader import NAMES, lasting_name

VERSIONS = [CHAMPION, f"master@{CHAMPION}", f"level-3@{CHAMPION}"]
SECOND = ["champion-2", "master@champion-2", "level-3@champion-2"]


def test_the_champion_is_the_fourth():
    assert lasting_name("champion") == "champion-4"


def policies_in(path):
    return [seat.policy for seat in load_record(path).seats]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *((typed, "level-3") for typed in ("level 3", " Level_03", "LEVEL3", "niveau\xa03")),
        ("Champion 1", "champion-1"),
        ("Master@Champion-2", "master@champion-2"),
    ],
)
def test_a_name_is_read_as_the_screen_spells_it(typed, name):
    assert load_policy(typed).name == name


@pytest.mark.parametrize(
    ("typed", "help"),
    [
        ("level 16", "the levels are level-1 to level-15"),
        ("niveau", "the levels are"),
        ("the champion", "did you mean 'champion'"),
        ("champion 9", "did you mean 'champion"),
        ("master@champion-9", "did you mean 'master@champion-"),
        ("lost.onnx", "No such file"),
    ],
)
def test_a_wrong_name_gets_the_nearest(typed, help):
    with pytest.raises(InputError, match=help):
        load_policy(typed)


def test_a_file_keeps_a_name_that_was_never_ours(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLES / "policy_v1.onnx", "level3")
    assert load_policy("level3").record == load_policy(SAMPLES / "policy_v1.onnx").record


def test_the_command_joins_what_the_shell_has_cut(capsys):
    words = "evaluate level 3 champion 1 --games 2 --max-turns 2 --crow-victim SELF --json"
    assert main(words.split()) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["policy"], report["opponent"]) == ("level 3", "champion 1")
    assert report["versions"] == {"level 3": VERSIONS[2]}


def test_presets_and_saves_are_found_as_they_are_typed(tmp_path):
    assert find_config("Short") == find_config("SHORT.toml") == find_config("short")
    path = hosted_game(tmp_path, "human", "easy").path
    assert find_save(type(path)(path.stem.upper()), tmp_path) == path
    with pytest.raises(InputError, match=f"did you mean {path.name}"):
        find_save(type(path)(path.stem[:-1]), tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_what_is_stored_loads_and_does_not_follow_a_later_champion(name):
    stored = lasting_name(name)
    assert policy_names.fixed_name(stored, "champion-99") == stored
    assert type(load_policy(stored)) is type(load_policy(name))


def test_a_save_and_an_arenas_record_name_versions(tmp_path):
    hosted = hosted_game(tmp_path, "human", "hard", "master", "level 3")
    stored = [seat["policy"] for seat in json.loads(hosted.path.read_text())["seats"]]
    assert stored == [None, *VERSIONS]
    assert titles(hosted.seats, "en")[1:] == [
        "Vital (champion)",
        "Edith (master)",
        "Gyrth (level 3)",
    ]
    games = []
    evaluate("champion", "level-3", players=2, games=1, max_turns=1, on_game=games.append)
    assert [seat.policy for seat in games[0].record().seats] == VERSIONS[::2]
    assert Seat("Vital", "runs/Champion").policy == "runs/Champion"


@pytest.mark.parametrize(
    ("sample", "meant", "title"),
    [
        ("save_v1.json", [None, "champion-1", "expert"], "Vital (champion-1)"),
        ("save_v2.json", [None, *SECOND], "Vital (champion-2)"),
    ],
)
def test_an_old_save_keeps_the_players_that_it_had(sample, meant, title, tmp_path):
    assert '"champion"' in (SAMPLES / sample).read_text()
    save_record(load_record(SAMPLES / sample), tmp_path / sample)
    assert policies_in(SAMPLES / sample) == policies_in(tmp_path / sample) == meant
    assert titles(HostedGame.resume(tmp_path / sample).seats, "en")[1] == title


@pytest.mark.parametrize("newer", [{"format": 99}, {"env": "tapisserie_v7"}], ids=str)
def test_a_save_from_a_newer_release_is_not_called_damaged(newer, tmp_path, capsys):
    save = json.loads((SAMPLES / "save_v2.json").read_text()) | newer
    (tmp_path / "game-1.json").write_text(json.dumps(save))
    (listed,) = read_saves(tmp_path)
    assert listed.facts("en") == ["saved by a newer release: upgrade to open it"]
    assert main(["play", "--resume", "--saves", str(tmp_path), "--language", "fr"]) == 2
    assert "game-1.json vient d'une version plus récente" in capsys.readouterr().err


@pytest.mark.parametrize("version", ["champion-1", "champion-2"])
def test_an_old_dataset_replays_among_the_champion_of_its_time(version, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    shutil.copytree(SAMPLES / "minari_v1", tmp_path / "datasets")
    dataset = minari.load_dataset(f"among-{version}-v0")
    assert dataset.env_spec.kwargs["opponents"] == ["champion"]
    env, episode = dataset.recover_environment(), dataset[0]
    assert env.spec.kwargs["opponents"] == [version]
    assert gymnasium.make_vec(dataset.env_spec, 2).envs[1].spec.kwargs["opponents"] == [version]
    assert_same(env.reset(seed=4)[0], row_of(episode.observations, 0))
    for step, action in enumerate(episode.actions, start=1):
        assert_same(env.step(action)[0], row_of(episode.observations, step))


def test_a_new_dataset_and_any_spec_name_versions(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    moving = ["champion", "master", "level 3"]
    dataset = export_dataset("new-v0", "champion", moving, games=1, max_turns=2)
    assert dataset.env_spec.kwargs["opponents"] == VERSIONS
    assert dataset.storage.metadata["algorithm_name"] == CHAMPION
    assert gymnasium.make("Tapisserie-v0", opponents=moving).spec.kwargs["opponents"] == VERSIONS


@pytest.mark.parametrize("more", [{}, {"dtype": "int8"}], ids=str)
def test_a_program_that_spells_out_every_keyword_gets_todays_champion(more):
    keywords = {"opponents": ["champion"], "reward": "win", "illegal_action": "raise", **more}
    keywords |= {"memory": True, **make_options(players=2).to_json()}
    edited = dataclasses.replace(gymnasium.spec("Tapisserie-v0"), kwargs=keywords)
    for env in (gymnasium.make("Tapisserie-v0", **keywords), gymnasium.make(edited)):
        assert env.spec.kwargs["opponents"] == [CHAMPION]
    for env in (SoloEnv(**keywords), gymnasium.make_vec("Tapisserie-v0", **keywords).envs[0]):
        assert env._games.keywords()["opponents"] == ["champion"]


def test_a_save_against_the_first_search_names_it_and_goes_on_against_todays(tmp_path):
    written = (SAMPLES / "save_against_master.json").read_text(encoding="utf-8")
    (save := tmp_path / "old.json").write_text(written.replace("master@champion-3", "search"))
    assert load_record(save).seats[1].policy == policy_names.FIRST_SEARCH
    assert HostedGame.resume(save).record().seats == load_record(save).seats
    assert load_policy(policy_names.FIRST_SEARCH).policy.name == CHAMPION
