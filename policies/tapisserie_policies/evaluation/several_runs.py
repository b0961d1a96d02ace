"""Several training runs of one method: finding them, and how far their mean can be trusted."""

import glob
import math
import os
import statistics
from collections.abc import Sequence
from typing import Any

from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_env.utils.files import user_path
from tapisserie_policies.loader import known_name

MAX_RUNS = 1000


def runs_of(given: Any) -> list[Any]:
    """The players in a list, a folder of runs' folders, a pattern, or names with commas between.

    Anything else is one player.
    """
    runs = list(given) if type(given) in (list, tuple) else _named_by(given)
    if not 1 <= len(runs) <= MAX_RUNS:
        raise InputError(f"give 1 to {MAX_RUNS:,} runs, not {len(runs):,}")
    paths = [str(user_path(run).absolute()) for run in runs if isinstance(run, str | os.PathLike)]
    if len(set(paths)) < len(paths):
        raise InputError(f"{quoted(max(paths, key=paths.count))} is among the runs twice")
    return runs


def _named_by(given: Any) -> list[Any]:
    if not isinstance(given, str | os.PathLike) or known_name(given) or given == "":
        return [given]
    path, word = user_path(given), os.fspath(given)
    if os.path.isdir(path) and not os.path.exists(path / "policy.onnx"):  # noqa: PTH110, PTH112
        return sorted(str(file.parent) for file in path.glob("*/policy.onnx")) or [given]
    if os.path.exists(path) or "\0" in word:  # noqa: PTH110
        return [given]
    if "," in word:
        return [part.strip() for part in word.split(",") if part.strip()]
    return sorted(glob.glob(str(path))) or [given]  # noqa: PTH207


def margin_over_runs(*groups: Sequence[float]) -> float:
    """Half the 95% interval of one group's mean (Student), or of two groups' difference (Welch).

    A group of one is a fixed player, and adds nothing.
    """
    from scipy.stats import t

    terms = [(statistics.variance(each) / len(each), len(each) - 1) for each in groups if each[1:]]
    if not (variance := sum(part for part, _ in terms)):
        return 0.0
    freedom = variance**2 / sum(part**2 / its_freedom for part, its_freedom in terms)
    return float(t.ppf(0.975, freedom)) * math.sqrt(variance)


def widened(centre: float, low: float, high: float, margin: float) -> tuple[float, float]:
    """An interval for the luck of the games, with that of training added."""
    return centre - math.hypot(centre - low, margin), centre + math.hypot(high - centre, margin)
