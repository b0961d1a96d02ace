"""`tapisserie beliefs`: how well a predictor guesses the hidden cards."""

import argparse
import json
from dataclasses import asdict

from tapisserie_cli.arena_flags import heading, task_line
from tapisserie_cli.game_flags import add_game_flags, game_keywords
from tapisserie_env.utils.errors import printable
from tapisserie_env.utils.plugins import named_object
from tapisserie_policies.inference.scoring import FIRST_SEED, GAMES, PREDICTORS, score_beliefs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictor",
        metavar="PREDICTOR",
        help=f"{', '.join(PREDICTORS)}, or a function of yours as FILE.py:NAME or MODULE:NAME",
    )
    parser.add_argument(
        "--opponent",
        default="expert",
        metavar="POLICY",
        help="it plays every seat (default: expert)",
    )
    parser.add_argument("--games", type=int, default=GAMES, help="(default: %(default)s)")
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="(default: %(default)s)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_game_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    name, opponent, seed = arguments.predictor, arguments.opponent, arguments.seed
    predictor, options = named_object(name) if ":" in name else name, game_keywords(arguments)
    score = score_beliefs(predictor, opponent, games=arguments.games, seed=seed, **options)
    if arguments.json:
        start = heading([opponent], options) | {
            "predictor": name,
            "opponent": opponent,
            "seed": seed,
        }
        print(json.dumps(start | asdict(score)))
    else:
        print(task_line(options), end="")
        print(
            printable(
                f"{name}, on {score.cards:,} hidden cards in {score.games:,} games of {opponent}"
            ),
            f"  log loss           {score.log_loss:.4f}  "
            f"(95% interval {score.low:.4f} to {score.high:.4f})",
            f"  calibration error  {score.calibration_error:.4f}",
            sep="\n",
        )
    return 0
