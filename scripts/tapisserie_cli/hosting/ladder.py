"""Which game, and which level, to offer a person."""

from collections.abc import Iterable, Sequence
from typing import Any

from tapisserie_cli.hosting.saves import Save
from tapisserie_cli.hosting.seats import level_of
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.records import Seat
from tapisserie_policies.levels import LEVELS

LENGTHS: dict[str, dict[str, Any]] = {
    "first": {"episodes": 6, "episodes_to_win": 1},
    "short": {"episodes": 4, "episodes_to_win": None},  # as in the preset `short`
    "middling": {"episodes": 6, "episodes_to_win": None},
    "whole": {"episodes": EPISODES, "episodes_to_win": None},
}


def level_faced(seats: Sequence[Seat]) -> int | None:
    """The place in `LEVELS` of the best one that people play against."""
    policies = [seat.policy for seat in seats]
    faced = [level for level in map(level_of, policies) if level is not None]
    return max(faced) if faced and None in policies else None


def one_level_up(seats: Sequence[Seat]) -> tuple[Seat, ...] | None:
    """The same table against the next level, if there is one."""
    level = level_faced(seats)
    if level is None or level + 1 == len(LEVELS):
        return None
    harder = LEVELS[level + 1]
    return tuple(s if level_of(s.policy) is None else Seat(s.name, harder) for s in seats)


def suggested_level(saves: Iterable[Save]) -> str:
    """That of the latest game finished on the ladder, or the next if a person won it."""
    for save in saves:
        if save.finished and (level := level_faced(save.seats)) is not None:
            has_won = save.winner is not None and save.seats[save.winner].policy is None
            return LEVELS[min(level + has_won, len(LEVELS) - 1)]
    return LEVELS[0]
