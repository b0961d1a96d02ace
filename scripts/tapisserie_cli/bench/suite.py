"""What the benchmark runs, and which figures it sets side by side."""

import contextlib
import os
import platform
from collections.abc import Callable, Collection
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from tapisserie_cli.bench import other_release, ours, peers, probes
from tapisserie_cli.bench.timing import Workload, ratio, time_in_turns
from tapisserie_env.kernel.state import GAME

VECTORS = ("SB3 VecEnv", "SB3 VecEnv, 2 players", "Gymnasium vector", "Gymnasium vector, 2 players")
WORKLOADS: dict[str, Callable[..., Workload]] = {
    **ours.PORTABLE,
    "PettingZoo connect_four_v3": peers.connect_four,
    "OpenSpiel go_fish": peers.go_fish,
    "BatchEnv(1024), 1000 mazes": lambda: ours.batch(1024, mazes=(0, 999)),
    "BatchEnv(1024), compact": lambda: ours.batch(1024, observation="compact"),
    "BatchEnv(1024), out=": lambda: ours.batch(1024, reuse=True),
    "BatchEnv(1024), 2 threads": lambda: ours.batch(1024, threads=2),
    "Pgx connect_four, 1024": lambda: peers.pgx_connect_four(1024),
    "plain copy, 1024": lambda: ours.plain_copy(1024),
    "BatchEnv(16384)": lambda: ours.batch(16_384),
    "BatchEnv(16384), 2 threads": lambda: ours.batch(16_384, threads=2),
    "BatchEnv(100000)": lambda: ours.batch(100_000),
    "BatchEnv(100000), out=": lambda: ours.batch(100_000, reuse=True),
    **{f"{name}, 2 threads": partial(ours.PORTABLE[name], threads=2) for name in VECTORS},
    "DummyVecEnv": lambda: ours.vector("Dummy"),
    "training, duel": lambda: ours.training("duel"),
    "training, mazes": lambda: ours.training("mazes"),
    "champion moves": lambda: ours.moves("champion"),
    "champion-2 moves": lambda: ours.moves("champion-2"),
    "champion, 1024 rows": lambda: ours.batch_of_moves("champion"),
}


class Comparison(NamedTuple):
    path: str
    beside: str
    clock: str = "per_second"


COMPARISONS = (
    Comparison("AEC", "PettingZoo connect_four_v3"),
    Comparison("AEC", "OpenSpiel go_fish"),
    Comparison("BatchEnv(1024)", "Pgx connect_four, 1024", "per_cpu_second"),
    Comparison("BatchEnv(1024)", "plain copy, 1024"),
    Comparison("BatchEnv(1024), 2 threads", "BatchEnv(1024)"),
    Comparison("BatchEnv(16384), 2 threads", "BatchEnv(16384)"),
    Comparison("BatchEnv(100000)", "BatchEnv(1024)"),
    Comparison("BatchEnv(100000), out=", "BatchEnv(1024), out="),
    Comparison("BatchEnv(1024), 1000 mazes", "BatchEnv(1024)"),
    Comparison("BatchEnv(1024), compact", "BatchEnv(1024)"),
    Comparison("training, mazes", "training, duel"),
    Comparison("champion moves", "champion-2 moves"),
    Comparison("champion, 1024 rows", "champion-2, 1024 rows"),
    Comparison("SB3 VecEnv", "DummyVecEnv"),
    *(Comparison(f"{name}, 2 threads", name) for name in VECTORS),
)
LIBRARIES = ("tapisserie", "numba", "numpy", "pettingzoo", "open-spiel", "pgx", "jax")


def run_suite(
    names: list[str],
    repeats: int,
    seconds: float,
    with_probes: bool,
    say: Callable[[str], object],
    checkout: Path | None = None,
) -> dict[str, Any]:
    """The results, ready for JSON. What is not installed is listed under `skipped`."""
    workloads: dict[str, Workload] = {}
    skipped: dict[str, str] = {}
    for name in names:
        say(f"preparing {name}")
        try:
            workloads[name] = WORKLOADS[name]()
        except ModuleNotFoundError as error:
            skipped[name] = f"needs {error.name}, from the bench extra"
    comparisons = list(COMPARISONS)
    with contextlib.ExitStack() as stack:
        if checkout:
            theirs = stack.enter_context(other_release.workloads_of(checkout))
            for name in [name for name in workloads if name in ours.PORTABLE]:
                comparisons.append(Comparison(name, f"{name}, in {checkout.name}"))
                workloads[comparisons[-1].beside] = theirs(name)
        in_order = {name: workloads[name] for name in _side_by_side(workloads, comparisons)}
        rates = time_in_turns(in_order, repeats, seconds, lambda: say("timed a repeat"))
    results: dict[str, Any] = {
        "machine": _machine(),
        "rates": {name: rate._asdict() for name, rate in rates.items()},
        "ratios": [
            row._asdict() | {"ratio": ratio(rates[row.path], rates[row.beside], row.clock)}
            for row in comparisons
            if row.path in rates and row.beside in rates
        ],
        "state_bytes": GAME.itemsize,
        "skipped": skipped,
    }
    if with_probes:
        say("timing start-up, with an empty cache first")
        results["start_up_seconds"] = probes.start_up_seconds(repeats, checkout)
        try:
            results["growth_bytes"] = probes.growth_bytes()
        except ModuleNotFoundError as error:
            skipped["memory growth"] = f"needs {error.name}, from the bench extra"
    return results


def _side_by_side(names: Collection[str], comparisons: list[Comparison]) -> list[str]:
    """An order in which each runs soon after those that it is compared with."""
    order: list[str] = []
    for row in reversed(comparisons):
        if row.beside in order and row.path not in order:
            order.insert(order.index(row.beside), row.path)
        elif row.path in order and row.beside not in order:
            order.insert(order.index(row.path) + 1, row.beside)
        elif row.path not in order:
            order += row.path, row.beside
    return [name for name in dict.fromkeys([*order, *names]) if name in names]


def _machine() -> dict[str, Any]:
    installed = {found.name.replace("_", "-"): found.version for found in metadata.distributions()}
    return {
        "cores": os.cpu_count(),
        "architecture": platform.machine(),
        "python": platform.python_version(),
        **{name: installed[name] for name in LIBRARIES if name in installed},
    }
