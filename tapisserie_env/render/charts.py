"""Matplotlib figures that go straight to a file, and so need no display and no backend."""

import contextlib
import os
import sys
from typing import Any

from tapisserie_env.utils.errors import printable


def load_matplotlib() -> None:
    """Import it even where MPLBACKEND, which a notebook passes on, names a missing backend."""
    if "matplotlib" in sys.modules or not (backend := os.environ.pop("MPLBACKEND", None)):
        return
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with contextlib.suppress(ValueError):  # the caller's own plots keep a backend that exists
        matplotlib.rcParams["backend"] = backend


def new_figure(width: float, height: float) -> Any:
    """A figure of so many inches."""
    load_matplotlib()
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def label_of(name: str) -> str:
    """A policy's name on an axis. Of a long path, the end says most."""
    shown = printable(name)
    return shown if len(shown) <= 32 else "…" + shown[-31:]
