"""What the benchmark runs, and which figures it sets side by side."""

import os
import platform
from collections.abc import Callable, Collection
from functools import partial
from importlib import metadata
from typing import Any, NamedTuple

from tapisserie_cli.bench import ours, peers, probes
from tapisserie_cli.bench.timing import Workload, ratio, time_in_turns
from tapisserie_env.kernel.state import GAME
from tapisserie_policies.shipped import CHAMPIONS

STEP = "BatchEnv(1024)"  # one of its decisions is the unit of cost
FORMER = CHAMPIONS[-2]
WORKLOADS: dict[str, Callable[..., Workload]] = {
    **ours.PORTABLE,
    "PettingZoo connect_four_v3": peers.connect_four,
    "OpenSpiel go_fish": peers.go_fish,
    "Pgx connect_four, 1024": lambda: peers.pgx_connect_four(1024),
    "plain copy, 1024": lambda: ours.plain_copy(1024),
    "BatchEnv(1024), 2 threads": lambda: ours.batch(1024, threads=2),
    "BatchEnv(16)": lambda: ours.batch(16),
    "BatchEnv(16384)": lambda: ours.batch(16_384),
    "SB3 VecEnv, four, 2 threads": partial(ours.PORTABLE["SB3 VecEnv, four"], threads=2),
    "DummyVecEnv, duel": lambda: ours.vector(ours.dummy_vec_env, task="duel"),
    "training, duel": lambda: ours.training("duel"),
    "training, mazes": lambda: ours.training("mazes"),
    **{row.format(FORMER): partial(make, FORMER) for row, make in ours.OF_A_PLAYER.items()},
}


class Comparison(NamedTuple):
    path: str
    beside: str
    clock: str = "per_second"


COMPARISONS = (
    Comparison("AEC", "PettingZoo connect_four_v3"),
    *(Comparison(f"AEC{task}", "OpenSpiel go_fish") for task in ("", ", duel", ", mazes")),
    *(
        Comparison(STEP + kind, "Pgx connect_four, 1024", "per_cpu_second")
        for kind in ("", ", compact", ", duel", ", mazes")
    ),
    Comparison(STEP, "plain copy, 1024"),
    Comparison("BatchEnv(1024), 2 threads", STEP),
    Comparison("SB3 VecEnv, duel", "DummyVecEnv, duel"),
    Comparison("SB3 VecEnv, four, 2 threads", "SB3 VecEnv, four"),
    *(Comparison(row.format("champion"), row.format(FORMER)) for row in ours.OF_A_PLAYER),
)
LIBRARIES = ("tapisserie", "numba", "numpy", "pettingzoo", "open-spiel", "pgx", "jax")


def run_suite(
    names: list[str],
    repeats: int,
    seconds: float,
    with_probes: bool,
    say: Callable[[str], object],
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
    in_order = {name: workloads[name] for name in _side_by_side(workloads)}
    rates = time_in_turns(in_order, repeats, seconds, lambda: say("timed a repeat"))
    results: dict[str, Any] = {
        "machine": _machine(),
        "rates": {name: rates[name]._asdict() for name in workloads},
        "ratios": [
            row._asdict() | {"ratio": ratio(rates[row.path], rates[row.beside], row.clock)}
            for row in COMPARISONS
            if row.path in rates and row.beside in rates
        ],
        "steps": {
            name: ratio(rates[STEP], rates[name], "per_second") for name in rates if STEP in rates
        },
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


def _side_by_side(names: Collection[str]) -> list[str]:
    """An order in which each runs soon after those that it is compared with."""
    order: list[str] = []
    for row in reversed(COMPARISONS):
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
