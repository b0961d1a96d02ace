"""Learning curves as a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.render.charts import new_figure

POINTS = 30
BY_TABLE = ("outsider_win_rate/", "turns/")
PANELS = {
    "evaluation/win_rate": "Wins among expert, at the first table",
    "outsider_win_rate": "Wins among fixed opponents, in training",
    "turns": "Turns in a self-play game",
    "truncated": "Share of self-play games truncated",
    "entropy": "Entropy of the policy (nats)",
    "value_error": "Error of the critic",
}


def averaged(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """A curve's rows, down to at most POINTS."""
    return np.array([part.mean(0) for part in np.array_split(points, min(POINTS, len(points)))])


def plot_curves(lines: Sequence[Mapping[str, float]], path: Path) -> None:
    figure = new_figure(12, 6.5)
    names = sorted({name for line in lines for name in line})
    tables = sorted(
        {name.split("/")[1] for name in names if name.startswith(BY_TABLE)},
        key=lambda table: (table.find(":"), table),  # so that "10: ..." follows "9: ..."
    )
    colours = {table: f"C{number}" for number, table in enumerate(tables)}
    measured = [prefix for prefix in PANELS if any(name.startswith(prefix) for name in names)]
    for place, prefix in enumerate(measured, start=1):
        axes = figure.add_subplot(2, 3, place)
        for name in (name for name in names if name.startswith(prefix)):
            points = np.array(
                [(line["decisions"] / 1e6, line[name]) for line in lines if name in line]
            )
            table = name.removeprefix(prefix).lstrip("/")
            axes.plot(*averaged(points).T, label=table, color=colours.get(table, "black"))
        axes.set(title=PANELS[prefix], xlabel="million learner decisions")
        axes.grid(alpha=0.3)
    legend = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    if tables:
        figure.legend(
            [legend[table] for table in tables], tables, loc="outside lower center", ncols=3
        )
    figure.savefig(path, dpi=90)
