"""Names of policies, as people type them and as files store them.

`champion`, the searches and the levels follow our best network. A file stores the version instead,
so that it means the same player in every release. Records and Gymnasium specs need that, and so it
is here and not among the policies.
"""

import os
import re
from collections.abc import Callable
from typing import Any

CHAMPION = "champion-4"
FIRST_SEARCH = "search@expert"  # what a bare `search` in a file means. Today's plays in its place
_NUMBERED = re.compile(r"(level|niveau|champion)[\s_-]*0*(\d{1,9})")
_BUILT_ON_A_CHAMPION = re.compile(r"search|master|level-\d+")


def plain_name(name: str) -> str:
    """Both "Level 3" and "niveau 3" are "level-3", unless a file is called so."""
    word = name.strip().lower()
    found = _NUMBERED.fullmatch(word)
    if found is None or os.path.exists(name):  # noqa: PTH110 (Path's raises on a long name)
        return word
    return f"{found[1].replace('niveau', 'level')}-{found[2]}"


def fixed_name(name: str, champion: str = CHAMPION) -> str:
    """The version that a name stands for, such as "master@champion-2". Other text stays."""
    word = plain_name(name)
    if word == "champion":
        return champion
    return f"{word}@{champion}" if _BUILT_ON_A_CHAMPION.fullmatch(word) else name


def moving_name(name: str) -> str:
    """The same backwards, from any version."""
    found = re.fullmatch(r"(?:(search|master|level-\d+)@)?champion-\d+", name)
    return name if found is None else found[1] or "champion"


def renamed(opponents: Any, rename: Callable[[str], str]) -> Any:
    """One opponent or a list, with each name among them changed."""
    if type(opponents) in (list, tuple):
        return type(opponents)(renamed(each, rename) for each in opponents)
    return rename(opponents) if isinstance(opponents, str) else opponents
