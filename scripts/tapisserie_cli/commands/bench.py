"""`tapisserie bench`."""

import argparse
import json
import sys
from pathlib import Path

from tapisserie_cli.bench.report import as_markdown, draw_chart
from tapisserie_cli.bench.suite import WORKLOADS, run_suite
from tapisserie_cli.outputs import output_path
from tapisserie_env.render.charts import load_matplotlib, new_figure
from tapisserie_env.utils.arguments import whole_number
from tapisserie_env.utils.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repeats", type=int, default=7, help="of each workload (default 7)")
    parser.add_argument("--seconds", type=float, default=0.5, help="a repeat (default 0.5)")
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="TEXT",
        help="time only the workloads whose names hold one of these, and not start-up or memory",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    parser.add_argument("--plot", metavar="PNG", help="also write a chart")


def run(arguments: argparse.Namespace) -> int:
    repeats = whole_number(arguments.repeats, "--repeats", 1, 1000)
    if not 0 <= arguments.seconds <= 3600:
        raise InputError(f"--seconds must be from 0 to 3600, not {arguments.seconds}")
    wanted = [text.lower() for text in arguments.only or [""]]
    names = [name for name in WORKLOADS if any(text in name.lower() for text in wanted)]
    if not names:
        raise InputError(f"--only matches none of: {'; '.join(WORKLOADS)}")
    plot = _chart_path(arguments.plot) if arguments.plot else None
    load_matplotlib()  # Stable-Baselines3 imports it
    results = run_suite(
        names,
        repeats,
        arguments.seconds,
        not arguments.only,
        lambda text: print(text, file=sys.stderr),
    )
    print(json.dumps(results, indent=2) if arguments.json else as_markdown(results))
    if plot:
        draw_chart(results, plot)
    return 0


def _chart_path(name: str) -> Path:
    formats = new_figure(1, 1).canvas.get_supported_filetypes()
    return output_path(name, "--plot", ["", *(f".{kind}" for kind in formats)])
