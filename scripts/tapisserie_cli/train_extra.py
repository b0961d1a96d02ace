"""The message for a command that the base install cannot run."""

import contextlib
from collections.abc import Iterator

from tapisserie_env.utils.errors import InputError


@contextlib.contextmanager
def needs_train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs {error.name}: install the project with its train extra, '.[train]'"
        ) from None
