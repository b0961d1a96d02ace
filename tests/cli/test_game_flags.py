"""Game options from flags, presets and files."""

import argparse
import re
from pathlib import Path

import pytest

from support.paths import SAMPLES
from support.text_damage import SAVED_AS, fuzz
from tapisserie_cli.game_flags import add_game_flags, game_keywords
from tapisserie_cli.main import main
from tapisserie_configs import find_config
from tapisserie_env import InputError
from tapisserie_env.options import make_options

GAME = (SAMPLES / "game.toml").read_text(encoding="utf-8")


def options_of(*words):
    parser = argparse.ArgumentParser()
    add_game_flags(parser)
    return game_keywords(parser.parse_args([str(word) for word in words]))


def sample_options(folder):
    return {
        "players": 3,
        "episodes": [0, 3, 5],
        "episodes_to_win": 2,
        "hand_size": 4,
        "board": str(folder / "board_with_gaps.txt"),
        "deck": str(folder / "deck_in_french.toml"),
        "exact_roll": False,
        "draw_needs_place": True,
        "crow_victim": "self",
        "max_turns": 900,
    }


def test_no_flags_give_no_options():
    assert options_of() == {}


def test_every_option_has_a_flag():
    flags = (
        "--players 3 --episodes 0,3,5 --episodes-to-win 2 --hand-size 4 --no-exact-roll "
        "--draw-needs-place --crow-victim Self --max-turns 900"
    )
    expected = sample_options(SAMPLES)
    files = ["--board", expected["board"], "--deck", expected["deck"]]
    assert options_of(*flags.split(), *files) == expected


def test_a_file_finds_its_board_and_deck_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = make_options(**options_of("--game", SAMPLES / "game.toml"))
    assert (options.board.size, options.deck.card(0, "fr")) == (30, "Roi")
    assert options.episodes == (0, 3, 5)


def test_flags_win_even_when_false_or_zero():
    options = options_of("--no-draw-needs-place", "--hand-size", 0, "--game", SAMPLES / "game.toml")
    assert options == sample_options(SAMPLES) | {"draw_needs_place": False, "hand_size": 0}


@pytest.mark.parametrize(
    ("text", "episodes"), [("4", 4), ("3,", [3]), ("[3]", [3]), ("0, 3 5", [0, 3, 5])]
)
def test_episodes_are_a_count_or_a_list(text, episodes):
    assert options_of("--episodes", text) == {"episodes": episodes}


@pytest.mark.parametrize("text", ["", ",", "four", "1.5", "0-3", "²"])
def test_other_episodes_are_refused(text, capsys):
    with pytest.raises(SystemExit):
        options_of("--episodes", text)
    assert "such as 0,3,5" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["short", "short.toml", "configs/short.toml", "./configs/Short"])
def test_a_preset_is_found_from_any_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short").mkdir()  # such as the output of a run
    assert options_of("--game", name) == {"episodes": 4}


def test_the_strict_preset():
    options = make_options(**options_of("--game", "strict"))
    assert (options.draw_needs_place, options.crow_victim) == (True, "self")


def test_a_file_wins_over_a_preset_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("short.toml").write_text("[game]\nepisodes = 2")
    assert options_of("--game", "short.toml") == {"episodes": 2}


@pytest.mark.parametrize("name", ["shrot", "elsewhere/short.toml", ""])
def test_an_unknown_name_lists_the_presets(name):
    with pytest.raises(InputError, match=r"the presets are champion, short, strict"):
        find_config(name)


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved_or_capitalised(way, tmp_path):
    text = GAME.replace("[game]", "[Game]").replace("hand_size", "Hand-Size")
    (tmp_path / "game.toml").write_bytes(SAVED_AS[way](text))
    assert options_of("--game", tmp_path / "game.toml") == sample_options(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[game]\nplayer = 2", "did you mean 'players'?"),
        ("[games]", "did you mean 'game'?"),
        ("players = 2", "players belongs under a [game] line"),
        ("", "no [game] table"),
        ("game = 2", "expected a table"),
        ("[game]\nboard = 2", "board must be a path"),
        ("[game]\nplayers = 9", "players must be"),
        ("[game]\nepisodes = 1\nhand_size = 3", "hand_size, with 5 cards"),
        ("[game]\nexact_roll = False", "true or false in lower case"),
        ("format = 2\n[later]", "upgrade"),
        ("format = true\n[game]", "write format = 1"),
        pytest.param("#" * 70_000, "too large", id="large"),
    ],
)
def test_an_error_gives_the_file_and_the_cause(text, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.toml.*{re.escape(cause)}"):
        options_of("--game", tmp_path / "mine.toml")


def test_a_damaged_file_gives_known_options_or_is_clearly_refused(tmp_path):
    def read(text):
        (tmp_path / "mine.toml").write_bytes(text.encode(errors="surrogatepass"))
        return options_of("--game", tmp_path / "mine.toml")

    for options in fuzz(read, GAME, source="mine.toml", count=600):
        assert options.keys() <= sample_options(tmp_path).keys()


def test_a_wrong_flag_is_not_blamed_on_the_file():
    with pytest.raises(InputError, match=r"^players must be"):
        make_options(**options_of("--game", "short", "--players", 9))


def test_a_word_in_a_file_may_have_capitals(tmp_path):
    (tmp_path / "mine.toml").write_text('[game]\ncrow_victim = " Self"')
    assert make_options(**options_of("--game", tmp_path / "mine.toml")).crow_victim == "self"


def test_a_runs_settings_are_not_taken_for_a_newer_game(capsys):
    assert main(["evaluate", "expert", "novice", "--game", "champion"]) == 2
    assert "has the settings of a run" in capsys.readouterr().err
