"""Several runs in one chart: a line for each config, and a band over its seeds."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.render.charts import new_figure
from tapisserie_env.utils.errors import InputError, printable, unknown_key
from tapisserie_training.config.loading import read_config
from tapisserie_training.run.curves import POINTS
from tapisserie_training.run.folder import HOUSEKEEPING, RunFolder, differences
from tapisserie_training.run.logs import WIN_RATES, parsed_line


class Run(NamedTuple):
    name: str
    settings: dict[str, Any]
    lines: list[dict[str, float]]


class Band(NamedTuple):
    """Runs that differ only in their seed."""

    name: str
    decisions: NDArray[np.float64]
    values: NDArray[np.float64]  # by run, then as `decisions`


def read_bands(folders: Sequence[Path], measure: str | None) -> tuple[str, list[Band]]:
    """The measure, which by default is the first run's win rate, and a band for each config."""
    runs = [_read(RunFolder(path)) for path in {path.resolve(): path for path in folders}.values()]
    if measure is None:
        measure = next((name for name in WIN_RATES if name in _measures(runs[0])), WIN_RATES[0])
    groups: list[list[Run]] = []
    for run in runs:
        if measure not in _measures(run):
            raise InputError(f"{run.name}: {unknown_key(measure, _measures(run), what='measure')}")
        if group := next((group for group in groups if _are_twins(group[0], run)), None):
            group.append(run)
        else:
            groups.append([run])
    return measure, [_band(group, measure) for group in groups]


def draw_bands(measure: str, bands: Sequence[Band], file_format: str) -> bytes:
    figure = new_figure(8, 4.5)
    axes, lines, labels = figure.subplots(), [], []
    for name, decisions, values in bands:
        lines += axes.plot(decisions / 1e6, values.mean(axis=0), marker=".")
        ends = values.min(axis=0), values.max(axis=0)
        axes.fill_between(decisions / 1e6, *ends, color=lines[-1].get_color(), alpha=0.2)
        labels.append(
            name if len(values) == 1 else f"{name}: mean and range of {len(values)} seeds"
        )
    axes.set_xlabel("million learner decisions")
    axes.set_ylabel(printable(measure), parse_math=False)
    axes.grid(alpha=0.3)
    for label in axes.legend(lines, labels).get_texts():
        label.set_parse_math(False)  # a folder's name may hold dollar signs
    file = io.BytesIO()
    figure.savefig(file, format=file_format, dpi=120)
    return file.getvalue()


def _read(folder: RunFolder) -> Run:
    name = printable(str(folder.path))
    texts = folder.metrics.read_bytes().splitlines() if folder.metrics.is_file() else []
    if not (lines := [line for line in map(parsed_line, texts) if line]):
        raise InputError(f"{name} has no measurements in {folder.metrics.name}: is it a run?")
    return Run(name, read_config(folder.config).resolved(), lines)


def _measures(run: Run) -> list[str]:
    return sorted({name for line in run.lines for name in line})


def _are_twins(one: Run, other: Run) -> bool:
    changed = differences(one.settings, other.settings)
    return all(key.rpartition(".")[2] in ("seed", *HOUSEKEEPING) for key, _, _ in changed)


def _band(runs: Sequence[Run], measure: str) -> Band:
    """Means over equal stretches of iterations, where every run has measured something."""
    last = max(min(run.lines[-1]["iteration"] for run in runs), 1)
    stretches: list[dict[int, list[tuple[float, float]]]] = [{} for _ in runs]
    for run, own in zip(runs, stretches, strict=True):
        for line in run.lines:
            if measure in line and line["iteration"] <= last:
                stretch = int((line["iteration"] - 1) * POINTS / last)
                own.setdefault(stretch, []).append((line["decisions"], line[measure]))
    shared = sorted(set(stretches[0]).intersection(*stretches))
    if not shared:
        raise InputError(f"{runs[0].name} and its other seeds share no point of that measure")
    means = np.array([[np.mean(own[stretch], axis=0) for stretch in shared] for own in stretches])
    return Band(runs[0].name, means[..., 0].mean(axis=0), means[..., 1])
