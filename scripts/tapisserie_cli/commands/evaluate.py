"""`tapisserie evaluate`: one policy among copies of another, or a round robin with ratings."""

import argparse
import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from tapisserie_cli.game_flags import add_game_flags, game_options
from tapisserie_cli.outputs import output_path
from tapisserie_env.envs.policy_adapter import PolicyAdapter
from tapisserie_env.options import make_options
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import write_atomically
from tapisserie_policies import ratings
from tapisserie_policies.arena import MapTasks, Result, Schedule, play_match
from tapisserie_policies.loader import build_policy
from tapisserie_policies.ratings import Tournament

FORMAT = 1
PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policies",
        nargs="+",
        metavar="POLICY",
        help="random, novice, expert, champion, search, or a policy file. "
        "A B seats one A among copies of B; three or more play a round robin",
    )
    parser.add_argument(
        "--games", type=int, default=1000, metavar="N", help="in each match (default: 1000)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="of the first game (default: 0)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--round-robin", action="store_true", help="rate even two policies")
    parser.add_argument(
        "--plot",
        metavar="FILE",
        help="play a round robin, and draw it in a .png, .svg or .pdf file",
    )
    parser.add_argument(
        "--batch-size", type=int, metavar="N", help="games played at once; the result is the same"
    )
    parser.add_argument(
        "--ray",
        metavar="local|ADDRESS",
        help="play on Ray workers: an instance started for this run, or a cluster",
    )
    add_game_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    names = arguments.policies
    if len(names) < 2:
        raise InputError("name two policies or more, as in: tapisserie evaluate expert novice")
    plot = None if arguments.plot is None else output_path(arguments.plot, "--plot", PLOT_SUFFIXES)
    is_round_robin = len(names) > 2 or arguments.round_robin or plot is not None
    if is_round_robin and len(set(names)) < len(names):
        raise InputError(f"{max(names, key=names.count)} is in the round robin twice")
    options = make_options(**game_options(arguments))
    field = {name: PolicyAdapter(build_policy(name, options), options) for name in names}
    matches = len(ratings.pairings(names, options.players)) if is_round_robin else 1
    heading = {"format": FORMAT, "players": options.players, "seed": arguments.seed}

    with _workers(arguments.ray) as map_tasks, _progress_bar(matches * arguments.games) as progress:
        sizes = arguments.games, arguments.seed, arguments.batch_size
        schedule = Schedule(*sizes, map_tasks, progress)
        if is_round_robin:
            tournament = ratings.play_round_robin(field, schedule)
            report, text = _tournament_json(tournament), _tournament_text(tournament)
        else:
            policy, opponent = names
            result = play_match(field[policy], field[opponent], schedule)
            report = _match_json(policy, opponent, result)
            text = _match_text(policy, opponent, result)
    print(json.dumps(heading | report) if arguments.json else text)
    if plot is not None:
        write_atomically(plot, ratings.plot(tournament, plot.suffix.lower()[1:]))
    return 0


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


def _match_json(policy: str, opponent: str, result: Result) -> dict[str, Any]:
    return {"policy": policy, "opponent": opponent} | asdict(result)


def _tournament_json(tournament: Tournament) -> dict[str, Any]:
    return {
        "ratings": [asdict(rating) for rating in tournament.ratings],
        "matches": [_match_json(*pair, result) for pair, result in tournament.matches.items()],
        **({"unrated": tournament.unrated} if tournament.unrated else {}),
    }


def _match_text(policy: str, opponent: str, result: Result) -> str:
    players = len(result.seat_wins)
    rivals = printable(opponent) if players == 2 else f"{players - 1} x {printable(opponent)}"
    by_seat = "  ".join(f"{wins / result.games:.1%}" for wins in result.seat_wins)
    return (
        f"{printable(policy)} won {result.wins:,} of {result.games:,} games against {rivals}\n"
        f"  win rate      {result.win_rate:.1%}  (95% interval {result.low:.1%} to "
        f"{result.high:.1%}; a fair share is {1 / players:.1%})\n"
        f"  truncated     {result.truncated:,}\n"
        f"  mean turns    {result.mean_turns:.1f}\n"
        f"  wins by seat  {by_seat}"
    )


def _tournament_text(tournament: Tournament) -> str:
    names = tournament.names
    points = {
        rating.name: [str(round(rating.elo)), f"{round(rating.low)} to {round(rating.high)}"]
        for rating in tournament.ratings
    }
    rows = [["policy", "Elo", "95% interval", *(f"v {rank + 1}" for rank in range(len(names)))]]
    for rank, name in enumerate(names):
        rates = [
            "-" if other == name else f"{tournament.win_rate(name, other):.1%}" for other in names
        ]
        rows.append(
            [f"{rank + 1}. {printable(name)}", *points.get(name, ["-", "no rating"]), *rates]
        )
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows]
    results = list(tournament.matches.values())
    return "\n".join(lines) + (
        f"\n\nWin rates of one seat at a table of {tournament.players}, over {results[0].games:,} "
        f"games a match. Truncated games in all: {sum(result.truncated for result in results):,}."
    )
