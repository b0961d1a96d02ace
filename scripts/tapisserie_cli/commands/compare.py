"""`tapisserie compare`: whether one policy is better than another, on the same games."""

import argparse
import itertools
import json
from dataclasses import asdict

from tapisserie_cli.arena_flags import (
    POLICY_HELP,
    RUNS_HELP,
    add_arena_flags,
    game_line,
    heading,
    luck_text,
    runs_line,
    scheduled,
)
from tapisserie_cli.game_files import GameFiles
from tapisserie_cli.game_flags import game_keywords
from tapisserie_env.utils.errors import printable
from tapisserie_policies.arena import MeanResult, adapters, caveats, each_run
from tapisserie_policies.comparison import Comparison, Difference, play_comparison
from tapisserie_policies.evaluation.rated_game import rated_game
from tapisserie_policies.evaluation.several_runs import runs_of
from tapisserie_policies.loader import known_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="A", help=f"{POLICY_HELP}; {RUNS_HELP}")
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
    runs = [runs_of(name) for name in names]
    game = rated_game(itertools.chain(*runs, rivals), game_keywords(arguments))
    first, second, opponents = (adapters(side, game) for side in (*runs, rivals))
    files = GameFiles(arguments.results, arguments.records)
    with scheduled(arguments, matches=len(first) + len(second), files=files) as schedule:
        comparison = play_comparison(first, second, opponents, schedule)
    if arguments.json:
        start = heading(names + rivals, game) | {
            "players": first[0].options.players,
            "seed": arguments.seed,
        }
        print(json.dumps(start | {"policies": names, "opponents": rivals} | asdict(comparison)))
    else:
        print(game_line(game, comparison.first), end="")
        print(_text(*map(printable, [*names, ", ".join(rivals)]), comparison=comparison))
        if any(len(each) == 1 and not known_name(each[0]) for each in runs):
            print("One run says little of its method: give a folder with a run for each seed.")
    files.finish()
    return 0


def _text(first: str, second: str, rivals: str, *, comparison: Comparison) -> str:
    width = max(len(first), len(second), len("difference"))
    rates = [
        f"  {name:{width}}  {result.win_rate:6.1%}  ({result.low:.1%} to {result.high:.1%})  "
        f"{result.truncated:,} truncated"
        + (f"; its runs: {runs_line(result)}" if isinstance(result, MeanResult) else "")
        for name, result in ((first, comparison.first), (second, comparison.second))
    ]
    results, gap = (comparison.first, comparison.second), comparison.without_luck or comparison
    rates.append(_difference(comparison, width))
    if judged := comparison.first.without_luck:
        rates.append(f"Without luck, as {printable(judged.judge)} judges it")
        named = zip((first, second), results, strict=True)
        rates += [f"  {name:{width}}  {luck_text(result)}" for name, result in named]
        rates.append(_difference(gap, width))
    if all(result.truncated == result.games for result in results):
        verdict = "No game was played to its end, so this says nothing of the two."
    elif gap.low <= 0 <= gap.high:
        verdict = "These games do not tell them apart."
    else:
        verdict = f"{first if gap.low > 0 else second} is better against these opponents."
    games = each_run(comparison.first)[0].games
    return "\n".join(
        [
            f"Win rates in the same {games:,} games against {rivals}, with 95% intervals",
            *rates,
            caveats(results),
            verdict,
        ]
    )


def _difference(gap: Comparison | Difference, width: int) -> str:
    return f"  {'difference':{width}}  {gap.difference:+6.1%}  ({gap.low:+.1%} to {gap.high:+.1%})"
