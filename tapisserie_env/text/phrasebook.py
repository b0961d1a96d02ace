"""Sentences kept in a TOML file, each in every language."""

import tomllib
from functools import cached_property
from importlib.resources import files

from tapisserie_env.deck import LANGUAGES
from tapisserie_env.utils.errors import InputError

_SINGULAR = {"fr": (0, 1)}  # in any other language, only 1 is


class Phrasebook:
    """A packaged file of `[section]` tables whose entries have one text for each language."""

    def __init__(self, package: str, name: str) -> None:
        self._package, self._name = package, name

    @cached_property
    def sections(self) -> dict[str, dict[str, dict[str, str]]]:
        return tomllib.loads(files(self._package).joinpath(self._name).read_text("utf-8"))

    def say(self, key: str, language: str, /, **blanks: object) -> str:
        """The entry `section.name`, with its blanks filled. `count` chooses in "one|many"."""
        if language not in LANGUAGES:
            raise InputError(f"unknown language {language!r}: choose {' or '.join(LANGUAGES)}")
        section, name = key.split(".")
        forms = self.sections[section][name][language].split("|")
        singular = _SINGULAR.get(language, (1,))
        return forms[0 if blanks.get("count") in singular else -1].format(**blanks)
