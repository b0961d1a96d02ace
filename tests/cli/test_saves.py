"""The list of saves in both front ends, their language, and the level that they lead to."""

import os
import shutil

import pytest

from support.hosted_games import hosted_game, is_over, play_until, wanderer
from support.web_tools import accepted
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.ladder import step_up, suggested_game
from tapisserie_cli.hosting.saves import read_saves
from tapisserie_cli.hosting.seats import make_seats, policy_labels
from tapisserie_cli.web.lobby import game_id
from tapisserie_env.options import make_options
from tapisserie_policies.levels import LEVELS


def begun(folder, *players, **settings):
    return hosted_game(folder, *players, until=lambda hosted: hosted.moves, **settings)


def test_thirty_finished_games_hide_no_unfinished_one(site, terminal, tmp_path):
    old = begun(tmp_path, "human:Ada", "level-3")
    os.utime(old.path, (1, 1))
    finished = hosted_game(tmp_path, "human:Bo", "random", episodes=1, until=is_over)
    for number in range(29):
        shutil.copy(finished.path, tmp_path / f"game-{number}.json")
    hosted_game(tmp_path, "human:Unmoved", "easy")
    form = accepted(site.client.get("/api/setup"))
    ((listed,), others) = form["unfinished"], form["finished"]
    assert listed["players"] == "Ada, Vital (level 3)"
    assert listed["facts"][:2] == ["Ada to play", "built-in board"]
    assert [each["facts"][0] for each in others] == ["Bo won"] * 30
    assert terminal.run("saves", "--saves", tmp_path) == 0
    assert " 1  Ada, Vital (level 3)\n    Ada to play · built-in board" in terminal.output
    assert (terminal.output.count("Bo won"), terminal.output.count("Unmoved")) == (30, 0)


def test_only_the_named_save_is_deleted(site, terminal, tmp_path):
    first, second, third, kept = (begun(tmp_path, "human", "easy").path for _ in range(4))
    (other := tmp_path / "notes.json").touch()
    assert terminal.run("saves", "--saves", tmp_path, "--delete", first.name, other.name) == 2
    assert first.exists()
    assert terminal.run("saves", "--saves", tmp_path, "--delete", first.name) == 0
    accepted(site.client.post(f"/api/games/{game_id(second)}/delete", json={}))
    os.utime(third, (1, 1))
    terminal.run("play", "--saves", tmp_path, answers=["6", "d 1", "n", "d 2", "y", "b"])
    assert set(tmp_path.iterdir()) == {kept, other}


def test_replay_takes_the_last_game(terminal, tmp_path):
    assert terminal.run("replay", "--saves", tmp_path) == 2
    assert "no saved game" in terminal.errors
    begun(tmp_path, "human:Latest", "easy")
    os.utime(begun(tmp_path, "human:Older", "easy").path, (1, 1))
    assert terminal.run("replay", "--saves", tmp_path) == 0
    assert "Latest rolls" in terminal.output


def test_the_page_follows_moves_made_in_the_terminal(site, tmp_path):
    state = site.step(site.start("human", "easy"))
    (save,) = tmp_path.iterdir()
    elsewhere = play_until(HostedGame.resume(save), lambda hosted: hosted.moves > 9)
    assert site.get(state)["moves"] == elsewhere.moves


def test_a_french_game_resumes_and_is_refused_in_french(site, terminal, tmp_path):
    hosted = hosted_game(tmp_path, "human:Zoé", "easy", language="fr")
    terminal.run("play", "--resume", hosted.path, answers=["a"])
    assert "il n'y a aucun coup à annuler" in terminal.output
    route = f"/api/games/{game_id(hosted.path)}"
    assert accepted(site.client.get(f"{route}/scene"))["language"] == "fr"
    answer = site.client.post(f"{route}/advance?language=fr", json={"moves": 0})
    assert answer.json() == {"error": "ce n'est pas à l'ordinateur de jouer"}


def test_files_of_one_name_get_different_labels():
    sources = [None, "/runs/a/policy.onnx", "/runs/b/policy.onnx", "/c/mine.onnx", "level-2"]
    labels = ["", "a/policy.onnx", "b/policy.onnx", "mine.onnx", "niveau 2"]
    assert policy_labels(sources, "fr") == labels


@pytest.mark.parametrize(
    ("level", "has_won", "offered"),
    [(2, True, ("level-3", "middling")), (12, False, ("level-12", "short"))],
)
def test_a_win_leads_to_the_next_level_and_length(level, has_won, offered, tmp_path):
    assert suggested_game([]) == ("level-1", "first")
    hosted = hosted_game(tmp_path, "human", f"level-{level}", episodes=4)
    play_until(hosted, is_over, *([] if has_won else [wanderer()]))
    assert (hosted.view().winner == 0) == has_won
    assert suggested_game(list(read_saves(tmp_path))) == offered


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"episodes": 6, "episodes_to_win": 1}, {"episodes": 4}),
        ({"episodes": 2, "exact_roll": False}, {"episodes": 4, "exact_roll": False}),
        ({"episodes": 4, "hand_size": 2}, {"episodes": 6, "hand_size": 2}),
        ({"episodes": 11}, {"episodes": 11}),
    ],
)
def test_a_step_up_is_longer_and_keeps_the_other_rules(before, after):
    options, seats = step_up(make_options(players=2, **before), make_seats(["human", "level-1"]))
    assert (options, seats) == (make_options(players=2, **after), make_seats(["human", "level-2"]))


@pytest.mark.parametrize("players", [("human", LEVELS[-1]), ("human", "hard"), LEVELS[:2]])
def test_no_next_level_is_offered_at_the_top_off_the_ladder_or_to_a_watcher(players):
    assert step_up(make_options(players=2), make_seats(players)) is None
