"""`tapisserie play` on a real terminal, where keys can come too early."""

import contextlib
import sys

import pexpect
import pytest

from support.hosted_games import hosted_game, may, square_for
from tapisserie_cli.terminal.menu import make_menu
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.records import load_record

QUESTION = "q quit >"
LEFT = "\x1b[D"


@contextlib.contextmanager
def playing(*words):
    words = ["-m", "tapisserie_cli", "play", "--language", "en", *map(str, words)]
    with pexpect.spawn(sys.executable, words, 60, encoding="utf-8", dimensions=(24, 80)) as game:
        game.delaybeforesend = None
        yield game


@pytest.fixture(autouse=True)
def _a_plain_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "1")


def leave(game):
    """All that is shown from here to the end."""
    game.send("q\r")
    game.expect(pexpect.EOF)
    return game.before


def may_draw(hosted):
    return hosted.moves and may(Outcome.DRAW)(hosted)  # the rules come before the first move


def key_for(hosted, outcome):
    menu = make_menu(hosted.view(), hosted.names, "en")
    (key,) = menu.keys_to(square_for(hosted, outcome))
    return key


def test_a_double_enter_stops_at_the_hand_over(tmp_path):
    hosted = hosted_game(tmp_path, "human:Ada", "human:Bo", until=may_draw)
    with playing("--resume", hosted.path) as game:
        game.expect_exact("presses Enter >")
        game.send("\r")
        game.expect_exact(QUESTION)
        game.send(f"{key_for(hosted, Outcome.DRAW)}\r")
        game.expect_exact("hide your cards >")
        game.send("\r\r")
        game.expect_exact("presses Enter >")
        assert "Your hand" not in leave(game)


def test_a_number_typed_in_the_opponents_pause_plays_nothing(tmp_path):
    hosted = hosted_game(tmp_path, "human:Ada", "easy", until=may_draw)
    with playing("--resume", hosted.path, "--ask-forced", "--pause", 0.3) as game:
        game.expect_exact(QUESTION)
        game.send(f"{key_for(hosted, Outcome.DRAW)}\r")
        game.expect_exact("Vital is to play")
        game.send("1\r1")
        game.expect_exact(QUESTION)
        asked_at = load_record(hosted.path)
        assert "Game saved" in leave(game)
    assert load_record(hosted.path) == asked_at


def test_a_notice_comes_first_lines_fit_and_arrows_edit_an_answer(tmp_path):
    with playing("--saves", tmp_path, "--hint", "hard", "--seed", 1) as game:
        shown = ""
        for answer in ("", "", f"Aa{LEFT}d", "", ""):
            game.expect(r"\[[\w ]+\] $")
            shown += game.before + game.after
            game.send(f"{answer}\r")
        while game.expect_exact([QUESTION, "to go on >", "to go back >"]):
            game.send("\r")
        game.send("h\r")
        game.expect_exact("Your chance of winning")
        game.expect_exact(QUESTION)
        leave(game)
    assert shown.index("Setting the table") < shown.index("Which game?")
    assert max(map(len, shown.splitlines())) < 80
    assert load_record(next(tmp_path.iterdir())).seats[0].name == "Ada"
