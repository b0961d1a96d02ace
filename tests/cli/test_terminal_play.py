"""`tapisserie play`, driven as a person or a pipe would."""

import os
import random
import signal
import subprocess
import sys

import pytest

from support.hosted_games import hosted_game, is_over, play_until, wanderer
from support.played_games import Typist
from tapisserie_env.board import load_board
from tapisserie_env.deck import load_deck
from tapisserie_env.policy_names import CHAMPION, fixed_name
from tapisserie_env.records import load_record, replay

DUEL = ("--seats", "human:Ann", "novice", "--episodes", "2", "--seed", "1")


def command_line(folder, *words):
    return [sys.executable, "-m", "tapisserie_cli", "play", "--saves", str(folder), *words]


def test_a_whole_short_game_through_a_pipe_in_ascii(tmp_path):
    """No flags: the first game, one person, a name, one opponent, level 1, then always 1."""
    answers = b"\xef\xbb\xbf1\r\n\r\nZo\xc3\xa9\r\n1\r\n1\r\n\xff\xfe\n" + b"1\n" * 3000
    settings = {"PYTHONIOENCODING": "ascii", "NO_COLOR": "1", "LANGUAGE": "fr_FR"}
    done = subprocess.run(
        command_line(tmp_path, "--seed", "3"),
        input=answers,
        capture_output=True,
        env=os.environ | settings,
        check=True,
    )
    (save,) = tmp_path.iterdir()
    record, output = load_record(save), done.stdout.decode("ascii")
    assert record.finished
    assert (len(record.options.episodes), record.options.episodes_to_win) == (6, 1)
    assert [seat.policy for seat in record.seats] == [None, f"level-1@{CHAMPION}"]
    assert "gagne la partie" in output
    assert "pose l'episode" in output
    assert "\x1b" not in output


def test_a_killed_game_resumes_where_it_stopped(terminal):
    line = command_line(terminal.folder, *DUEL, "--language", "en")
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as game:
        game.stdin.write(b"1\n" * 6)
        game.stdin.flush()
        shown = b""
        while shown.count(b"q quit >") < 7:
            shown += (more := game.stdout.read1())
            assert more
        game.send_signal(signal.SIGKILL)
    (save,) = terminal.saves
    assert len(load_record(save).actions) >= 6
    assert terminal.play("--resume", answers=lambda _: "1") == 0
    resumed = load_record(save)
    save.unlink()
    terminal.play(*DUEL, answers=lambda _: "1")
    assert resumed.finished
    assert resumed == load_record(terminal.saves[0])


def _interrupt(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("answers", [[], ["1", "q"], ["1", " QUIT "], _interrupt])
def test_leaving_saves_and_says_how_to_come_back(answers, terminal):
    assert terminal.play(*DUEL, answers=answers) == 0
    assert f"tapisserie play --resume {terminal.saves[0]}" in terminal.screens[-1]
    assert not terminal.errors


def test_a_typo_asks_again_and_plays_nothing(terminal):
    typos = ["0", "99", "-1", "walk", "²", "1.5", "\x1b[31m", "9" * 5000]
    terminal.play(*DUEL, answers=typos)
    assert all("is not a choice" in screen for screen in terminal.screens[1 : len(typos) + 1])
    assert "\x1b" not in terminal.output
    assert load_record(terminal.saves[0]).actions == ()


def test_the_pages_and_the_hint_play_nothing(terminal):
    terminal.play(*DUEL, "--hint", "expert", answers=["h", "c", "n", "l", "?"])
    hint, cards, notebook, log, rules = terminal.screens[1:6]
    record = load_record(terminal.saves[0])
    view, deck = next(replay(record)).view(0), load_deck()
    assert "Your chance of winning" in hint
    assert "% [type " in hint
    for card in range(10):
        assert (deck.card(card) in " ".join(cards.split())) == (card in view.hand)
        assert (deck.card(card) in notebook) == (card not in view.hand)
    assert f"Ann rolls a {view.die}." in log
    assert "WLF  Wolf · miss your next turn" in rules
    assert record.actions == ()


def test_each_laid_episode_tells_its_anecdote(terminal):
    terminal.play(*DUEL, answers=lambda _: "1")
    *_, env = replay(load_record(terminal.saves[0]))
    laid, text = sum(env.view(None).laid, ()), " ".join(terminal.output.split())
    assert laid
    for episode in range(11):
        assert (load_deck().anecdote(episode) in text) == (episode in laid)


def test_people_who_share_a_screen_never_see_each_others_cards(terminal):
    holder, private_draws = None, 0

    def reply(shown):
        nonlocal holder, private_draws
        visible = "\n".join(shown.splitlines()[-24:])
        if "Pass the screen to" in visible:
            assert "Your hand" not in visible
            assert "draws “" not in visible
            assert holder is None or "\n" * 24 in shown
            holder = visible.split("Pass the screen to ")[1][:3]
        else:
            other = {"Ann": "Bob", "Bob": "Ann"}[holder]
            assert f"{other} draws “" not in shown
            assert f"{other}, " not in shown
            private_draws += "hide your cards" in shown and f"{holder} draws “" in shown
        return "1" if private_draws < 4 else None

    seats = ("--seats", "human:Ann,human:Bob,novice")
    assert terminal.play(*seats, "--episodes", 3, "--hand-size", 1, "--seed", 2, answers=reply) == 0
    assert private_draws == 4


def test_names_stay_text(terminal):
    name = "\x1b[2J[red]A{0}\u202e\x07"
    terminal.play("--seats", f"human:{name}", "novice", answers=["1", "c", "l", "?"])
    played = terminal.output
    terminal.run("replay", terminal.saves[0])
    for output in (played, terminal.output):
        assert r"\x1b[2J[red]A{0}\u202e\x07" in output
        assert output.replace("\n", "").isprintable()


def test_policies_alone_play_to_the_end_and_show_their_odds(terminal):
    assert terminal.play("--seats", "novice", "expert", "--episodes", 1, "--seed", 1) == 0
    record = load_record(terminal.saves[0])
    assert record.finished
    assert terminal.output.count("weighs its moves") == len(record.actions)


def test_a_keyboard_is_offered_another_game_with_a_new_deal(terminal, monkeypatch):
    monkeypatch.setattr(Typist, "isatty", lambda _: True)
    wishes = iter(["Y", "n"])
    short = ("--opponent", "easy", "--players", 2, "--max-turns", 2, "--seed", 1)
    terminal.play(*short, answers=lambda shown: next(wishes) if "Another game" in shown else "1")
    first, second = map(load_record, terminal.saves)
    assert (first.finished, second.finished) == (True, True)
    assert first.seed != second.seed
    assert terminal.output.count("How to play") == 1


@pytest.mark.parametrize(("player", "is_offered_more"), [(None, True), (wanderer, False)])
def test_a_won_game_asks_before_it_reopens_and_only_a_win_offers_more(
    player, is_offered_more, terminal, tmp_path, monkeypatch
):
    monkeypatch.setattr(Typist, "isatty", lambda _: True)
    hosted = hosted_game(
        tmp_path, "human", "level-1" if is_offered_more else "level-12", episodes=2
    )
    play_until(hosted, is_over, *([player()] if player else []))
    terminal.play("--resume", hosted.path, answers=["t", "n", "t", "y", "l"])
    offer, question, _, _, reopened, log, *_ = terminal.screens
    assert ("+ try level" in offer) == is_offered_more
    assert "This game is over. Take your last move back, and reopen it?" in question
    assert "Your move was taken back." in reopened
    assert f"[{len(load_record(hosted.path).actions)}] " in log
    assert load_record(hosted.path).take_backs == 1


def test_the_questions_can_seat_the_champion(terminal):
    terminal.play(answers=["", "", "", "", "15"])
    assert "15 is the champion" in terminal.output
    assert load_record(terminal.saves[0]).seats[1].policy == fixed_name("level-15")


def test_the_default_opponent_is_champion(terminal):
    assert terminal.play("--players", 2, answers=["h", "1", "1", "1"]) == 0
    assert [seat.policy for seat in load_record(terminal.saves[0]).seats] == [None, CHAMPION]
    assert "Your chance of winning" in terminal.output


def test_the_champion_is_the_default_on_another_board_too(terminal, tmp_path):
    board = tmp_path / "board.txt"
    board.write_text(load_board().text.replace("WLF", "CRN"))
    assert terminal.play("--board", board, "--players", 2) == 0
    assert load_record(terminal.saves[0]).seats[1].policy == CHAMPION


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--resume"], "no unfinished game"),
        (["--resume", "--players", "3"], "keeps its options"),
        (["--seats", "human", "novice", "--players", "3"], "2 seats are named for 3 players"),
        (["--seats", "human", "novice", "--opponent", "easy"], "leave --opponent out"),
        (["--opponent", "missing.onnx"], "missing.onnx"),
        (["--opponent", "novice", "--seed", "-1"], "seed"),
    ],
)
def test_wrong_flags_get_one_clear_line(words, message, terminal):
    assert terminal.play(*words) == 2
    assert message in terminal.errors
    assert not terminal.saves


@pytest.mark.parametrize(
    "flags",
    [
        "--seats human human:Marie-Antoinette-Joséphine-de-Lorraine --language fr --hand-size 0",
        "--seats human easy easy easy easy easy --episodes 1 --no-exact-roll --crow-victim self",
    ],
)
def test_random_typing_never_crashes_or_overflows_the_window(flags, terminal, monkeypatch):
    monkeypatch.setattr(Typist, "isatty", lambda _: True)
    keys = random.Random(0).choices([*"111112223456789hcnl?bm", "", "12", "x" * 99], k=120)
    assert terminal.play(*flags.split(), "--seed", 0, "--hint", "novice", answers=keys) == 0
    assert load_record(terminal.saves[0]).actions
    for screen in terminal.screens[:-1]:
        assert max(map(len, screen.splitlines())) < 80
