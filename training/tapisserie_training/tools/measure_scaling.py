"""What a league iteration costs on Ray.

Shards run one after another in this process, packed as Ray's would be, so the figures are bytes
and CPU seconds, with no network and no scheduler in them.
"""

import argparse
import pickle
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from tapisserie_training.config import Config, load_config
from tapisserie_training.league.recipe import League
from tapisserie_training.ray_internals import pack, run_packed
from tapisserie_training.workers import TaskRunner

NO_WARM_START = "league.imitation_iterations=0"  # its iterations are few, and not typical


class _Meter(TaskRunner):
    def __init__(self) -> None:
        self.totals: dict[str, float] = defaultdict(float)

    def lazily(self, function: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Any]:
        shared = self._timed("transfer_seconds", pack, function)
        self.totals["shared_bytes"] += len(shared)
        for task in tasks:
            sent = self._timed("transfer_seconds", pack, task)
            answer = self._timed("worker_seconds", run_packed, shared, sent)
            self.totals["sent_bytes"] += len(sent)
            self.totals["returned_bytes"] += len(answer)
            yield self._timed("transfer_seconds", pickle.loads, answer)

    def _timed(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        started = time.process_time()
        outcome = function(*arguments)
        self.totals[name] += time.process_time() - started
        return outcome


def measure(config: Config, iterations: int) -> dict[str, float]:
    """Means over the first iterations of a run. Transfer is the learner's packing and unpacking."""
    league, meter = League(config), _Meter()
    started = time.process_time()
    for _ in range(iterations):
        league.iterate(meter)
    elsewhere = meter.totals["worker_seconds"] + meter.totals["transfer_seconds"]
    totals = meter.totals | {
        "learning_seconds": time.process_time() - started - elsewhere,
        "decisions": league.decisions,
    }
    return {name: total / iterations for name, total in sorted(totals.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure a league iteration, split into shards.")
    parser.add_argument("config", help="a preset or a TOML file")
    parser.add_argument("--shards", type=int, nargs="+", default=[1, 4, 16, 64])
    parser.add_argument("--iterations", type=int, default=2)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warm_up = load_config(arguments.config, ["processes=1", "league.shards=1"])
    measure(warm_up, 1)  # loads the compiled code
    for shards in arguments.shards:
        config = load_config(
            arguments.config, ["processes=1", f"league.shards={shards}", NO_WARM_START]
        )
        found = measure(config, arguments.iterations)
        print(
            f"shards={shards}",
            *(f"{name}={value:.4g}" for name, value in found.items()),
            flush=True,
        )


if __name__ == "__main__":
    main()
