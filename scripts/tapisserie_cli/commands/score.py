"""`tapisserie score`: a fixed evaluation protocol."""

import argparse
import json
from dataclasses import asdict

from tapisserie_cli.arena_flags import POLICY_HELP, add_running_flags, heading, watched
from tapisserie_cli.game_files import GameFiles
from tapisserie_env.utils.arguments import one_of
from tapisserie_env.utils.errors import printable
from tapisserie_policies.arena import Result, caveats
from tapisserie_policies.protocols import DEFAULT_PROTOCOL, PROTOCOLS, Match, score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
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
    with watched(arguments, sum(match.games for match in matches), files) as keywords:
        results = score(arguments.policy, protocol, **keywords)
    if arguments.json:
        start = heading([arguments.policy]) | {"protocol": protocol, "policy": arguments.policy}
        rows = [
            asdict(match) | {"result": found and asdict(found)} for match, found in results.items()
        ]
        print(json.dumps(start | {"matches": rows}))
    else:
        print(f"{printable(arguments.policy)} under the protocol {protocol}")
        print("  among       players  board           games    wins  95% interval      truncated")
        print(*(_line(match, result) for match, result in results.items()), sep="\n")
        print(caveats([result for result in results.values() if result]))
    files.finish()
    return 0


def _line(match: Match, result: Result | None) -> str:
    board = f"{match.mazes} test mazes" if match.mazes else "built in"
    start = f"  {match.opponent:10}  {match.players:7}  {board:13}"
    if result is None:
        return f"{start}  not played: the policy is tied to one board"
    interval = f"{result.low:.1%} to {result.high:.1%}"
    return (
        f"{start}  {result.games:6,}  {result.win_rate:6.1%}  {interval:16}  {result.truncated:9,}"
    )
