"""`tapisserie plot`: the learning curves of several runs."""

import argparse

from tapisserie_cli.outputs import PLOT_SUFFIXES, output_path
from tapisserie_cli.shell import shell_word
from tapisserie_cli.train_extra import needs_train_extra
from tapisserie_env.utils.files import user_path, write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        type=user_path,
        metavar="RUN",
        help="a run, or a folder of runs; those that differ only in their seed share a band",
    )
    parser.add_argument(
        "--measure", metavar="NAME", help="a name in metrics.jsonl (default: each run's win rate)"
    )
    parser.add_argument(
        "--out", default="runs.png", metavar="FILE", help=".png, .svg or .pdf (default: runs.png)"
    )


def run(arguments: argparse.Namespace) -> int:
    out = output_path(arguments.out, "--out", PLOT_SUFFIXES)
    with needs_train_extra():
        from tapisserie_training.experiment.seed_bands import draw_bands, read_bands

    bands = read_bands(arguments.runs, arguments.measure)
    write_atomically(out, draw_bands(bands, out.suffix.lower()[1:]))
    print(f"Wrote {shell_word(out)}")
    return 0
