"""`tapisserie replay`: as a story, step by step, and as a GIF."""

import json
import re
import sys
import weakref

import numpy as np
import pytest
from PIL import Image

from support.played_games import Terminal, Typist, random_game
from tapisserie_cli.gif import write_gif
from tapisserie_cli.storyboard import storyboard
from tapisserie_env.records import save_record


@pytest.fixture
def terminal(tmp_path, monkeypatch, capsys):
    return Terminal(tmp_path, monkeypatch, capsys)


@pytest.fixture
def game(tmp_path):
    played = random_game(6, players=2)
    save_record(played.record(), tmp_path / "game.json")
    return played


def test_a_pipe_gets_the_whole_story_and_only_the_chosen_seats_secrets(terminal, tmp_path):
    game = random_game(120, players=2)
    save_record(game.record(), tmp_path / "game.json")
    assert terminal.run("replay", tmp_path / "game.json") == 0
    rolls = sum(event.kind == "roll" for event in game.env.history(None))
    assert terminal.output.count(" rolls a ") == rolls
    assert "draws “" not in terminal.output
    terminal.run("replay", tmp_path / "game.json", "--seat", 1)
    assert set(re.findall(r"Player (\d) draws “", terminal.output)) == {"2"}


def test_a_keyboard_steps_forward_back_and_to_any_move(terminal, game, tmp_path, monkeypatch):
    monkeypatch.setattr(Typist, "isatty", lambda _: True)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    answers = ["", "", "b", "5", "7", "0", "b", "q"]
    assert terminal.run("replay", tmp_path / "game.json", answers=answers) == 0
    assert "".join(re.findall(r"Move (\d) of 6", terminal.output)) == "01215500"


@pytest.mark.parametrize(("key", "index", "value"), [("checks", 4, "0"), ("actions", 3, 371)])
def test_an_edited_record_is_shown_as_far_as_it_agrees(key, index, value, terminal, game, tmp_path):
    path = tmp_path / "game.json"
    document = json.loads(path.read_text())
    document[key][index] = value
    path.write_text(json.dumps(document))
    assert terminal.run("replay", path) == 2
    assert "Move 3 of 3" in terminal.output
    assert "stops agreeing at move 4" in terminal.errors
    assert terminal.run("replay", path, "--gif", tmp_path / "game.gif") == 2
    assert list(tmp_path.iterdir()) == [path]


def test_the_gif_ends_on_the_last_position(terminal, game, tmp_path):
    assert terminal.run("replay", tmp_path / "game.json", "--gif", tmp_path / "game.gif") == 0
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == 8  # the deal, six moves, and a hold
        assert gif.info["duration"] == 500
        first = np.asarray(gif.convert("RGB"), int)
        gif.seek(7)
        last = np.asarray(gif.convert("RGB"), int)
    *_, expected = storyboard(game.record(), None, "en")
    wrong_at_first, wrong_at_last = ((abs(f - expected) > 60).sum() for f in (first, last))
    assert wrong_at_last < wrong_at_first / 10


def test_a_gif_never_replaces_another_kind_of_file(terminal, game, tmp_path):
    path = tmp_path / "game.json"
    before = path.read_bytes()
    assert terminal.run("replay", path, "--gif", path) == 2
    assert path.read_bytes() == before


def test_a_long_gif_keeps_only_its_last_frames_in_memory(tmp_path):
    made = []

    def frames():
        for number in range(300):
            assert sum(frame() is not None for frame in made) <= 2
            frame = np.full((8, 8, 3), number % 256, np.uint8)
            made.append(weakref.ref(frame))
            yield frame

    assert write_gif(frames(), tmp_path / "long.gif", 20) == 300
