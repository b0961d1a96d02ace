"""Checks of what callers pass in, with messages that name the value and the remedy."""

import operator
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.utils.errors import InputError, quoted

MAX_SEED = 2**64 - 1


def whole_number(value: Any, name: str, low: int, high: int | None) -> int:
    try:
        number = None if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        span = f"from {low} up" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}, not {quoted(value)}")
    return number


def index_array(values: ArrayLike, name: str, count: int) -> NDArray[np.int64]:
    """A copy of a list of numbers below `count`, which compiled code can trust."""
    given = np.asarray(values)
    if given.ndim != 1 or (len(given) and given.dtype.kind not in "iu"):
        raise InputError(
            f"{name} must be a list of whole numbers, not {given.dtype} of shape {given.shape}"
        )
    indices = given.astype(np.int64)
    outside = indices.view(np.uint64) >= count  # a negative one too
    if np.count_nonzero(outside):
        raise InputError(f"{name} must be from 0 to {count - 1}, not {given[outside][0]}")
    return indices


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {quoted(value)}")
    return bool(value)


def one_of(value: object, name: str, choices: Sequence[str]) -> str:
    """The choice that `value` spells, in any letter case and with any mark between its words."""
    if isinstance(value, str):
        if value in choices:
            return value
        for choice in choices:
            if run_together(value) == run_together(choice):
                return choice
    raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {quoted(value)}")


def run_together(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def seed_number(seed: object) -> int:
    return whole_number(seed, "seed", 0, MAX_SEED)
