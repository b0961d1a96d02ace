"""The entry point: picks a subcommand, and turns a user's mistake into one line."""

import argparse
import contextlib
import importlib
import io
import os
import re
import shutil
import sys
import textwrap
import warnings
from collections.abc import Sequence
from importlib.metadata import version

COMMANDS = {
    "play": "play in the terminal",
    "serve": "play in the browser",
    "train": "train a policy by self-play",
    "plot": "draw the learning curves of several runs",
    "evaluate": "measure one policy among others, or rate several",
    "compare": "find whether one policy is better than another",
    "score": "run a fixed evaluation protocol on a policy",
    "beliefs": "score a predictor of the hidden cards",
    "replay": "step through a saved game, or write it as a GIF",
    "review": "show where a saved game was won or lost",
    "saves": "list the saved games, or delete some",
    "board": "draw a board file, to check it",
    "bench": "time the environment beside its peers",
}
FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    words = _rejoined(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that it cannot spell must lose no result
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parser(words[0] if words else None).parse_args(words)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            return int(arguments.run(arguments))
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (ValueError, OSError, RuntimeError) as error:
        from tapisserie_env import InputError  # late, since --help needs no game
        from tapisserie_env.envs.agents import AgentError

        if not isinstance(error, InputError | OSError | AgentError):
            raise  # a fault of ours: its traceback is the report
        _say(str(error))
        return FAILED if isinstance(error, AgentError) else BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _rejoined(typed: Sequence[str]) -> list[str]:
    """The screen says "level 3", which a shell cuts in two."""
    words: list[str] = []
    for word in typed:
        is_cut = words and re.search(r"(?i)(^|[=,])(level|niveau|champion)$", words[-1])
        if is_cut and re.match(r"\d+(,|$)", word) and not os.path.exists(word):  # noqa: PTH110
            word = f"{words.pop()} {word}"
        words.append(word)
    return words


def _say(message: str) -> None:
    from tapisserie_env.utils.errors import printable

    lines = [printable(line) for line in f"tapisserie: {message}".splitlines()]
    with contextlib.suppress(OSError):  # the terminal may have closed
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            fill = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False).fill
            lines = [fill(line) for line in lines]
        print(*lines, sep="\n", file=sys.stderr)


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tapisserie", description="La Tapisserie de Bayeux: play it, or train a player."
    )
    parser.add_argument("--version", action="version", version=version("tapisserie"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        # No abbreviations: a flag added later would make a released one ambiguous.
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:  # the others' libraries are slow to import, or not installed
            module = importlib.import_module(f"tapisserie_cli.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
