"""The opponents that a Gymnasium spec names, since Minari stores it with each dataset."""

from collections.abc import Callable, Mapping
from typing import Any

from tapisserie_env.policy_names import fixed_name, meaning_when_stored

# All that the first release wrote out. The second added `dtype`, and later ones `max_extra_rolls`.
_FIRST_KEYWORDS = {
    *("players", "episodes", "episodes_to_win", "hand_size", "board", "deck", "exact_roll"),
    *("draw_needs_place", "crow_victim", "max_turns", "reward", "illegal_action", "memory"),
}


def as_meant(opponents: Any, keywords: Mapping[str, Any]) -> Any:
    """Where the keywords are an earlier release's dataset's, the versions that its names had."""
    is_stored = keywords.keys() >= _FIRST_KEYWORDS and "max_extra_rolls" not in keywords
    if not (is_stored and isinstance(opponents, list)):
        return opponents
    return _renamed(opponents, lambda name: meaning_when_stored(name, "dtype" not in keywords))


def with_fixed_opponents(keywords: Mapping[str, Any]) -> dict[str, Any]:
    if "opponents" not in keywords:
        return dict(keywords)
    meant = as_meant(keywords["opponents"], keywords)
    return {**keywords, "opponents": _renamed(meant, fixed_name)}


def _renamed(opponents: Any, rename: Callable[[str], str]) -> Any:
    if type(opponents) in (list, tuple):
        return type(opponents)(_renamed(each, rename) for each in opponents)
    return rename(opponents) if isinstance(opponents, str) else opponents
