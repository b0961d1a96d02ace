"""Dating files that name no release, since a bare name meant the champion of its day.

From the third release on, what we store names each policy's version.
"""

import dataclasses
from collections.abc import Container
from typing import Any

from gymnasium.envs.registration import EnvSpec

from tapisserie_env.policy_names import FIRST_SEARCH, fixed_name, plain_name, renamed
from tapisserie_env.tasks import ENTRY_POINTS, ENV_ID, TASKS

_OLD_ENTRY_POINT = "tapisserie_env.solo:SoloEnv"
# The first release's datasets wrote out all of these. The second's added `dtype`.
_FIRST_KEYWORDS = {
    *("players", "episodes", "episodes_to_win", "hand_size", "board", "deck", "exact_roll"),
    *("draw_needs_place", "crow_victim", "max_turns", "reward", "illegal_action", "memory"),
}


def name_in_a_record(name: str, keys: Container[str]) -> str:
    return _meant(name, is_of_first_release="env" not in keys)


def name_in_a_run(name: str, keys: Container[str]) -> str:
    """`keys` are those of its config, which has every one that its release knew."""
    return _meant(name, is_of_first_release="architecture" not in keys)


def upgraded_spec(spec: EnvSpec) -> EnvSpec | None:
    """What a spec from before 0.4.0 meant, as Minari stores one. For any other spec, None."""
    if spec.entry_point != _OLD_ENTRY_POINT or spec.id not in (ENV_ID, *TASKS):
        return None
    keywords: dict[str, Any] = dict(spec.kwargs)
    if "opponents" in keywords and "max_extra_rolls" not in keywords:  # the third wrote that out
        is_first = keywords.keys() >= _FIRST_KEYWORDS and "dtype" not in keywords
        keywords["opponents"] = renamed(keywords["opponents"], lambda name: _meant(name, is_first))
    if keywords.get("observation", "compact" if "task" in keywords else None) != "compact":
        keywords.setdefault("dtype", "int8")
    return dataclasses.replace(spec, kwargs=keywords, **ENTRY_POINTS)


def _meant(name: str, is_of_first_release: bool) -> str:
    """Only the second release had `master` and the levels."""
    if is_of_first_release and plain_name(name) == "champion":
        return "champion-1"
    return FIRST_SEARCH if plain_name(name) == "search" else fixed_name(name, "champion-2")
