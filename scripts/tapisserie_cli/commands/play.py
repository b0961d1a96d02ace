"""`tapisserie play`: a game in the terminal."""

import argparse
import os
from pathlib import Path
from typing import Any

from tapisserie_cli.game_flags import add_game_flags, game_options
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.saves import default_folder, latest_unfinished
from tapisserie_cli.hosting.seats import DEFAULT_OPPONENT, PERSON, SHORT_GAME_EPISODES, make_seats
from tapisserie_cli.shell import shell_word
from tapisserie_cli.terminal import questions
from tapisserie_cli.terminal.console import Console, Leave
from tapisserie_cli.terminal.flags import add_language, seconds
from tapisserie_cli.terminal.phrases import command
from tapisserie_cli.terminal.session import Session
from tapisserie_env.options import make_options
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path

_LATEST = object()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no flag about the game or its players, it asks a few questions."
    who = parser.add_mutually_exclusive_group()
    who.add_argument(
        "--opponent",
        metavar="POLICY",
        help="who takes the other seats: easy, medium, hard, a policy's name or a policy file "
        "(default: champion, which is hard)",
    )
    who.add_argument(
        "--seats",
        nargs="+",
        metavar="SEAT",
        help="every seat in order: human, human:NAME or a POLICY; with no human, you watch",
    )
    who.add_argument(
        "--resume",
        nargs="?",
        const=_LATEST,
        type=user_path,
        metavar="RECORD",
        help="go on with a saved game (default: the last unfinished one)",
    )
    add_language(parser)
    parser.add_argument("--seed", type=int, help="fix the deal and the dice (default: secret)")
    parser.add_argument(
        "--saves", type=user_path, metavar="FOLDER", help="where games are saved (default: yours)"
    )
    parser.add_argument(
        "--hint", metavar="POLICY", help="who gives hints (default: the default opponent)"
    )
    parser.add_argument(
        "--pause",
        type=seconds,
        default=0.6,
        metavar="SECONDS",
        help="time to read each move of a policy (default: %(default)s)",
    )
    add_game_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    console = Console(arguments.language)
    hosted = None
    try:
        hosted = _open_game(arguments, console)
        Session(hosted, console, arguments.pause).play()
        while _wants_another(hosted, console):
            hosted = HostedGame.start(
                hosted.options, hosted.seats, folder=arguments.saves, hint_policy=hosted.hint_policy
            )
            Session(hosted, console, arguments.pause).play(teach=False)
    except KeyboardInterrupt:
        console.write("")
    except Leave:
        pass
    finally:
        if hosted is not None:
            _say_goodbye(hosted, console)
    return 0


def _open_game(arguments: argparse.Namespace, console: Console) -> HostedGame:
    given = game_options(arguments)
    if arguments.resume is not None:
        if given or arguments.seed is not None:
            raise InputError("a resumed game keeps its options and seed: leave those flags out")
        return _resume(arguments)
    if arguments.seats:
        players = _split(arguments.seats)
    elif given or arguments.opponent is not None:
        options = make_options(**given)
        opponent = DEFAULT_OPPONENT if arguments.opponent is None else arguments.opponent
        players = [PERSON] + [opponent] * (options.players - 1)
    else:
        can_resume = latest_unfinished(arguments.saves) is not None
        game = questions.ask_game(console, SHORT_GAME_EPISODES, can_resume)
        if game == "resume":
            return _resume(arguments)
        given = {"episodes": SHORT_GAME_EPISODES} if game == "short" else {}
        players = questions.ask_players(console)
    return _start(arguments, console, given, players)


def _start(
    arguments: argparse.Namespace, console: Console, given: dict[str, Any], players: list[str]
) -> HostedGame:
    seats = make_seats(players, console.language)
    options = make_options(**({"players": len(seats)} | given))
    if console.is_screen:
        console.write(console.say("setup.loading"))
    return HostedGame.start(
        options, seats, seed=arguments.seed, folder=arguments.saves, hint_policy=arguments.hint
    )


def _resume(arguments: argparse.Namespace) -> HostedGame:
    given = arguments.resume
    path = given if isinstance(given, Path) else latest_unfinished(arguments.saves)
    if path is None:
        raise InputError(f"there is no unfinished game in {arguments.saves or default_folder()}")
    return HostedGame.resume(path, hint_policy=arguments.hint)


def _split(words: list[str]) -> list[str]:
    """Seats are parted by spaces or commas, but a file's name may hold a comma."""
    parts = ([word] if os.path.isfile(word) else word.split(",") for word in words)  # noqa: PTH113
    return [part.strip() for group in parts for part in group if part.strip()]


def _wants_another(hosted: HostedGame, console: Console) -> bool:
    if not (console.has_keyboard and hosted.people):
        return False
    return command(console.ask(console.say("prompt.again"))) == "yes"


def _say_goodbye(hosted: HostedGame, console: Console) -> None:
    if len(hosted.people) > 1 and hosted.viewer is not None:
        console.wipe()
    console.write(console.say("screen.watch_again" if hosted.over else "screen.saved"))
    verb = "replay" if hosted.over else "play --resume"
    console.write_command(f"tapisserie {verb} {shell_word(hosted.path)}")
