"""Who sits at the table: people, levels of opponent, and policies by name or path."""

from collections.abc import Sequence
from pathlib import Path

from tapisserie_env.records import MAX_NAME, Seat
from tapisserie_env.text.words import default_names
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.loader import NAMES

LEVELS = {"easy": "novice", "medium": "expert", "hard": "champion"}
DEFAULT_OPPONENT = LEVELS["hard"]
SHORT_GAME_EPISODES = 4  # as in the preset `short`
PERSON = "human"
# People of the tapestry's story, but none whom a card names: the log would be confusing.
_OPPONENT_NAMES = ("Vital", "Edith", "Gyrth", "Leofwine", "Stigand", "Robert")


def make_seats(players: Sequence[str], language: str = "en") -> tuple[Seat, ...]:
    """Seats from words: `human`, `human:NAME`, a level, a policy's name or a policy file."""
    if not 2 <= len(players) <= 6:
        raise InputError(f"a game has 2 to 6 players, not {len(players)}")
    people = {
        seat: word.partition(":")[2].strip() or default_names(len(players), language)[seat]
        for seat, word in enumerate(players)
        if word.partition(":")[0].strip().lower() == PERSON
    }
    used = [name.casefold() for name in people.values()]
    for name in people.values():
        if used.count(name.casefold()) > 1:
            raise InputError(f"two players are called {name!r}: give each a name of their own")
    spare = (name for name in _OPPONENT_NAMES if name.casefold() not in used)
    return tuple(
        Seat(people[seat]) if seat in people else Seat(next(spare), _policy(word))
        for seat, word in enumerate(players)
    )


def shown_names(seats: Sequence[Seat]) -> tuple[str, ...]:
    """The seats' names on one line each, with no control character."""
    return tuple(printable(" ".join(seat.name.split()))[:MAX_NAME] or "?" for seat in seats)


def policy_label(seat: Seat) -> str:
    """A policy's name, or its file's name without the folders. Empty for a person."""
    return printable(Path(seat.policy).name) if seat.policy else ""


def _policy(word: str) -> str:
    name = word.strip().lower()
    if name in (*LEVELS, *NAMES):
        return LEVELS.get(name, name)
    path = Path(word).expanduser()
    # Absolute, so that the game resumes from any folder.
    return str(path.absolute()) if path.exists() else word
