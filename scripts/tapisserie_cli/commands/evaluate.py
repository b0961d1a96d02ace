"""`tapisserie evaluate`: one policy among others, a mixed table, or a round robin."""

import argparse
import json
from dataclasses import asdict
from functools import partial
from typing import Any

from tapisserie_cli.agents import load_agents, player_named, unreadable_answers
from tapisserie_cli.arena_flags import (
    POLICY_HELP,
    RUNS_HELP,
    add_arena_flags,
    aligned,
    game_line,
    heading,
    luck_text,
    runs_line,
    scheduled,
)
from tapisserie_cli.game_files import GameFiles
from tapisserie_cli.game_flags import game_keywords
from tapisserie_cli.outputs import PLOT_SUFFIXES, output_path
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import write_atomically
from tapisserie_policies import mixed_tables, ratings
from tapisserie_policies.arena import (
    MeanResult,
    Result,
    adapters,
    caveats,
    mean_result,
    play_match,
)
from tapisserie_policies.evaluation.rated_game import rated_game
from tapisserie_policies.evaluation.several_runs import field_of, files_in, refuse_twice, runs_of
from tapisserie_policies.mixed_tables import MixedTable, play_mixed_table
from tapisserie_policies.ratings import Tournament


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policies",
        nargs="+",
        metavar="POLICY",
        help=f"{POLICY_HELP}; or an agent's FILE.py:NAME. A B seats one A among copies of B; "
        f"three or more, or a run's snapshots/, play a round robin. For A, {RUNS_HELP}",
    )
    parser.add_argument(
        "--mixed",
        action="store_true",
        help="seat the policies at one table, in every order, and count who attacks whom",
    )
    parser.add_argument("--round-robin", action="store_true", help="rate even two policies")
    parser.add_argument(
        "--plot",
        metavar="FILE",
        help="draw the mixed table, or else a round robin, in a .png, .svg or .pdf file",
    )
    add_arena_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    plot = None if arguments.plot is None else output_path(arguments.plot, "--plot", PLOT_SUFFIXES)
    names, is_round_robin = _entrants(arguments)
    runs = names[:1] if is_round_robin else runs_of(names[0])
    load_agents(everyone := [*runs, *names[1:]])
    seated = {"players": len(names)} if arguments.mixed else {}
    game = rated_game(everyone, seated | game_keywords(arguments))
    field = {name: adapters([player_named(name)], game)[0] for name in dict.fromkeys(everyone)}
    players = field[runs[0]].options.players
    matches = len(ratings.pairings(names, players) if is_round_robin else runs)
    start = heading(names, game) | {"players": players, "seed": arguments.seed}

    files, picture = GameFiles(arguments.results, arguments.records), None
    with scheduled(arguments, matches, files) as schedule:
        if is_round_robin:
            tournament = ratings.play_round_robin(field, schedule)
            report, text = _tournament_json(tournament), _tournament_text(tournament)
            result, picture = (
                next(iter(tournament.matches.values())),
                partial(ratings.plot, tournament),
            )
        elif arguments.mixed:
            rivals = [field[name] for name in dict.fromkeys(names) if name != names[0]]
            table = play_mixed_table(names, [[field[run], *rivals] for run in runs], schedule)
            result, picture = table.results[names[0]], partial(mixed_tables.plot, table)
            report = _match_json(names[0], names[1:], result) | asdict(table)
            text = _mixed_text(table)
        else:
            result = mean_result(
                [play_match(field[run], [field[names[1]]], schedule) for run in runs]
            )
            report, text = (
                _match_json(names[0], names[1], result),
                _match_text(*names, result=result),
            )
    if unreadable := unreadable_answers():
        report["unreadable"] = unreadable
        for agent, count in unreadable.items():
            text += f"\nUnreadable answers of {printable(agent)}: {count:,}"
    try:
        print(
            json.dumps(start | {"game": result.game} | report)
            if arguments.json
            else game_line(game, result) + text
        )
        if plot and picture:
            write_atomically(plot, picture(plot.suffix.lower()[1:]))
    finally:
        files.finish()
    return 0


def _entrants(arguments: argparse.Namespace) -> tuple[list[str], bool]:
    """Their names, and whether they play a round robin."""
    names = arguments.policies
    if arguments.mixed and arguments.round_robin:
        raise InputError("--mixed plays one table, so it takes no --round-robin")
    is_round_robin = not arguments.mixed and any(
        [arguments.round_robin, arguments.plot, len(names) > 2, *map(files_in, names)]
    )
    if is_round_robin:
        refuse_twice(names := field_of(names), "in the round robin")
    if len(names) < 2:
        raise InputError("name two policies or more, as in: tapisserie evaluate expert novice")
    return names, is_round_robin


def _match_json(policy: str, opponent: str | list[str], result: Result) -> dict[str, Any]:
    return {"policy": policy, "opponent": opponent} | asdict(result)


def _tournament_json(tournament: Tournament) -> dict[str, Any]:
    return {
        "ratings": [asdict(rating) for rating in tournament.ratings],
        "matches": [_match_json(*pair, result) for pair, result in tournament.matches.items()],
        "names": tournament.names,
        "cross_play": tournament.cross_play,
        **({"unrated": tournament.unrated} if tournament.unrated else {}),
    }


def _match_text(policy: str, opponent: str, *, result: Result) -> str:
    players = len(result.seat_wins)
    rivals = f"{players - 1} x " * (players > 2) + printable(opponent)
    by_seat = "  ".join(f"{wins / result.games:.1%}" for wins in result.seat_wins)
    over, runs = "", ""
    if isinstance(result, MeanResult):
        over, runs = f" over {len(result.runs)} runs", f"  each run      {runs_line(result)}\n"
    if judged := result.without_luck:
        runs += f"  without luck {luck_text(result)}, as {printable(judged.judge)} judges it\n"
    return (
        f"{printable(policy)} won {result.wins:,} of {result.games:,} games against {rivals}\n"
        f"  win rate      {result.win_rate:.1%}  (95% interval{over} {result.low:.1%} to "
        f"{result.high:.1%}; a fair share is {1 / players:.1%})\n"
        f"{runs}  truncated     {result.truncated:,}\n"
        f"  replaced      {result.replaced + result.opponents_replaced:,} moves\n"
        f"  mean turns    {result.mean_turns:.1f}\n"
        f"  wins by seat  {by_seat}"
    )


def _mixed_text(table: MixedTable) -> str:
    names = [f"{number + 1}. {printable(name)}" for number, name in enumerate(table.results)]
    first = next(iter(table.results.values()))
    rows = [
        ["policy", "seats", "wins", "95% interval", "without luck" if first.without_luck else ""]
    ]
    for label, (name, each) in zip(names, table.results.items(), strict=True):
        figures = f"{each.win_rate:.1%}", f"{each.low:.1%} to {each.high:.1%}", luck_text(each)
        rows.append([label, str(table.seats[name]), *figures])
    parts = [aligned(rows)]
    for kind in table.attacks:
        counts = zip(names, table.attacks_a_game(kind), strict=True)
        head = [f"{kind} a game", *(f"on {number + 1}" for number in range(len(names)))]
        parts.append(aligned([head, *([name, *map("{:.1f}".format, row)] for name, row in counts)]))
    return "\n\n".join([*parts, caveats([first])])


def _tournament_text(tournament: Tournament) -> str:
    names = tournament.names
    points = {
        rating.name: [str(round(rating.elo)), f"{round(rating.low)} to {round(rating.high)}"]
        for rating in tournament.ratings
    }
    rows = [["policy", "Elo", "95% interval", *(f"v {rank + 1}" for rank in range(len(names)))]]
    for rank, (name, row) in enumerate(zip(names, tournament.cross_play, strict=True)):
        rates = ["-" if rate is None else f"{rate:.1%}" for rate in row]
        rows.append(
            [f"{rank + 1}. {printable(name)}", *points.get(name, ["-", "no rating"]), *rates]
        )
    results = list(tournament.matches.values())
    return aligned(rows) + (
        f"\n\nWin rates of one seat at a table of {tournament.players}, over {results[0].games:,} "
        f"games a match. {caveats(results)}"
    )
