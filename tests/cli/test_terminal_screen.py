"""The terminal's screen fits its window, and its menus reach every legal action."""

import re
import sys

import pytest
from rich.cells import cell_len
from rich.text import Text

from support.played_games import random_game, random_play
from tapisserie_cli.terminal.console import Console
from tapisserie_cli.terminal.menu import Menu, make_menu
from tapisserie_cli.terminal.screen import Screen, pawn_letters
from tapisserie_env import tapisserie_v0
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.layout import PHASES
from tapisserie_env.render.text import render_text

NAMES = [
    "Marie-Antoinette de Bourbon-Conti",
    "征服王ウィリアム一世",
    "Al",
    "Alma",
    "Vital",
    "Edith",
]


def menus_of(menu):
    yield menu
    for item in menu.items:
        if isinstance(item.leads_to, Menu):
            yield from menus_of(item.leads_to)


def check_screens(view, events, language, capsys):
    """Every page of the menu and of its first sub-menus fits, and lists each number."""
    screen = Screen(Console(language), NAMES[: view.options.players])
    top = make_menu(view, screen.names, language)
    items = [item for menu in menus_of(top) for item in menu.items]
    assert {i.leads_to for i in items if isinstance(i.leads_to, int)} == set(view.legal)
    for menu in list(menus_of(top))[:2]:
        listed, page = set(), 0
        while len(listed) < len(menu.items):
            assert page < len(menu.items)
            panel = screen.choices(view, menu, page, can_go_back=menu is not top)
            screen.show(view, events, menu=menu, panel=panel, notice=[Text("hint")] * 4)
            lines = capsys.readouterr().out.splitlines()[1:]
            assert len(lines) <= 23
            assert max(map(cell_len, lines)) < 80
            for line in panel:
                if keys := re.match(r" ?(\d+)(?:[\d,]*[,-](\d+))?  ", line.plain):
                    listed.update(range(int(keys[1]), int(keys[2] or keys[1]) + 1))
            page += 1
        assert listed == set(range(1, len(menu.items) + 1))


@pytest.mark.parametrize("language", LANGUAGES)
def test_six_players_fit_80_by_24_in_every_phase(language, capsys):
    checked = dict.fromkeys(set(PHASES) - {"over"}, 0)
    for game in random_play(2500, players=6):
        if not game.over and checked[game.phase] < 3:
            checked[game.phase] += 1
            check_screens(game.view(game.to_act), game.env.history(game.to_act), language, capsys)
    assert all(checked.values())


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(("phase", "label"), [("move", "STA"), ("lion", "LIO"), ("ask", "EXC")])
def test_a_hand_of_every_episode_fits_80_by_24(language, phase, label, capsys):
    env = tapisserie_v0.env(players=6)
    env.reset(seed=0)
    board, position = env.options.board, env.snapshot()
    del position["memory"]
    square = next(square for square in range(board.size) if board.label(square) == label)
    others = list(range(4, 55, 5))
    position |= {
        "phase": phase,
        "die": 6,
        "positions": [square] * 6,
        "hands": [[card for card in range(55) if card % 5 < 4], *([card] for card in others[:5])],
        "pile": others[5:],
        "places": [0 if phase == "ask" else None] * 11,
        "taken": [list(range(11)), [], [], [], [], []],
    }
    env.restore(position)
    check_screens(env.view(0), [], language, capsys)


def test_a_board_wider_than_the_window_shows_every_square(capsys):
    labels = ["STA", *(f"{kind}{e:02}" for e in range(11) for kind in "PZ"), *["EXC", "DRW"] * 100]
    view = random_game(0, players=2, board={"text": "-".join(labels)}).view(0)
    Screen(Console("en"), NAMES[2:4]).show(view, [])
    shown = capsys.readouterr().out
    assert max(map(len, shown.splitlines())) < 80
    assert shown.count("DRW") == render_text(view).splitlines()[0].count("DRW") == 100


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color_removes_every_style(no_color, coloured, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    Screen(Console("en"), NAMES[:2]).show(random_game(0, players=2).view(0), [])
    assert bool(re.search(r"\x1b\[[\d;]*m", capsys.readouterr().out)) == coloured


def test_each_pawn_has_a_letter_of_its_own():
    assert pawn_letters(["Édith", "Eva", "王", "Al", "42"]) == ["E", "V", "A", "L", "B"]
