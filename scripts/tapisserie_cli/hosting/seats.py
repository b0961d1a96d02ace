"""Who sits at the table: people, levels of opponent, and policies by name or path."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from tapisserie_cli.agents import names_an_agent
from tapisserie_cli.hosting.phrases import RefusalError, say
from tapisserie_env.policy_names import fixed_name, moving_name
from tapisserie_env.records import MAX_NAME, Record, Seat
from tapisserie_env.text.words import default_names
from tapisserie_env.utils.errors import printable
from tapisserie_env.utils.files import user_path
from tapisserie_policies.levels import LEVELS
from tapisserie_policies.loader import known_name, lasting_name

ALIASES = {"easy": "novice", "medium": "expert", "hard": "champion"}
DEFAULT_OPPONENT = ALIASES["hard"]
PERSON = "human"
# People of the tapestry's story, but none whom a card names: the log would be confusing.
_OPPONENT_NAMES = ("Vital", "Edith", "Gyrth", "Leofwine", "Stigand", "Robert")


def make_seats(players: Sequence[str], language: str = "en") -> tuple[Seat, ...]:
    """Seats from words: `human`, `human:NAME`, a level, a policy's name or a policy file."""
    if not 2 <= len(players) <= 6:
        raise RefusalError("table_size", count=len(players))
    people = {
        seat: word.partition(":")[2].strip() or default_names(len(players), language)[seat]
        for seat, word in enumerate(players)
        if word.partition(":")[0].strip().lower() == PERSON
    }
    used = [name.casefold() for name in people.values()]
    for name in people.values():
        if used.count(name.casefold()) > 1:
            raise RefusalError("same_name", name=name)
    spare = (name for name in _OPPONENT_NAMES if name.casefold() not in used)
    return tuple(
        Seat(people[seat]) if seat in people else Seat(next(spare), policy_source(word))
        for seat, word in enumerate(players)
    )


def shown_names(seats: Sequence[Seat]) -> tuple[str, ...]:
    """The seats' names on one line each, with no control character."""
    return tuple(printable(" ".join(seat.name.split()))[:MAX_NAME] or "?" for seat in seats)


def seats_of(record: Record, language: str = "en") -> tuple[Seat, ...]:
    """People take the seats of a record that names none."""
    return record.seats or tuple(map(Seat, default_names(record.options.players, language)))


def policy_source(word: str) -> str:
    """What a seat stores for an alias, a name or a path."""
    source = ALIASES.get(word.strip().lower(), word)
    is_file = names_an_agent(word) or os.path.exists(user_path(word))  # noqa: PTH110
    is_there = known_name(source) or is_file
    return lasting_name(source) if is_there else word  # as typed, for the message that refuses it


def level_of(source: str | None) -> int | None:
    """Its place in `LEVELS`, whichever version of that level it is."""
    name = moving_name(source or "")
    return LEVELS.index(name) if name in LEVELS else None


def policy_labels(sources: Iterable[str | None], language: str) -> list[str]:
    """A level, a name, or as little of a path as tells it from the others. Empty for a person."""
    paths = [Path(source).parts if source else () for source in sources]

    def label(parts: tuple[str, ...]) -> str:
        if len(parts) == 1 and (level := level_of(parts[0])) is not None:
            key = "label.top_level" if level + 1 == len(LEVELS) else "label.level"
            return say(key, language, number=level + 1)
        if len(parts) == 1 and fixed_name(moving_name(parts[0])) == parts[0]:
            return printable(moving_name(parts[0]))  # only an earlier version needs its number
        others, kept = set(paths) - {parts}, 1
        while kept < len(parts) and any(other[-kept:] == parts[-kept:] for other in others):
            kept += 1
        return printable(str(Path(*parts[-kept:])))

    return [label(parts) if parts else "" for parts in paths]


def titles(seats: Sequence[Seat], language: str) -> list[str]:
    """Each name, with the policy behind it: "Vital (level 3)"."""
    labels = policy_labels((seat.policy for seat in seats), language)
    pairs = zip(shown_names(seats), labels, strict=True)
    return [f"{name} ({label})" if label else name for name, label in pairs]
