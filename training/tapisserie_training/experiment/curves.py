"""Learning curves as a picture."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.render.charts import new_figure
from tapisserie_env.utils.errors import printable

POINTS = 30
PANELS = 9
WIN_RATES = ("evaluation/win_rate", "rollout/success_rate", "win_rate/")  # beginnings of names


def averaged(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """A curve's rows, down to at most POINTS."""
    return np.array([part.mean(0) for part in np.array_split(points, min(POINTS, len(points)))])


def plot_curves(lines: Sequence[Mapping[str, float]]) -> bytes:
    """A PNG file, with a panel for each of the first measures. Win rates come first."""
    figure, file = new_figure(12, 8), io.BytesIO()
    names = {
        name: None for line in lines for name in line if name not in ("iteration", "decisions")
    }
    ranked = sorted(names, key=lambda name: not name.startswith(WIN_RATES))
    for place, name in enumerate(ranked[:PANELS], start=1):
        points = np.array([(line["decisions"] / 1e6, line[name]) for line in lines if name in line])
        axes = figure.add_subplot(3, 3, place, xlabel="million decisions")
        axes.plot(*averaged(points).T, color="black", marker=".")
        axes.set_title(printable(name)[-40:], parse_math=False)
        axes.grid(alpha=0.3)
    figure.savefig(file, format="png", dpi=80)
    return file.getvalue()
