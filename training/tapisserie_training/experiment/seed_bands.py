"""Several runs in one chart: a line for each config, and a band over its seeds."""

import io
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.render.charts import new_figure
from tapisserie_env.utils.errors import InputError, printable, unknown_key
from tapisserie_env.utils.files import read_text
from tapisserie_env.utils.parsing import parse_toml
from tapisserie_policies.evaluation.several_runs import is_run
from tapisserie_policies.loader import POLICY
from tapisserie_training.experiment.curves import WIN_RATES, averaged
from tapisserie_training.experiment.folder import HOUSEKEEPING, RunFolder, differences
from tapisserie_training.experiment.logs import parsed_line
from tapisserie_training.stored.runs import EARLIER_HOUSEKEEPING, EARLIER_MEASURES, earlier_settings

BEST_FIRST = (*WIN_RATES, *EARLIER_MEASURES, "entropy", "")  # beginnings of names
NO_PART_OF_THE_METHOD = ("seed", *HOUSEKEEPING, *EARLIER_HOUSEKEEPING)


class Run(NamedTuple):
    name: str
    settings: dict[str, Any]
    lines: list[dict[str, float]]


class Band(NamedTuple):
    """Runs that differ only in their seed."""

    name: str
    measure: str
    decisions: NDArray[np.float64]
    values: NDArray[np.float64]  # by run, then as `decisions`


def read_bands(folders: Sequence[Path], measure: str | None) -> list[Band]:
    """A band for each config: of that measure, or by default of the best that its runs share.

    What is no run, or lacks the measure, gets a warning if anything is left to draw.
    """
    groups: list[list[Run]] = []
    faults = []
    for path in {os.path.realpath(run): run for given in folders for run in _runs(given)}.values():
        try:
            run = _read(path)
            if measure is not None and measure not in _measures(run):
                raise InputError(
                    f"{run.name}: {unknown_key(measure, _measures(run), what='measure')}"
                )
        except InputError as error:
            faults.append(error)
            continue
        if group := next((group for group in groups if _are_twins(group[0], run)), None):
            group.append(run)
        else:
            groups.append([run])
    if not groups:
        raise faults[0]
    for fault in faults:
        warnings.warn(f"left out: {fault}", stacklevel=2)
    return [_band(group, measure or _best_measure(group)) for group in groups]


def draw_bands(bands: Sequence[Band], file_format: str) -> bytes:
    """A panel for each measure."""
    measures = list(dict.fromkeys(band.measure for band in bands))
    figure = new_figure(8, 1.5 + 3 * len(measures))
    for place, measure in enumerate(measures, start=1):
        axes = figure.add_subplot(len(measures), 1, place)
        _draw_panel(axes, [band for band in bands if band.measure == measure])
    file = io.BytesIO()
    figure.savefig(file, format=file_format, dpi=120)
    return file.getvalue()


def _draw_panel(axes: Any, bands: Sequence[Band]) -> None:
    lines, labels = [], []
    for name, _, decisions, values in bands:
        lines += axes.plot(decisions / 1e6, values.mean(axis=0), marker=".")
        ends = values.min(axis=0), values.max(axis=0)
        axes.fill_between(decisions / 1e6, *ends, color=lines[-1].get_color(), alpha=0.2)
        labels.append(
            name if len(values) == 1 else f"{name} and its other seeds ({len(values)} in all)"
        )
    axes.set_xlabel("million decisions")
    axes.set_title(printable(bands[0].measure), parse_math=False)
    axes.grid(alpha=0.3)
    for label in axes.legend(lines, labels).get_texts():
        label.set_parse_math(False)  # a folder's name may hold dollar signs


def _runs(path: Path) -> list[Path]:
    """A policy file stands for its run, and a folder of runs for all that it holds."""
    if path.name == POLICY:
        return [path.parent]
    inner = sorted(each for each in path.glob("*") if not each.is_file())
    return inner if any(map(is_run, inner)) and not RunFolder(path).metrics.exists() else [path]


def _read(path: Path) -> Run:
    name, folder = printable(str(path)), RunFolder.at(path)
    texts = folder.metrics.read_bytes().splitlines() if folder.metrics.is_file() else []
    if not (lines := [line for line in map(parsed_line, texts) if line]):
        raise InputError(f"{name} has no measurements in {folder.metrics.name}: is it a run?")
    if not folder.config.exists():
        return Run(name, earlier_settings(folder), lines)
    text = read_text(folder.config, what="config", max_bytes=2**24)
    return Run(name, parse_toml(text, source=str(folder.config)), lines)


def _measures(run: Run) -> list[str]:
    return sorted({name for line in run.lines for name in line})


def _best_measure(runs: Sequence[Run]) -> str:
    first, *others = map(_measures, runs)
    shared = sorted(set(first).intersection(*others), key=lambda name: (name.find(":"), name))
    return next(name for start in BEST_FIRST for name in shared if name.startswith(start))


def _are_twins(one: Run, other: Run) -> bool:
    changed = differences(one.settings, other.settings)
    return all(key.rpartition(".")[2] in NO_PART_OF_THE_METHOD for key, _, _ in changed)


def _band(runs: Sequence[Run], measure: str) -> Band:
    """Over the stretch that all have measured, at the points of the one that has fewest there."""
    curves = [
        np.array([(line["decisions"], line[measure]) for line in run.lines if measure in line])
        for run in runs
    ]
    first, last = max(curve[0, 0] for curve in curves), min(curve[-1, 0] for curve in curves)
    smooth = [averaged(curve[: np.searchsorted(curve[:, 0], last) + 1]) for curve in curves]
    fewest = min(smooth, key=len)[:, 0]
    decisions = np.unique(fewest.clip(min(first, last), last))
    values = np.array([np.interp(decisions, *curve.T) for curve in smooth])
    return Band(runs[0].name, measure, decisions, values)
