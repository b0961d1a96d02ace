"""The flags of the commands that play matches: which games, where, and what is kept of each."""

import argparse
import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from tapisserie_cli.game_files import GameFiles
from tapisserie_cli.game_flags import add_game_flags
from tapisserie_env.policy_names import fixed_name
from tapisserie_policies.arena import MapTasks, Result, Schedule, each_run

FORMAT = 1  # of what --json prints
POLICY_HELP = "random, novice, expert, search, champion, master, level-1 to level-15, or a file"
RUNS_HELP = "a folder of runs, a quoted pattern or a list with commas is one method's seeds"


def add_arena_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--games", type=int, default=1000, metavar="N", help="in each match (default: 1000)"
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="of the first game; game i has this plus i, so near seeds share games (default: 0)",
    )
    parser.add_argument(
        "--batch-size", type=int, metavar="N", help="games played at once; the result is the same"
    )
    add_running_flags(parser)
    add_game_flags(parser)


def add_running_flags(parser: argparse.ArgumentParser) -> None:
    """Those that leave the games as they are."""
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--results", metavar="FILE", help="write a row a game to this .csv file")
    parser.add_argument(
        "--records", metavar="FOLDER", help="save each game there, for tapisserie replay"
    )
    parser.add_argument(
        "--judge",
        metavar="POLICY",
        help="also give win rates less the luck of the dice, as this policy sees it: champion",
    )
    parser.add_argument(
        "--threads", type=int, default=1, metavar="N", help="cores to play on (default: 1)"
    )
    parser.add_argument(
        "--ray",
        metavar="local|ADDRESS",
        help="play on Ray workers: an instance started for this run, or a cluster",
    )


def heading(names: Iterable[str], game: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """How every JSON report begins. `versions` says what each name that will move stood for."""
    versions = {name: fixed_name(name) for name in names if fixed_name(name) != name}
    task = {"task": game["task"]} if game and "task" in game else {}
    return {"format": FORMAT, "versions": versions, **task}


def task_line(game: Mapping[str, Any]) -> str:
    return f"Task: {game['task']}\n" if "task" in game else ""


def game_line(game: Mapping[str, Any], result: Result) -> str:
    return f"{task_line(game)}Game: {result.game}\n"


def luck_text(result: Result) -> str:
    found = result.without_luck
    return "" if found is None else f"{found.win_rate:6.1%}  ({found.low:.1%} to {found.high:.1%})"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first column has names, and the others figures."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
    )


def runs_line(result: Result) -> str:
    return "  ".join(f"{run.win_rate:.1%}" for run in each_run(result))


@contextlib.contextmanager
def scheduled(arguments: argparse.Namespace, matches: int, files: GameFiles) -> Iterator[Schedule]:
    """The schedule of each of so many matches."""
    schedule = Schedule(arguments.games, arguments.seed, arguments.batch_size)
    with watched(arguments, matches * schedule.games, files) as keywords:
        yield dataclasses.replace(schedule, **keywords)


@contextlib.contextmanager
def watched(
    arguments: argparse.Namespace, games: int, files: GameFiles
) -> Iterator[dict[str, Any]]:
    """The keywords that say where so many games run, and who hears of them."""
    on_game = files.add if files.results or files.records else None
    try:
        with _workers(arguments.ray) as map_tasks, _progress_bar(games) as progress:
            where = {"map_tasks": map_tasks, "threads": arguments.threads, "judge": arguments.judge}
            yield where | {"progress": progress, "on_game": on_game}
    except BaseException:
        files.finish_early()
        raise


@contextlib.contextmanager
def _workers(ray: str | None) -> Iterator[MapTasks | None]:
    if ray is None:
        yield None
        return
    from tapisserie_training.workers import task_runner

    with task_runner(ray) as map_tasks:
        yield map_tasks.lazily


@contextlib.contextmanager
def _progress_bar(games: int) -> Iterator[Callable[[int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("games", total=games)
        yield lambda finished: bar.advance(task, finished)
