"""The setting `mix`: how often each board and each value of an option is drawn."""

import itertools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tapisserie_env.board import load_board
from tapisserie_env.board.generator import TRAINING_SEEDS, check_maze_size, maze_plan
from tapisserie_env.board.plans import plan_of
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.options import MAZE_SIZE, Options, make_options
from tapisserie_env.utils.errors import InputError, quoted, unknown_key
from tapisserie_training.mix.free_boards import free_plan

RULES = (
    *("episodes", "episodes_to_win", "hand_size"),
    *("exact_roll", "draw_needs_place", "crow_victim"),
)
MAX_BOARDS = 12  # each size has batches of its own
_BOARD = re.compile(r"built-in|(maze|free)(?: +(\d{1,3})x(\d{1,3}))?")
_WORDS = {"true": True, "false": False, "none": None}


class BoardKind(NamedTuple):
    name: str
    size: tuple[int, int]


class Mix:
    """Whatever `shares` leaves out is as in `game`, which has the keywords of `make_options`."""

    def __init__(self, shares: Mapping[str, Mapping[str, float]], game: Mapping[str, Any]) -> None:
        self._game, usual = dict(game), make_options(**game)
        if usual.own_plan:
            raise InputError("a mix draws its boards, so it cannot have one of your own")
        self._seeds = usual.mazes or (TRAINING_SEEDS[0], TRAINING_SEEDS[-1])
        self._shares: dict[str, dict[Any, float]] = {
            "players": {usual.players: 1},
            "board": {BoardKind("maze" if usual.mazes else "built-in", usual.maze_size): 1},
        }
        for name, given in shares.items():
            if name not in (known := ("players", "board", *RULES)):
                raise unknown_key(name, known, what="key of a mix")
            if not (total := sum(given.values())):
                raise InputError(f"mix.{name} must give one of its values a share above 0")
            self._shares[name] = {_value(name, text): given[text] / total for text in given}
        if len(self._shares["board"]) > MAX_BOARDS:
            raise InputError(f"a mix has at most {MAX_BOARDS} kinds of board")

    def tables(self) -> list[tuple[Options, float]]:
        """Each size of table and of board, which no batch can mix, with its share of the steps."""
        sizes: dict[tuple[int, int], float] = {}
        for board, share in self._shares["board"].items():
            sizes[board.size] = sizes.get(board.size, 0) + share
        both = itertools.product(self._shares["players"].items(), sizes.items())
        return [(self._options(players, size, {}), a * b) for (players, a), (size, b) in both]

    def draw(self, table: Options, chance: np.random.Generator) -> tuple[Options, bytes]:
        """The rules and the board of one game."""
        rules = {name: _drawn(self._shares[name], chance) for name in RULES if name in self._shares}
        boards = self._shares["board"].items()
        name, size = _drawn({kind: n for kind, n in boards if kind.size == table.maze_size}, chance)
        if name == "maze":
            plan = maze_plan(int(chance.integers(*self._seeds, endpoint=True)), *size)
        else:
            plan = free_plan(size[0], size[1], chance) if name == "free" else plan_of(load_board())
        return self._options(table.players, size, rules), plan

    def _options(self, players: int, size: tuple[int, int], rules: dict[str, Any]) -> Options:
        game: dict[str, Any] = self._game | rules
        game |= {"players": players, "mazes": self._seeds, "maze_size": size}
        if (wanted := game.pop("hand_size", None)) is not None:  # a short deck may not serve it
            cards = EPISODE_SIZE * len(make_options(**game).episodes)
            game["hand_size"] = min(wanted, cards // players)
        return make_options(**game)


def _value(name: str, text: str) -> Any:
    word = text.strip().lower()
    if name != "board":
        value = int(word) if word.isdecimal() and len(word) < 9 else _WORDS.get(word, word)
        make_options(**{"players": 2} | {name: value})
        return value
    if (found := _BOARD.fullmatch(word)) is None:
        raise InputError(
            f'a mix has boards such as built-in, maze or "free 6x7", not {quoted(text)}'
        )
    size = check_maze_size(int(found[2]), int(found[3])) if found[2] else MAZE_SIZE
    return BoardKind(found[1] or word, size)


def _drawn(shares: Mapping[Any, float], chance: np.random.Generator) -> Any:
    totals = list(itertools.accumulate(shares.values()))
    return list(shares)[np.searchsorted(totals, chance.random() * totals[-1], side="right")]
