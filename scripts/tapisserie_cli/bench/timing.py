"""Timing several workloads fairly: in turns, so that a busy moment falls on all of them."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

Workload = Callable[[], int]
"""Does a little work, and returns how many decisions it made."""


class Rate(NamedTuple):
    """Decisions a second: medians over the repeats."""

    per_second: float
    per_cpu_second: float
    first_call_seconds: float  # compiling, or loading from a cache; left out of the rates
    repeats: dict[str, list[float]]  # the first two, before their medians


def ratio(ours: Rate, theirs: Rate, clock: str) -> float:
    """Repeat by repeat, since a shared host changes its pace from one second to the next."""
    pairs = zip(ours.repeats[clock], theirs.repeats[clock], strict=True)
    return statistics.median(one / other for one, other in pairs)


def time_in_turns(
    workloads: Mapping[str, Workload], repeats: int, seconds: float, on_repeat: Callable[[], object]
) -> dict[str, Rate]:
    first = {name: _spell(work, 0)[1] for name, work in workloads.items()}
    spells: dict[str, list[tuple[int, float, float]]] = {name: [] for name in workloads}
    for _ in range(repeats):
        for name, work in workloads.items():
            spells[name].append(_spell(work, seconds))
        on_repeat()
    return {name: _rate(found, first[name]) for name, found in spells.items()}


def _rate(spells: list[tuple[int, float, float]], first_call_seconds: float) -> Rate:
    by_wall = [decisions / wall for decisions, wall, _ in spells]
    by_cpu = [decisions / max(cpu, 1e-9) for decisions, _, cpu in spells]
    repeats = {"per_second": by_wall, "per_cpu_second": by_cpu}
    return Rate(statistics.median(by_wall), statistics.median(by_cpu), first_call_seconds, repeats)


def _spell(work: Workload, seconds: float) -> tuple[int, float, float]:
    """Decisions, wall seconds and CPU seconds, of calls that last at least `seconds`."""
    wall, cpu = time.perf_counter(), time.process_time()
    decisions = work()
    while time.perf_counter() - wall < seconds:
        decisions += work()
    return decisions, time.perf_counter() - wall, time.process_time() - cpu
