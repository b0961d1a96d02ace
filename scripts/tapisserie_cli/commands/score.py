"""`tapisserie score`: a fixed evaluation protocol."""

import argparse
import json
from dataclasses import asdict

from tapisserie_cli.arena_flags import FORMAT, POLICY_HELP, add_running_flags, watched
from tapisserie_cli.game_files import GameFiles
from tapisserie_env.utils.errors import printable
from tapisserie_policies.arena import Result
from tapisserie_policies.protocols import DEFAULT_PROTOCOL, PROTOCOLS, Match, score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    parser.add_argument(
        "--protocol",
        type=str.lower,
        choices=PROTOCOLS,
        default=DEFAULT_PROTOCOL,
        help=f"(default: {DEFAULT_PROTOCOL})",
    )
    add_running_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    matches = PROTOCOLS[arguments.protocol]
    files = GameFiles(arguments.results, arguments.records, max(match.players for match in matches))
    with watched(arguments, sum(match.games for match in matches), files) as keywords:
        results = score(arguments.policy, arguments.protocol, **keywords)
    if arguments.json:
        heading = {"format": FORMAT, "protocol": arguments.protocol, "policy": arguments.policy}
        rows = [
            asdict(match) | {"result": found and asdict(found)} for match, found in results.items()
        ]
        print(json.dumps(heading | {"matches": rows}))
    else:
        print(f"{printable(arguments.policy)} under the protocol {arguments.protocol}")
        print("  among       players  board           games    wins  95% interval")
        print(*(_line(match, result) for match, result in results.items()), sep="\n")
    files.finish()
    return 0


def _line(match: Match, result: Result | None) -> str:
    board = f"{match.mazes} test mazes" if match.mazes else "built in"
    start = f"  {match.opponent:10}  {match.players:7}  {board:13}"
    if result is None:
        return f"{start}  not played: the policy is tied to one board"
    interval = f"{result.low:.1%} to {result.high:.1%}"
    return f"{start}  {result.games:6,}  {result.win_rate:6.1%}  {interval}"
