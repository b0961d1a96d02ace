"""Code that is found by name: the policies' package, or a user's own."""

import functools
import pkgutil
import runpy
from collections.abc import Callable
from typing import Any

from tapisserie_env.utils.errors import InputError, printable, quoted


@functools.cache
def plugin(name: str) -> Callable[..., Any]:
    from importlib.metadata import entry_points

    for found in entry_points(group="tapisserie.plugins", name=name):
        function: Callable[..., Any] = found.load()
        return function
    raise InputError(
        f"{name} is found only where tapisserie is installed: run pip install -e . in its checkout"
    )


def named_object(name: str) -> Any:
    """That of "file.py:name" or "package.module:name". This runs its code."""
    source, _, attribute = name.rpartition(":")
    try:
        if not source.endswith(".py"):
            return pkgutil.resolve_name(name)
        if (found := runpy.run_path(source).get(attribute)) is None:
            raise InputError(f"the file defines no {quoted(attribute)}")
    except (OSError, ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{printable(name)}: {error}") from error
    return found
