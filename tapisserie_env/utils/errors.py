"""The error for a user's mistake, and how a user's own words are shown in its message."""

import reprlib
import unicodedata
from collections.abc import Iterable

MAX_QUOTED = 60  # characters
_DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


class InputError(ValueError):
    """A wrong argument, action, file or setting. Any other error is a fault of ours."""


class NewerReleaseError(InputError):
    """A file is of a format or a version of the game that this release does not have yet."""


class _Brief(reprlib.Repr):
    def repr_int(self, number: int, level: int) -> str:
        # Python refuses to print very long ones.
        return "a huge number" if number.bit_length() > 128 else repr(number)


_brief = _Brief()
_brief.maxstring = _brief.maxother = MAX_QUOTED


def quoted(value: object) -> str:
    """A user's value for a message: escaped, and cut if it is long."""
    text = printable(_brief.repr(value))
    return text if len(text) <= MAX_QUOTED else text[: MAX_QUOTED - 3] + "..."


def is_control(character: str) -> bool:
    """Whether a character steers a terminal, or the direction of text, in place of showing."""
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or character in _DIRECTION_CONTROLS
    )


def printable(text: str) -> str:
    """Spell out control characters, newlines too, so that the text is one harmless line."""
    if text.isprintable():
        return text
    return "".join(ascii(each)[1:-1] if is_control(each) else each for each in text)


def unknown_key(key: object, known: Iterable[str], *, what: str) -> InputError:
    """Make the error for an unknown name: "unknown option 'player': did you mean 'players'?"."""
    import difflib

    names = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(str(key)[:100].casefold(), names, n=1)
    if nearest:
        return InputError(f"unknown {what} {quoted(key)}: did you mean {names[nearest[0]]!r}?")
    return InputError(f"unknown {what} {quoted(key)}: choose from {', '.join(names.values())}")
