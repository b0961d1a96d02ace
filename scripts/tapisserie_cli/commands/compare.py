"""`tapisserie compare`: whether one policy is better than another, on the same games."""

import argparse
import json
from dataclasses import asdict

from tapisserie_cli.arena_flags import POLICY_HELP, add_arena_flags, heading, scheduled
from tapisserie_cli.game_files import GameFiles
from tapisserie_cli.game_flags import game_options
from tapisserie_env.utils.errors import printable
from tapisserie_policies.arena import adapters, caveats
from tapisserie_policies.comparison import Comparison, play_comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="A", help=POLICY_HELP)
    parser.add_argument("second", metavar="B", help="another")
    parser.add_argument(
        "--opponent",
        action="append",
        metavar="POLICY",
        help="in the other seats (default: expert); or repeat the flag for each of them",
    )
    add_arena_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    names, rivals = [arguments.first, arguments.second], arguments.opponent or ["expert"]
    first, second, *opponents = adapters([*names, *rivals], game_options(arguments))
    files = GameFiles(arguments.results, arguments.records)
    with scheduled(arguments, matches=2, files=files) as schedule:
        comparison = play_comparison(first, second, opponents, schedule)
    if arguments.json:
        start = heading(names + rivals) | {"players": first.options.players, "seed": arguments.seed}
        print(json.dumps(start | {"policies": names, "opponents": rivals} | asdict(comparison)))
    else:
        print(_text(*map(printable, [*names, ", ".join(rivals)]), comparison=comparison))
    files.finish()
    return 0


def _text(first: str, second: str, rivals: str, *, comparison: Comparison) -> str:
    width = max(len(first), len(second), len("difference"))
    rates = [
        f"  {name:{width}}  {result.win_rate:6.1%}  ({result.low:.1%} to {result.high:.1%})  "
        f"{result.truncated:,} truncated"
        for name, result in ((first, comparison.first), (second, comparison.second))
    ]
    results = comparison.first, comparison.second
    if all(result.truncated == result.games for result in results):
        verdict = "No game was played to its end, so this says nothing of the two."
    elif comparison.low <= 0 <= comparison.high:
        verdict = "These games do not tell them apart."
    else:
        verdict = f"{first if comparison.low > 0 else second} is better against these opponents."
    return "\n".join(
        [
            f"Win rates in the same {comparison.first.games:,} games against {rivals}, "
            "with 95% intervals",
            *rates,
            f"  {'difference':{width}}  {comparison.difference:+6.1%}  "
            f"({comparison.low:+.1%} to {comparison.high:+.1%})",
            caveats(results),
            verdict,
        ]
    )
