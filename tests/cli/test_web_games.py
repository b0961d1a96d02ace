"""Games through the page's routes: what is sent, what is kept back, and what is saved."""

import errno
import itertools
import json
import mimetypes
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.web_tools import SEED, Site, accepted, corridor
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.main import main
from tapisserie_cli.web import lobby
from tapisserie_cli.web.app import STATIC
from tapisserie_cli.web.offer import FILE_OPTIONS, MAZE_OPTIONS, PAGE_OPTIONS, Offer
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.options import OPTION_NAMES
from tapisserie_env.records import load_record


def test_a_whole_game_is_saved_at_every_move_and_never_shows_its_seed(site, tmp_path):
    state = site.start("human:Ada", "easy", episodes=2)
    (save,) = tmp_path.iterdir()
    assert str(SEED) not in json.dumps(site.get(state, "/scene"))
    while state["phase"] != "over":
        assert state["save"] is None
        assert not state.get("thought")
        assert not state["weighs"]
        assert state["hand"] == sorted(site.game(state).env.snapshot()["hands"][0])
        state = site.step(state)
        assert str(SEED) not in json.dumps(state)
        assert len(load_record(save).actions) == state["moves"]
    assert state["save"] == save.name
    winner = load_record(save).seats[state["winner"]].name
    assert state["log"][-1]["text"] == f"{winner} wins the game!"
    assert accepted(site.client.get("/api/setup"))["unfinished"] == []
    for verb, fields in (("move", {"action": 0}), ("advance", {}), ("hint", {}), ("reveal", {})):
        assert site.try_to(verb, state, **fields).status_code == 400


def test_nothing_sent_depends_on_cards_that_the_person_has_not_seen(site):
    state = site.start("human", "easy", "easy", episodes=11)
    env = site.game(state).env

    def everything():
        return site.get(state), site.get(state, "/scene"), site.do("hint", state)

    def seen_with(position):
        env.restore({key: value for key, value in position.items() if key != "memory"})
        return everything()

    position = env.snapshot()
    mine, second, _ = position["hands"]
    pile = position["pile"]
    swapped = {"hands": [mine, pile[:7], second], "pile": position["hands"][2] + pile[7:]}
    changed = {"hands": [second, mine, position["hands"][2]]}
    assert seen_with(position) == seen_with(position | swapped) != seen_with(position | changed)


def test_a_shared_screen_gets_no_hand_before_its_owner_confirms(site):
    state = site.start("human:Ada", "human:Bo", "easy", episodes=11)
    revealed, secrets = [], 0
    while state["moves"] < 60:
        if state["seat"] is None:
            assert (state["hand"], state["notebook"], state["choices"]) == ([], None, [])
            assert not any(line["is_secret"] for line in state["log"])
        else:
            assert state["seat"] == revealed[-1]
            assert state["hand"] == sorted(site.game(state).env.snapshot()["hands"][revealed[-1]])
        for line in state["log"]:
            if line["kind"] == "draw":
                assert ("“" in line["text"]) == (line["seat"] == state["seat"])
                secrets += line["is_secret"]
        if state["next_person"] is not None:
            legal = site.game(state).legal[0]
            assert state["choices"] == []
            assert site.try_to("move", state, action=legal).status_code == 400
            assert site.try_to("hint", state).status_code == 400
            if state["seat"] is None:
                revealed.append(state["next_person"])
        state = site.step(state)
    assert set(revealed) == {0, 1}
    assert secrets


def test_watching_shows_the_odds_and_the_hand_of_the_policy_to_act(site):
    state = site.start("medium", "easy")
    for _ in range(10):
        seat, legal = state["to_act"], site.game(state).legal
        assert state["hand"] == sorted(site.game(state).env.snapshot()["hands"][seat])
        weighed, state = state["weighs"], site.step(state)
        odds = state["thought"]["odds"]
        assert odds[: len(weighed)] == weighed != []
        assert state["thought"]["seat"] == seat
        assert {each["action"] for each in odds} <= set(legal)
        assert 0 < sum(each["probability"] for each in odds) <= 1 + 1e-9


@pytest.mark.parametrize("exact_roll", [True, False])
def test_the_paths_in_the_log_lead_each_pawn_to_where_it_stands(site, exact_roll):
    state = site.start("medium", "easy", "easy", exact_roll=exact_roll)
    squares, kinds = site.get(state, "/scene")["squares"], set()
    for _ in range(150):
        positions, seen = list(state["positions"]), state["log"][-1]["number"]
        state = site.step(state)
        for line in state["log"]:
            if line["number"] > seen and "path" in line:
                path = line["path"]
                assert path[0] == positions[line["pawn"]]
                positions[line["pawn"]] = path[-1]
                kinds.add(line["kind"])
                for here, there in itertools.pairwise(path):
                    assert line["kind"] != "move" or there in squares[here]["neighbours"]
        assert positions == state["positions"]
        if state["phase"] == "over":
            break
    assert kinds > {"move"}


def test_a_game_goes_on_after_a_restart(site, tmp_path):
    state = site.start("human:Ada", "easy")
    for _ in range(8):
        state = site.step(state)
    restarted = Site(tmp_path)
    (listed,) = accepted(restarted.client.get("/api/setup"))["unfinished"]
    assert (listed["id"], listed["names"][0], listed["moves"]) == (state["id"], "Ada", 8)
    assert restarted.get(state) == site.get(state)
    assert restarted.step(state)["moves"] == 9


def test_a_damaged_save_is_listed_reported_and_left_alone(tmp_path):
    (save := tmp_path / "game-1.json").write_text("{")
    client = Site(tmp_path).client
    (listed,) = accepted(client.get("/api/setup"))["unfinished"]
    error = client.get(f"/api/games/{listed['id']}").json()["error"]
    assert error.startswith("game-1.json, line 1")
    assert save.read_text() == "{"


def test_games_are_bounded_and_a_dropped_one_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(lobby, "MAX_OPEN_GAMES", 2)
    monkeypatch.setattr(lobby, "MAX_NEW_GAMES", 3)
    site = Site(tmp_path)
    first, *_ = (site.start("human", "easy") for _ in range(3))
    assert site.try_to_start("human", "easy").status_code == 429
    assert (len(site.lobby._open), len(list(tmp_path.iterdir()))) == (2, 3)
    assert site.get(first) == first


def test_every_option_of_the_rules_reaches_the_game(site):
    assert {"players", *PAGE_OPTIONS, *FILE_OPTIONS, *MAZE_OPTIONS} == set(OPTION_NAMES)
    options = {
        "episodes": [2, 9],
        "episodes_to_win": 1,
        "hand_size": 2,
        "exact_roll": False,
        "draw_needs_place": True,
        "crow_victim": "self",
        "max_turns": 9,
        "max_extra_rolls": 50,
    }
    state = site.start("human", "easy", "medium", **options)
    built_in = {"players": 3, "board": None, "deck": None}
    assert site.game(state).env.options.to_json() == options | built_in


def test_with_mazes_each_game_is_hosted_on_its_own_board(tmp_path):
    site = Site(tmp_path / "saves", Offer({"mazes": (0, 10**6)}))
    boards = {site.game(site.start("human", "hard")).env.options.board for _ in range(3)}
    assert len(boards) > 1


def test_files_are_offered_only_from_the_command_line(tmp_path):
    (board := tmp_path / "board.txt").write_text(corridor(40))
    site = Site(tmp_path / "saves", Offer({"board": str(board)}, ["random"]))
    form = accepted(site.client.get("/api/setup"))
    assert (form["files"], form["policies"]) == (["board"], {"extra-0": "random"})
    assert form["champion_fits"]
    assert str(tmp_path) not in json.dumps(form)
    scene = site.get(site.start("human", "hard", "extra-0", files=["board"]), "/scene")
    assert len(scene["squares"]) == 40
    assert [player["policy"] for player in scene["players"]] == ["", "champion", "random"]
    assert site.try_to_start("human", "easy", files=["deck"]).status_code == 400


def test_the_language_is_chosen_at_each_request(site):
    state = site.start("human:Ada", "easy")
    assert state["question"].startswith("Ada, you rolled")
    assert site.get(state, language="fr")["question"].startswith("Ada, tu as fait")
    assert "Échange" in [s["name"] for s in site.get(state, "/scene", language="fr")["squares"]]


def test_the_page_has_its_phrases_in_every_language():
    phrases = json.loads((STATIC / "phrases.json").read_text("utf-8"))
    for key, texts in phrases.items():
        assert tuple(texts) == LANGUAGES
        assert len({frozenset(re.findall(r"{\w+}", text)) for text in texts.values()}) == 1, key
    scripts = "".join(path.read_text("utf-8") for path in STATIC.glob("*.js"))
    assert set(re.findall(r'say\("(\w+)"', scripts)) <= phrases.keys()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--players", "7"], "players"),
        (["--policy", "missing.onnx"], "missing.onnx"),
        (["--policy", "human"], "not a policy"),
        (["--board", "missing.txt"], "missing.txt"),
        (["--port", "70000"], "--port"),
        (["--seed", "-1"], "--seed"),
    ],
)
def test_a_wrong_flag_stops_the_command(flags, cause, capsys):
    assert main(["serve", *flags]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("players", [("human", "easy"), ("easy", "easy")])
def test_a_move_that_cannot_be_saved_is_not_played(site, tmp_path, monkeypatch, players):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    state, unbroken = site.start(*players), Site(tmp_path / "other")
    expected = unbroken.start(*players)
    for _ in range(4):
        expected = unbroken.step(expected)
        before, files = site.get(state), set(tmp_path.iterdir())
        move = {} if state["policy_to_act"] else {"action": state["choices"][0]["action"]}
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full_disk)
            answer = site.try_to("move" if move else "advance", state, **move)
            assert site.try_to_start(*players).status_code == 507
        assert answer.status_code == 507
        assert answer.json()["error"].startswith("the move was not played")
        assert (site.get(state), set(tmp_path.iterdir())) == (before, files)
        state = site.step(state)
    assert site.game(state).record() == unbroken.game(expected).record()


def test_no_table_waits_while_another_is_opened(site, tmp_path, monkeypatch):
    slow, resume = site.start("human", "easy"), HostedGame.resume
    restarted, opening, may_end = Site(tmp_path), threading.Event(), threading.Event()

    def slowly(*arguments, **keywords):
        opening.set()
        assert may_end.wait(30)
        return resume(*arguments, **keywords)

    monkeypatch.setattr(HostedGame, "resume", slowly)
    with restarted.client, ThreadPoolExecutor(50) as pool:
        waiting = [pool.submit(restarted.get, slow) for _ in range(50)]
        assert opening.wait(30)
        assert restarted.step(restarted.start("human", "easy"))["moves"] == 1
        assert len(accepted(restarted.client.get("/api/setup"))["unfinished"]) == 2
        may_end.set()
        assert [each.result() for each in waiting] == [slow] * 50


def test_the_pages_files_have_their_types_whatever_the_system_says(tmp_path, monkeypatch):
    monkeypatch.setattr(mimetypes.MimeTypes, "guess_type", lambda *_, **__: ("text/plain", None))
    client = Site(tmp_path).client
    sent = {file.suffix: client.get(f"/static/{file.name}") for file in STATIC.iterdir()}
    assert {
        suffix: each.headers["content-type"].split(";")[0] for suffix, each in sent.items()
    } == {
        ".css": "text/css",
        ".html": "text/html",
        ".js": "text/javascript",
        ".json": "application/json",
        ".svg": "image/svg+xml",
    }


@pytest.mark.parametrize(("language", "cause"), [("en", "board.txt, line 1"), ("fr", "une erreur")])
def test_a_typo_in_the_board_leaves_the_saved_games_on_the_page(language, cause, tmp_path):
    (board := tmp_path / "board.txt").write_text(corridor(40))
    site = Site(tmp_path / "saves", Offer({"board": str(board)}))
    site.step(site.start("human", "easy", files=["board"]))
    board.write_text(corridor(40).replace("EXC", "EXX"))
    form = accepted(site.client.get("/api/setup", params={"language": language}))
    assert len(form["unfinished"]) == 1
    assert cause in form["faults"]["board"]["error"]
    assert str(tmp_path) not in json.dumps(form)
    assert "board.txt" in site.try_to_start("human", "easy", files=["board"]).json()["error"]
    assert site.start("human", "easy")["moves"] == 0
