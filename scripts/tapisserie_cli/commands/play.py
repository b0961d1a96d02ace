"""`tapisserie play`: a game in the terminal."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tapisserie_cli.agents import load_agents, names_an_agent
from tapisserie_cli.game_flags import add_game_flags, game_keywords, table_options
from tapisserie_cli.hosting.advisers import checked_source, warm_up
from tapisserie_cli.hosting.coach import JUDGE
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.ladder import LENGTHS, is_won_by_a_person, level_faced, step_up
from tapisserie_cli.hosting.phrases import RefusalError
from tapisserie_cli.hosting.saves import default_folder, find_save, latest_unfinished, read_saves
from tapisserie_cli.hosting.seats import (
    DEFAULT_OPPONENT,
    PERSON,
    make_seats,
    policy_labels,
    policy_source,
)
from tapisserie_cli.shell import shell_word
from tapisserie_cli.terminal import questions
from tapisserie_cli.terminal.coaching import show_review
from tapisserie_cli.terminal.console import Console, Leave
from tapisserie_cli.terminal.flags import (
    add_language,
    add_saves,
    errors_in_language,
    seconds,
    settle_language,
)
from tapisserie_cli.terminal.phrases import command, system_language
from tapisserie_cli.terminal.saves import choose_save
from tapisserie_cli.terminal.session import Session
from tapisserie_env.options import Options, make_options
from tapisserie_env.records import Seat
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import user_path
from tapisserie_policies.levels import LEVELS

_LATEST = object()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no flag about the game or its players, it asks a few questions."
    parser.add_argument(
        "--opponent",
        metavar="POLICY",
        help=f"who takes the other seats: {LEVELS[0]} to {LEVELS[-1]}, easy, medium, hard, "
        "a policy's name, a policy file or an agent's FILE.py:NAME "
        "(default: champion, which is hard). With --resume, who stands in for one that is gone",
    )
    who = parser.add_mutually_exclusive_group()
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
    parser.add_argument(
        "--agent",
        action="append",
        default=[],
        metavar="FILE.py:NAME",
        help="let a saved game run this agent; may be repeated",
    )
    add_language(parser)
    parser.add_argument("--seed", type=int, help="fix the deal and the dice (default: secret)")
    add_saves(parser)
    parser.add_argument(
        "--ask-forced", action="store_true", help="wait for Enter even where there is one choice"
    )
    parser.add_argument(
        "--hint", metavar="POLICY", help="who ranks the moves of a hint (default: champion)"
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
    console = Console(arguments.language or system_language())
    hosted = None
    try:
        with errors_in_language(arguments):
            following: HostedGame | None = _open_game(arguments, console)
            while following:
                session = Session(following, console, arguments.pause, arguments.ask_forced)
                if following is hosted:
                    session.note_take_back()
                is_first, hosted = hosted is None, following
                session.play(is_first)
                following = _what_follows(hosted, arguments, console)
    except KeyboardInterrupt:
        console.write("")
    except Leave:
        pass
    finally:
        if hosted is not None:
            _say_goodbye(hosted, console)
    return 0


def _open_game(arguments: argparse.Namespace, console: Console) -> HostedGame:
    given, seats = game_keywords(arguments), _split(arguments.seats or [])
    load_agents([arguments.opponent, arguments.hint, *seats, *arguments.agent])
    if arguments.resume is not None:
        if given or arguments.seed is not None:
            raise RefusalError("resumed_options")
        return _resume(arguments, console, arguments.resume)
    if arguments.seats:
        if arguments.opponent is not None:
            raise InputError("--seats names every seat: leave --opponent out")
        return _start(arguments, console, given, seats)
    if given or arguments.opponent is not None:
        opponent = DEFAULT_OPPONENT if arguments.opponent is None else arguments.opponent
        opponents = [opponent] * (make_options(**table_options(given)).players - 1)
        return _start(arguments, console, given, [PERSON, *opponents])
    return _ask_and_open(arguments, console)


def _ask_and_open(arguments: argparse.Namespace, console: Console) -> HostedGame:
    _get_ready(console, [])
    while True:
        saves = list(read_saves(arguments.saves))
        game = questions.ask_game(console, saves)
        if game in LENGTHS:
            return _start(arguments, console, LENGTHS[game], questions.ask_players(console, saves))
        if game == "resume":
            return _resume(arguments, console, _LATEST)
        if save := choose_save(console, arguments.saves):
            return _resume(arguments, console, save.path)


def _get_ready(console: Console, seats: Sequence[Seat], hint: str | None = None) -> None:
    """Compile now, with a notice, what would otherwise hold up a move."""
    if console.is_screen:
        console.write(console.say("setup.loading"))
        warm_up([JUDGE, hint or JUDGE, *(seat.policy for seat in seats if seat.policy)])


def _hint_policy(arguments: argparse.Namespace, options: Options) -> str:
    return JUDGE if arguments.hint is None else checked_source(arguments.hint, options)


def _start(
    arguments: argparse.Namespace, console: Console, given: dict[str, Any], players: list[str]
) -> HostedGame:
    seats = make_seats(players, console.language)
    options = make_options(**({"players": len(seats)} | table_options(given)))
    return _deal(arguments, console, options, seats, given.get("task"), arguments.seed)


def _deal(
    arguments: argparse.Namespace,
    console: Console,
    options: Options,
    seats: Sequence[Seat],
    task: str | None,
    seed: int | None = None,
) -> HostedGame:
    _get_ready(console, seats, arguments.hint and policy_source(arguments.hint))
    hints, language = _hint_policy(arguments, options), console.language
    return HostedGame.start(
        options,
        seats,
        seed=seed,
        folder=arguments.saves,
        hint_policy=hints,
        language=language,
        task=task,
    )


def _resume(arguments: argparse.Namespace, console: Console, named: object) -> HostedGame:
    folder = arguments.saves or default_folder()
    path = find_save(named, folder) if isinstance(named, Path) else latest_unfinished(folder)
    if path is None:
        raise RefusalError("no_unfinished", folder=printable(str(folder)))
    hosted = _with_every_seat_filled(arguments, console, path)
    console.language = settle_language(arguments, hosted.language)
    hosted.language = console.language  # saved with the next move
    hosted.hint_policy = _hint_policy(arguments, hosted.options)
    _get_ready(console, hosted.seats, hosted.hint_policy)
    return hosted


def _with_every_seat_filled(
    arguments: argparse.Namespace, console: Console, path: Path
) -> HostedGame:
    """Where a policy is gone, `--opponent` stands in, or else a level that the person chooses."""
    named = arguments.opponent
    try:
        return HostedGame.resume(path, substitute=named and policy_source(named))
    except RefusalError as error:
        if error.key != "absent_policy":
            raise
        question = console.say("setup.substitute", **error.blanks)
        if console.has_keyboard:
            console.write(printable(error.detail))  # a moved folder or --agent may be the remedy
        if not (console.has_keyboard and console.agrees(question)):
            raise RefusalError("needs_opponent", error.detail, **error.blanks) from None
    level = questions.ask_level(console, list(read_saves(arguments.saves)))
    return HostedGame.resume(path, substitute=level)


def _split(words: list[str]) -> list[str]:
    """Seats are parted by spaces or commas, but a file's name may hold a comma."""
    parts = ([word] if os.path.isfile(word) else word.split(",") for word in words)  # noqa: PTH113
    return [part.strip() for group in parts for part in group if part.strip()]


def _what_follows(
    hosted: HostedGame, arguments: argparse.Namespace, console: Console
) -> HostedGame | None:
    """The game to play after a finished one, if a person at a keyboard wants one."""
    harder = step_up(hosted.options, hosted.seats)
    level = level_faced(harder[1]) if harder else None
    question = console.say("prompt.again")
    if level is not None and is_won_by_a_person(hosted.seats, hosted.winner):
        (label,) = policy_labels([LEVELS[level]], console.language)
        question = console.say("prompt.again_or_harder", level=label)
    while console.has_keyboard and hosted.people:
        match command(console.ask(question, is_new=True)):
            case "review":
                show_review(console, hosted.record())
            case "take_back" if hosted.can_take_back:
                if hosted.winner is None or console.agrees(console.say("prompt.reopen")):
                    hosted.take_back()
                    return hosted
            case "harder" if harder:
                return _deal(arguments, console, *harder, hosted.task)
            case "yes":
                return _deal(arguments, console, hosted.options, hosted.seats, hosted.task)
            case _:
                break
    return None


def _say_goodbye(hosted: HostedGame, console: Console) -> None:
    if len(hosted.people) > 1 and hosted.viewer is not None:
        console.wipe()
    path = hosted.path
    short_name = path.name if path.parent == default_folder() else path
    console.write(console.say("screen.watch_again" if hosted.over else "screen.saved"))
    agents = {seat.policy for seat in hosted.seats if seat.policy and names_an_agent(seat.policy)}
    resume = "".join(f"--agent {shell_word(agent)} " for agent in sorted(agents)) + "--resume"
    for verb in ("replay", "review") if hosted.over else (f"play {resume}",):
        console.write_command(f"tapisserie {verb} {shell_word(short_name)}")
