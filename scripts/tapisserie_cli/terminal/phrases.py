"""The terminal's own sentences, and the language that the user's system asks for."""

import locale
import os

from tapisserie_env.deck import LANGUAGES
from tapisserie_env.text.phrasebook import Phrasebook

PHRASES = Phrasebook("tapisserie_cli.terminal", "phrases.toml")
say = PHRASES.say


def command(answer: str) -> str | None:
    """The command that an answer spells, in any language."""
    for name, spellings in PHRASES.sections["command"].items():
        if answer.casefold() in " ".join(spellings.values()).split():
            return name
    return None


def system_language() -> str:
    """French where the locale is French, and otherwise English."""
    variables = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")  # gettext's order
    setting = next(filter(None, map(os.environ.get, variables)), None)
    code = (setting or locale.setlocale(locale.LC_CTYPE))[:2].lower()
    return code if code in LANGUAGES else "en"
