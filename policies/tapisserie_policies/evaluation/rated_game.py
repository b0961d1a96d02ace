"""Which game a policy is rated on, and what a result calls it."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import Any

from tapisserie_env.board.generator import TEST_SEEDS, TRAINING_SEEDS
from tapisserie_env.options import FILE_OPTIONS, OPTIONS, Options, make_options, split_keywords
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path
from tapisserie_policies.loader import known_name, policy_in

_LIMITS = "max_turns", "max_extra_rolls"  # training cuts games short for reasons of its own
_OF_THE_BOARD = "board", "mazes", "maze_size"


def rated_game(players: Iterable[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The game that the first run among `players` was trained for, changed by the keywords.

    A task is a whole game, and so leaves nothing of the run's.
    """
    games = map(_trained_for, players) if keywords.get("task") is None else ()
    its = next(filter(None, games), {})
    replaced = _OF_THE_BOARD if keywords.keys() & {"board", "mazes"} else ()
    return {name: its[name] for name in its if name not in replaced} | dict(keywords)


def game_name(options: Options) -> str:
    """Such as "2 players, the built-in board, episodes=3"."""
    board = "the built-in board"
    if options.mazes:
        board = "mazes {} to {}".format(*options.mazes)
    elif options.own_plan:
        board = f"the board {options.board.fingerprint}"
    rules = (
        f"{name}={_written(name, value)}"
        for name, value in _unusual(options).items()
        if name not in ("players", "mazes", *FILE_OPTIONS)
    )
    return ", ".join([f"{options.players} players", board, *rules])


def _written(name: str, value: Any) -> str:
    if name == "episodes" and value == tuple(range(len(value))):
        return str(len(value))
    return str(list(value) if isinstance(value, tuple) else value).replace(" ", "")


def _unusual(options: Options) -> dict[str, Any]:
    """The keywords that are not at their defaults."""
    usual = make_options().keywords() | {"board": None if options.mazes else make_options().board}
    usual["hand_size"] = make_options(players=options.players, episodes=options.episodes).hand_size
    return {name: value for name, value in options.keywords().items() if value != usual[name]}


def _trained_for(player: Any) -> dict[str, Any]:
    """Nothing, for what is no run. What cannot be read is named when the player is loaded."""
    from tapisserie_policies.policy_file.policy import record_in  # late: scripts need no ONNX

    if not isinstance(player, str | os.PathLike) or known_name(player):
        return {}
    with contextlib.suppress(InputError):
        path = user_path(player)
        record = record_in(policy_in(path) if os.path.isdir(path) else path)  # noqa: PTH112
        if game := _game_in(record):
            options = split_keywords(game)[0]
            found = {"players": options.players} | _unusual(options)
            if options.mazes == (TRAINING_SEEDS[0], TRAINING_SEEDS[-1]):
                found["mazes"] = TEST_SEEDS
            return {name: found[name] for name in found if name not in _LIMITS}
    return {}


def _game_in(record: Mapping[str, Any]) -> dict[str, Any]:
    """Before 0.4.0 a record had only the run's settings. A file may come from anyone."""
    settings = record.get("settings") or record.get("config")
    settings = settings if isinstance(settings, dict) else {}
    game = record.get("game") or settings.get("game") or {}
    if not isinstance(game, dict) or settings.get("mix"):
        return {}
    task = {} if "game" in record or "task" not in settings else {"task": settings["task"]}
    names_a_file = any(isinstance(game.get(name), str) for name in FILE_OPTIONS)
    return {} if names_a_file else task | {name: game[name] for name in game.keys() & OPTIONS}
