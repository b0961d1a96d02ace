"""`tapisserie evaluate`: one policy among others, or a round robin with ratings."""

import argparse
import json
from dataclasses import asdict
from typing import Any

from tapisserie_cli.agents import load_agents, player_named, unreadable_answers
from tapisserie_cli.arena_flags import (
    POLICY_HELP,
    RUNS_HELP,
    add_arena_flags,
    heading,
    runs_line,
    scheduled,
    task_line,
)
from tapisserie_cli.game_files import GameFiles
from tapisserie_cli.game_flags import game_keywords
from tapisserie_cli.outputs import PLOT_SUFFIXES, output_path
from tapisserie_env.options import split_keywords
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import write_atomically
from tapisserie_policies import ratings
from tapisserie_policies.arena import (
    MeanResult,
    Result,
    adapters,
    caveats,
    mean_result,
    play_match,
)
from tapisserie_policies.evaluation.several_runs import refuse_twice, runs_of
from tapisserie_policies.ratings import Tournament


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policies",
        nargs="+",
        metavar="POLICY",
        help=f"{POLICY_HELP}; or an agent's FILE.py:NAME. A B seats one A among copies of B; "
        f"three or more play a round robin. For A, {RUNS_HELP}",
    )
    parser.add_argument(
        "--mixed", action="store_true", help="seat the policies at one table, in this order"
    )
    parser.add_argument("--round-robin", action="store_true", help="rate even two policies")
    parser.add_argument(
        "--plot",
        metavar="FILE",
        help="play a round robin, and draw it in a .png, .svg or .pdf file",
    )
    add_arena_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    names = arguments.policies
    if len(names) < 2:
        raise InputError("name two policies or more, as in: tapisserie evaluate expert novice")
    plot = None if arguments.plot is None else output_path(arguments.plot, "--plot", PLOT_SUFFIXES)
    wants_ratings = arguments.round_robin or plot is not None
    if arguments.mixed and wants_ratings:
        raise InputError("--mixed plays one table, so it takes neither --round-robin nor --plot")
    is_round_robin = wants_ratings or (len(names) > 2 and not arguments.mixed)
    if is_round_robin:
        refuse_twice(names, "in the round robin")
    seated = {"players": len(names)} if arguments.mixed else {}
    game = seated | game_keywords(arguments)
    options = split_keywords(game)[0]
    if arguments.mixed and options.players != len(names):
        raise InputError(f"--mixed needs a policy for each of the {options.players} players")
    runs = names[:1] if is_round_robin else runs_of(names[0])
    load_agents([*runs, *names[1:]])
    field = {name: adapters([player_named(name)], game)[0] for name in [*runs, *names[1:]]}
    matches = len(ratings.pairings(names, options.players) if is_round_robin else runs)
    start = heading(names, game) | {"players": options.players, "seed": arguments.seed}

    files = GameFiles(arguments.results, arguments.records)
    with scheduled(arguments, matches, files) as schedule:
        if is_round_robin:
            tournament = ratings.play_round_robin(field, schedule)
            report, text = _tournament_json(tournament), _tournament_text(tournament)
        else:
            policy, *others = names
            rivals = [field[name] for name in others]
            result = mean_result([play_match(field[run], rivals, schedule) for run in runs])
            report = _match_json(policy, others if arguments.mixed else others[0], result)
            text = _match_text(policy, others, result)
    if unreadable := unreadable_answers():
        report["unreadable"] = unreadable
        for agent, count in unreadable.items():
            text += f"\nUnreadable answers of {printable(agent)}: {count:,}"
    try:
        print(json.dumps(start | report) if arguments.json else task_line(game) + text)
        if plot is not None:
            write_atomically(plot, ratings.plot(tournament, plot.suffix.lower()[1:]))
    finally:
        files.finish()
    return 0


def _match_json(policy: str, opponent: str | list[str], result: Result) -> dict[str, Any]:
    return {"policy": policy, "opponent": opponent} | asdict(result)


def _tournament_json(tournament: Tournament) -> dict[str, Any]:
    return {
        "ratings": [asdict(rating) for rating in tournament.ratings],
        "matches": [_match_json(*pair, result) for pair, result in tournament.matches.items()],
        **({"unrated": tournament.unrated} if tournament.unrated else {}),
    }


def _match_text(policy: str, others: list[str], result: Result) -> str:
    players = len(result.seat_wins)
    copies = "" if len(others) == players - 1 else f"{players - 1} x "
    rivals = copies + printable(", ".join(others))
    by_seat = "  ".join(f"{wins / result.games:.1%}" for wins in result.seat_wins)
    over, runs = "", ""
    if isinstance(result, MeanResult):
        over, runs = f" over {len(result.runs)} runs", f"  each run      {runs_line(result)}\n"
    return (
        f"{printable(policy)} won {result.wins:,} of {result.games:,} games against {rivals}\n"
        f"  win rate      {result.win_rate:.1%}  (95% interval{over} {result.low:.1%} to "
        f"{result.high:.1%}; a fair share is {1 / players:.1%})\n"
        f"{runs}  truncated     {result.truncated:,}\n"
        f"  replaced      {result.replaced + result.opponents_replaced:,} moves\n"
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
        f"games a match. {caveats(results)}"
    )
