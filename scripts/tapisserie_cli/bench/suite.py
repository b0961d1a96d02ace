"""What the benchmark runs, and which figures it sets side by side."""

import os
import platform
from collections.abc import Callable
from importlib import metadata
from typing import Any, NamedTuple

from tapisserie_cli.bench import ours, peers, probes
from tapisserie_cli.bench.timing import Workload, time_in_turns
from tapisserie_env import tapisserie_v0
from tapisserie_env.kernel.state import GAME

WORKLOADS: dict[str, Callable[[], Workload]] = {
    "AEC": lambda: ours.aec(tapisserie_v0.env()),
    "PettingZoo connect_four_v3": peers.connect_four,
    "OpenSpiel go_fish": peers.go_fish,
    "BatchEnv(1024)": lambda: ours.batch(1024),
    "BatchEnv(1024), out=": lambda: ours.batch(1024, reuse=True),
    "BatchEnv(1024), 2 threads": lambda: ours.batch(1024, threads=2),
    "Pgx connect_four, 1024": lambda: peers.pgx_connect_four(1024),
    "plain copy, 1024": lambda: ours.plain_copy(1024),
    "BatchEnv(16384)": lambda: ours.batch(16_384),
    "BatchEnv(16384), 2 threads": lambda: ours.batch(16_384, threads=2),
    "BatchEnv(100000)": lambda: ours.batch(100_000),
    "BatchEnv(100000), out=": lambda: ours.batch(100_000, reuse=True),
    "SB3 VecEnv": lambda: ours.vector(batched=True),
    "DummyVecEnv": lambda: ours.vector(batched=False),
    "champion moves": lambda: ours.moves("champion"),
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
    Comparison("SB3 VecEnv", "DummyVecEnv"),
)
LIBRARIES = ("tapisserie", "numba", "numpy", "pettingzoo", "open-spiel", "pgx", "jax")


def run_suite(
    names: list[str], repeats: int, seconds: float, with_probes: bool, say: Callable[[str], object]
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
    rates = time_in_turns(workloads, repeats, seconds, lambda: say("timed a repeat"))
    results: dict[str, Any] = {
        "machine": _machine(),
        "rates": {name: rate._asdict() for name, rate in rates.items()},
        "ratios": [
            row._asdict()
            | {"ratio": getattr(rates[row.path], row.clock) / getattr(rates[row.beside], row.clock)}
            for row in COMPARISONS
            if row.path in rates and row.beside in rates
        ],
        "state_bytes": GAME.itemsize,
        "skipped": skipped,
    }
    if with_probes:
        say("timing start-up, with an empty cache first")
        results["start_up_seconds"] = probes.start_up_seconds(repeats)
        try:
            results["growth_bytes"] = probes.growth_bytes()
        except ModuleNotFoundError as error:
            skipped["memory growth"] = f"needs {error.name}, from the bench extra"
    return results


def _machine() -> dict[str, Any]:
    installed = {found.name.replace("_", "-"): found.version for found in metadata.distributions()}
    return {
        "cores": os.cpu_count(),
        "architecture": platform.machine(),
        "python": platform.python_version(),
        **{name: installed[name] for name in LIBRARIES if name in installed},
    }
