"""Checks of the lists in a written position."""

from collections.abc import Sequence
from typing import Any

from tapisserie_env.utils.arguments import shown, whole_number


def sized_list(value: object, name: str, size: int) -> Sequence[Any]:
    if not isinstance(value, list | tuple) or len(value) != size:
        raise ValueError(f"{name} must be a list of {size} entries, not {shown(value)}")
    return value


def ranged_list(value: object, name: str, size: int, low: int, high: int) -> list[int]:
    items = sized_list(value, name, size)
    if set(map(type, items)) == {int} and low <= min(items) and max(items) <= high:
        return list(items)  # the quick way: a checkpoint holds millions of these numbers
    return [whole_number(item, f"each of {name}", low, high) for item in items]


def number_list(value: object, name: str, limit: int) -> list[int]:
    """Different numbers below `limit`."""
    if not isinstance(value, list | tuple) or len(value) > limit:
        raise ValueError(f"{name} must be a list of at most {limit} numbers, not {shown(value)}")
    numbers = ranged_list(value, name, len(value), 0, limit - 1)
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"{name} has {max(numbers, key=numbers.count)} twice")
    return numbers
