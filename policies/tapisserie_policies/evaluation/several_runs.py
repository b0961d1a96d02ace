"""Several training runs of one method: finding them, and how far their mean can be trusted."""

import glob
import math
import os
import statistics
import warnings
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

from tapisserie_env.policy_names import fixed_name
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import user_path
from tapisserie_policies.loader import POLICY, known_name

MAX_RUNS = 1000
_SIGNS_OF_A_RUN = POLICY, "config.toml", "metrics.jsonl", "versions.json", "*.safetensors", ".lock"


def runs_of(given: Any) -> list[Any]:
    """The players in a list, a folder of runs' folders, a pattern, or names with commas between.

    Anything else is one player. A run with no policy is refused: a mean of the survivors flatters.
    """
    runs = list(given) if type(given) in (list, tuple) else _named_by(given)
    if not 1 <= len(runs) <= MAX_RUNS:
        raise InputError(f"give 1 to {MAX_RUNS:,} runs, not {len(runs):,}")
    if folder := next(filter(files_in, runs), None):
        raise InputError(
            f"{printable(name_of(folder))} holds several policies, which are not runs of one "
            "method: name one of its files, or rate them all in a round robin"
        )
    folders = filter(is_run, map(user_path, filter(_is_path, runs)))
    if unfinished := [folder for folder in folders if not _can_play(folder)]:
        raise _missing(POLICY, unfinished)
    refuse_twice(runs, "among the runs")
    return runs


def refuse_twice(players: Iterable[Any], where: str) -> None:
    seen: dict[Hashable, Any] = {}
    for player in players:
        if (key := _identity(player)) in seen:
            name, first = name_of(player), name_of(seen[key])
            also = "" if name == first else f", also as {first}"
            raise InputError(printable(f"{name} is {where} twice{also}"))
        seen[key] = player


def name_of(player: Any) -> str:
    return str(player if _is_path(player) else getattr(player, "name", player))


def field_of(players: Iterable[Any]) -> list[Any]:
    """With each folder of runs, or of policy files such as a run's snapshots, spelled out."""
    return [each for given in players for each in files_in(given) or runs_of(given)]


def files_in(given: Any) -> list[str]:
    """The policy files in a folder that is no run's own."""
    if not _is_path(given) or not os.path.isdir(folder := user_path(given)):  # noqa: PTH112
        return []
    files = sorted(folder.glob("*.onnx"))
    is_other = folder / POLICY in files or any(map(is_run, folder.iterdir()))
    return [] if is_other else [*map(str, files)]


def is_run(folder: Path) -> bool:
    return os.path.isdir(folder) and any(any(folder.glob(sign)) for sign in _SIGNS_OF_A_RUN)  # noqa: PTH112


def _can_play(run: Path) -> bool:
    return (run / POLICY).exists() or any(run.glob("*.safetensors"))


def _is_path(player: Any) -> bool:
    return isinstance(player, str | os.PathLike) and not known_name(player) and player != ""


def _identity(player: Any) -> Hashable:
    """The same for a run's folder, its policy file, and any link to either."""
    if not _is_path(player):
        return fixed_name(known_name(player) or "") if isinstance(player, str) else id(player)
    path = user_path(player)
    try:
        return (path / POLICY if (path / POLICY).exists() else path).resolve(strict=True)
    except (OSError, ValueError, RuntimeError):  # loading it will say what is wrong
        return path.absolute()


def _named_by(given: Any) -> list[Any]:
    if not _is_path(given):
        return [given]
    path, word = user_path(given), os.fspath(given)
    if os.path.isdir(path) and not _can_play(path):  # noqa: PTH112
        found = _runs_in(path)
    elif os.path.exists(path) or "\0" in word:  # noqa: PTH110
        return [given]
    elif "," in word:
        return [part.strip() for part in word.split(",") if part.strip()]
    else:
        found = _matching(path)
    return [*{_identity(run): str(run) for run in found}.values()] or [given]


def _runs_in(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir())
    runs = [*filter(is_run, entries)]
    for entry in entries:
        could_be_one = not entry.is_file() or entry.suffix == ".onnx"
        if runs and could_be_one and entry not in runs and not entry.name.startswith("."):
            warnings.warn(f"left out: {printable(str(entry))} is no run's folder", stacklevel=2)
    return runs


def _matching(pattern: Path) -> list[Path]:
    def matches(path: Path) -> list[Path]:
        return sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207

    found = matches(pattern)
    # "runs/*/policy.onnx" matches nothing in a run that crashed.
    runs = {run for folder in pattern.parents for run in matches(folder) if is_run(run)}
    if found and (missed := runs.difference(*(path.parents for path in found))):
        raise _missing(pattern.name, missed)
    return found


def _missing(file: str, runs: Iterable[Path]) -> InputError:
    lack = printable(f"there is no {file} in {', '.join(sorted(map(str, runs)))}")
    return InputError(f"{lack}: finish the training, or name only the runs that are to count")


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
