"""Files that a command writes at its end."""

import os
from collections.abc import Sequence
from pathlib import Path

from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def output_path(name: str, flag: str, suffixes: Sequence[str]) -> Path:
    """Checked first, so that a typo does not cost a long run its picture."""
    path = user_path(name)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(
            f"{flag} takes a file name that ends in {', '.join(filter(None, suffixes))}"
        )
    if not path.parent.is_dir():
        raise InputError(f"cannot write {name}: its folder does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {name}: its folder is read-only")
    return path
