"""Checks of the lists in a written position."""

from collections.abc import Sequence
from typing import Any

from tapisserie_env.utils.arguments import whole_number
from tapisserie_env.utils.errors import InputError, quoted


def sized_list(value: object, name: str, size: int) -> Sequence[Any]:
    if not isinstance(value, list | tuple) or len(value) != size:
        raise InputError(f"{name} must be a list of {size} entries, not {quoted(value)}")
    return value


def ranged_list(value: object, name: str, size: int, low: int, high: int) -> list[int]:
    items = sized_list(value, name, size)
    if set(map(type, items)) == {int} and low <= min(items) and max(items) <= high:
        return list(items)  # the quick way: a checkpoint holds millions of these numbers
    return [whole_number(item, f"each of {name}", low, high) for item in items]


def number_list(value: object, name: str, limit: int) -> list[int]:
    """Different numbers below `limit`."""
    if not isinstance(value, list | tuple) or len(value) > limit:
        raise InputError(f"{name} must be a list of at most {limit} numbers, not {quoted(value)}")
    numbers = ranged_list(value, name, len(value), 0, limit - 1)
    if len(set(numbers)) < len(numbers):
        raise InputError(f"{name} has {max(numbers, key=numbers.count)} twice")
    return numbers
