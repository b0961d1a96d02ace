"""Which game, and which level, to offer a person."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tapisserie_cli.hosting.saves import Save
from tapisserie_cli.hosting.seats import level_of
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.options import Options, make_options
from tapisserie_env.policy_names import moving_name
from tapisserie_env.records import Seat
from tapisserie_env.text.victory import episodes_needed
from tapisserie_policies.levels import LEVELS

LENGTHS: dict[str, dict[str, Any]] = {
    "first": {"episodes": 6, "episodes_to_win": 1},
    "short": {"episodes": 4, "episodes_to_win": None},  # as in the preset `short`
    "middling": {"episodes": 6, "episodes_to_win": None},
    "whole": {"episodes": EPISODES, "episodes_to_win": None},
}
_TOP = len(LEVELS) - 1


class Suggestion(NamedTuple):
    level: str
    length: str  # one of LENGTHS
    follows: float | None = None  # when the game that leads here was saved
    is_after_a_win: bool = False


def level_faced(seats: Sequence[Seat]) -> int | None:
    """The place in `LEVELS` of the best one that people play against."""
    policies = [seat.policy for seat in seats]
    faced = [level for level in map(_rung, policies) if level is not None]
    return max(faced) if faced and None in policies else None


def step_up(options: Options, seats: Sequence[Seat]) -> tuple[Options, tuple[Seat, ...]] | None:
    """The same table against a higher level, if there is one, in the next length of game."""
    level = level_faced(seats)
    if level is None or level == _TOP:
        return None
    longer = _longer(options)
    higher = _level_above(level, longer or "whole")
    harder = (seat if _rung(seat.policy) is None else Seat(seat.name, higher) for seat in seats)
    return _at_length(options, longer) if longer else options, tuple(harder)


def suggested_game(saves: Sequence[Save]) -> Suggestion:
    """The latest game finished on the ladder again, or a step up if a person won it."""
    played = [save for save in saves if save.finished and None in (s.policy for s in save.seats)]
    for save in played:
        if save.options and (level := level_faced(save.seats)) is not None:
            needed = episodes_needed(save.options)
            length = [name for name in LENGTHS if _needed(name) <= needed][-1]
            if not is_won_by_a_person(save.seats, save.winner):
                return Suggestion(LEVELS[level], length, save.saved)
            length = _longer(save.options) or length
            return Suggestion(_level_above(level, length), length, save.saved, True)
    return Suggestion(LEVELS[0], "short" if played else "first")


def is_won_by_a_person(seats: Sequence[Seat], winner: int | None) -> bool:
    return winner is not None and seats[winner].policy is None


def _rung(policy: str | None) -> int | None:
    """The champion is the top level, and no level is above its searches."""
    return (
        _TOP if moving_name(policy or "") in ("champion", "search", "master") else level_of(policy)
    )


def _level_above(level: int, length: str) -> str:
    """The levels are spaced for the whole game. In a shorter one, the dice would hide one step."""
    return LEVELS[min(level + (1 if length == "whole" else 2), _TOP)]


def _longer(options: Options) -> str | None:
    return next((name for name in LENGTHS if _needed(name) > episodes_needed(options)), None)


def _needed(length: str) -> int:
    return episodes_needed(make_options(**LENGTHS[length]))


def _at_length(options: Options, length: str) -> Options:
    """A hand of the usual size stays the usual size."""
    usual = make_options(**options.keywords() | {"hand_size": None})
    found = make_options(**options.keywords() | LENGTHS[length] | {"hand_size": None})
    if options.hand_size == usual.hand_size:
        return found
    return replace(found, hand_size=min(options.hand_size, found.hand_size))
