"""Checks of what callers pass in, with messages that name the value and the remedy."""

import operator
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

MAX_SEED = 2**64 - 1


def shown(value: object) -> str:
    """A value for a message: short, and with no control characters."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"  # Python refuses to print very long ones
    return reprlib.repr(value)


def whole_number(value: Any, name: str, low: int, high: int | None) -> int:
    try:
        number = None if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        span = f"from {low} up" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {span}, not {shown(value)}")
    return number


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {shown(value)}")
    return bool(value)


def one_of(value: object, name: str, choices: Sequence[str]) -> str:
    """The choice that `value` spells, in any letter case."""
    if isinstance(value, str) and value.strip().lower() in choices:
        return value.strip().lower()
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {shown(value)}")


def seed_number(seed: object) -> int:
    return whole_number(seed, "seed", 0, MAX_SEED)
