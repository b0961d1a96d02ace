"""The list of saves in both front ends, their language, and the level that they lead to."""

import os
import shutil

import pytest

from support.hosted_games import against_a_lost_policy, hosted_game, is_over, play_until, wanderer
from support.played_games import Typist
from support.web_tools import accepted
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.ladder import LENGTHS, step_up, suggested_game
from tapisserie_cli.hosting.saves import Save, read_saves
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
    ((unmoved, listed), others) = form["unfinished"], form["finished"]
    assert (unmoved["names"][0], unmoved["moves"]) == ("Unmoved", 0)
    assert listed["players"] == "Ada, Vital (level 3)"
    assert listed["facts"][:2] == ["Ada to play", "built-in board"]
    assert [each["facts"][0] for each in others] == ["Bo won"] * 30
    assert terminal.run("saves", "--saves", tmp_path) == 0
    assert " 2  Ada, Vital (level 3)\n    Ada to play · built-in board" in terminal.output
    assert (terminal.output.count("Bo won"), terminal.output.count("Unmoved to")) == (30, 1)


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
    [(2, True, ("level-4", "middling")), (12, False, ("level-12", "short"))],
)
def test_a_win_leads_to_the_next_level_and_length(level, has_won, offered, tmp_path):
    assert suggested_game([]) == ("level-1", "first", None, False)
    hosted = hosted_game(tmp_path, "human", f"level-{level}", episodes=4)
    play_until(hosted, is_over, *([] if has_won else [wanderer()]))
    assert (hosted.view().winner == 0) == has_won
    assert suggested_game(list(read_saves(tmp_path)))[:2] == offered


@pytest.mark.parametrize(
    ("before", "after", "level"),
    [
        ({"episodes": 6, "episodes_to_win": 1}, {"episodes": 4}, 3),
        ({"episodes": 2, "exact_roll": False}, {"episodes": 4, "exact_roll": False}, 3),
        ({"episodes": 4, "hand_size": 2}, {"episodes": 6, "hand_size": 2}, 3),
        ({"episodes": 11}, {"episodes": 11}, 2),
    ],
)
def test_a_step_up_is_longer_keeps_the_rules_and_is_higher_in_a_short_game(before, after, level):
    options, seats = step_up(make_options(players=2, **before), make_seats(["human", "level-1"]))
    assert options == make_options(players=2, **after)
    assert seats == make_seats(["human", f"level-{level}"])


@pytest.mark.parametrize("beaten", ["hard", "master", "champion-2", *LEVELS[-2:]])
def test_a_win_at_the_top_leads_to_the_top_and_a_watched_game_leads_nowhere(beaten, tmp_path):
    options = make_options(players=2, **LENGTHS["first"])
    won, watched = (
        Save(tmp_path, saved, options, make_seats(players), finished=True, winner=0)
        for saved, players in enumerate((["human", beaten], LEVELS[:2]), start=1)
    )
    assert suggested_game([watched, won]) == (LEVELS[-1], "short", won.saved, True)
    assert suggested_game([watched]) == suggested_game([])
    assert policy_labels(LEVELS[-1:], "fr") == ["niveau 15, le champion"]


def test_a_finished_game_opens_without_its_policy(site, terminal, tmp_path):
    hosted = against_a_lost_policy(tmp_path, tmp_path, until=is_over, max_turns=6)
    state, saved = site.get({"id": game_id(hosted.path)}), hosted.path.read_bytes()
    assert state["verdict"]
    assert "mistakes" in site.do("review", state, seat=0)
    assert "mine.onnx" in site.try_to("take_back", state).json()["error"]
    assert terminal.run("play", "--resume", hosted.path) == 0
    assert hosted.path.read_bytes() == saved


@pytest.mark.parametrize(
    ("flags", "answers", "seated"),
    [(["--opponent", "easy"], [], "easy"), ([], ["y", "4"], "level-4")],
)
def test_the_terminal_seats_another_where_a_policy_is_gone(
    flags, answers, seated, terminal, tmp_path, monkeypatch
):
    hosted = against_a_lost_policy(tmp_path, tmp_path, until=lambda hosted: hosted.moves > 3)
    assert terminal.play("--resume", hosted.path) == 2
    assert "mine.onnx is gone, or cannot play it: seat another with --opponent" in terminal.errors
    monkeypatch.setattr(Typist, "isatty", lambda _: True)
    assert terminal.play("--resume", hosted.path, *flags, answers=answers) == 0
    resumed = HostedGame.resume(hosted.path)
    assert (resumed.seats, resumed.moves) == (make_seats(["human:Ada", seated]), hosted.moves)
    assert terminal.play("--resume", hosted.path, "--opponent", "medium") == 2
    assert "keeps its players" in terminal.errors


@pytest.mark.parametrize("players", [("human", LEVELS[-1]), ("human", "hard"), LEVELS[:2]])
def test_no_next_level_is_offered_at_the_top_off_the_ladder_or_to_a_watcher(players):
    assert step_up(make_options(players=2), make_seats(players)) is None
