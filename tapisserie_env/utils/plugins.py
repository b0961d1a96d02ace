"""Functions of the policies' package, on which this one does not depend."""

import functools
from collections.abc import Callable
from typing import Any

from tapisserie_env.utils.errors import InputError


@functools.cache
def plugin(name: str) -> Callable[..., Any]:
    from importlib.metadata import entry_points

    for found in entry_points(group="tapisserie.plugins", name=name):
        function: Callable[..., Any] = found.load()
        return function
    raise InputError(
        f"{name} is found only where tapisserie is installed: run pip install -e . in its checkout"
    )
