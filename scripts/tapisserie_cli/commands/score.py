"""`tapisserie score`: a fixed evaluation protocol."""

import argparse
import json
from dataclasses import asdict

from tapisserie_cli.arena_flags import (
    POLICY_HELP,
    RUNS_HELP,
    add_running_flags,
    heading,
    luck_text,
    watched,
)
from tapisserie_cli.game_files import GameFiles
from tapisserie_env.utils.arguments import one_of
from tapisserie_env.utils.errors import printable
from tapisserie_policies.arena import Result, caveats, each_run
from tapisserie_policies.evaluation.several_runs import runs_of
from tapisserie_policies.protocols import (
    DEFAULT_PROTOCOL,
    PROTOCOLS,
    Cell,
    Match,
    score,
    standing,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help=f"{POLICY_HELP}; {RUNS_HELP}")
    parser.add_argument(
        "--protocol",
        default=DEFAULT_PROTOCOL,
        help=f"{', '.join(PROTOCOLS)} (default: {DEFAULT_PROTOCOL})",
    )
    add_running_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    protocol = one_of(arguments.protocol, "--protocol", list(PROTOCOLS))
    matches = PROTOCOLS[protocol]
    files = GameFiles(arguments.results, arguments.records, max(match.players for match in matches))
    runs = runs_of(arguments.policy)
    with watched(arguments, len(runs) * sum(m.games for m in matches), files) as keywords:
        results = score(runs, protocol, **keywords)
    if arguments.json:
        start = heading([arguments.policy]) | {"protocol": protocol, "policy": arguments.policy}
        rows = [
            asdict(match) | {"result": each and asdict(each)} for match, each in results.items()
        ]
        judged = asdict(standing(results, without_luck=True)) if arguments.judge else None
        found = asdict(standing(results)) | {"without_luck": judged}
        print(json.dumps(start | {"matches": rows, "standing": found}))
    else:
        over = f", with intervals over {len(runs)} runs" if runs[1:] else ""
        print(f"{printable(arguments.policy)} under the protocol {protocol}{over}")
        print(
            "  among       players  board           games    wins  95% interval      truncated"
            + "  without luck" * bool(arguments.judge)
        )
        print(*(_line(match, result) for match, result in results.items()), sep="\n")
        print(caveats([result for result in results.values() if result]))
        if isinstance(matches[0], Cell):
            print(_standing(results))
            if arguments.judge:
                print(f"Without luck. {_standing(results, without_luck=True)}")
    files.finish()
    return 0


def _line(match: Match, result: Result | None) -> str:
    start = f"  {match.opponent:10}  {match.players:7}  {_board(match):13}"
    if result is None:
        tie = "board" if match.mazes else "number of players"
        return f"{start}  not played: the policy is tied to one {tie}"
    interval, games = f"{result.low:.1%} to {result.high:.1%}", each_run(result)[0].games
    figures = f"{games:6,}  {result.win_rate:6.1%}  {interval:16}  {result.truncated:9,}"
    return "  ".join(filter(None, [start, figures, luck_text(result), _rules(match)]))


def _board(match: Match) -> str:
    if isinstance(match, Cell):
        return f"maze {match.maze}"
    return f"{match.mazes} test mazes" if match.mazes else "built in"


def _rules(match: Match) -> str:
    rules = match.rules if isinstance(match, Cell) else {}
    return " ".join(f"{name}={value}" for name, value in rules.items())


def _standing(results: dict[Match, Result | None], without_luck: bool = False) -> str:
    found = standing(results, without_luck)
    return (
        f"Mean: {found.mean:.2f} fair shares ({found.low:.2f} to {found.high:.2f}). "
        f"Worst cell: {found.worst_share:.2f}.\n{_line(found.worst, results[found.worst])}"
    )
