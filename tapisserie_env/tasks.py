"""Named tasks: keywords that a learner can start from, each set with one difficulty."""

from collections.abc import Mapping
from typing import Any

from tapisserie_env.board.generator import TEST_SEEDS, TRAINING_SEEDS
from tapisserie_env.utils.arguments import run_together
from tapisserie_env.utils.errors import InputError, quoted

__all__ = ["TASKS"]

ENV_ID = "Tapisserie-v0"
# Minari stores these with each dataset, so their names give the version of a spec's format.
ENTRY_POINTS: dict[str, Any] = {
    "entry_point": "tapisserie_env.solo:SpecFormat2",
    "vector_entry_point": "tapisserie_env.solo_vector:SpecFormat2",
}

# A trainer that ignores masks still runs, as do the libraries' own checks.
_FOR_LEARNING = {"observation": "compact", "reward": "progress", "illegal_action": "random"}
_DUEL = {"players": 2, **_FOR_LEARNING}

TASKS: dict[str, dict[str, Any]] = {
    "Tapisserie-Mini-v0": _DUEL | {"episodes": 3},
    "Tapisserie-Duel-v0": _DUEL,
    "Tapisserie-Four-v0": _DUEL | {"players": 4},
    "Tapisserie-Mazes-v0": _DUEL | {"mazes": TRAINING_SEEDS},
    "Tapisserie-Memory-v0": _DUEL | {"memory": False},
}


def task_name(typed: object) -> str:
    """The full name for one such as "mini"."""
    for name in TASKS:
        spellings = name, name.removesuffix("-v0"), name.split("-")[1], name.partition("-")[2]
        if isinstance(typed, str) and run_together(typed) in map(run_together, spellings):
            return name
    raise InputError(f"task must be one of {', '.join(TASKS)}, not {quoted(typed)}")


def with_task(given: Mapping[str, Any], to_rate: bool = False) -> dict[str, Any]:
    """Keywords with `task` spelled out. The others win. A rating is made on unseen mazes."""
    others = dict(given)
    if (task := others.pop("task", None)) is None:
        return others
    defaults = dict(TASKS[task_name(task)])
    if others.get("board") is not None:
        defaults.pop("mazes", None)
    elif to_rate and "mazes" in defaults:
        defaults["mazes"] = TEST_SEEDS
    return defaults | others
