"""What both front ends say, and refusals that can be said in each language."""

from collections.abc import Iterator
from contextlib import contextmanager

from tapisserie_env.text.phrasebook import Phrasebook
from tapisserie_env.utils.errors import InputError, NewerReleaseError

SHARED_PHRASES = Phrasebook("tapisserie_cli.hosting", "phrases.toml")
say = SHARED_PHRASES.say


class RefusalError(InputError):
    """A mistake that a player can make. `detail` is its cause in the library's own English."""

    def __init__(self, key: str, detail: str = "", **blanks: object) -> None:
        self.key, self.detail, self.blanks = key, detail, blanks
        super().__init__(self.said("en"))

    def said(self, language: str) -> str:
        return say(f"refusal.{self.key}", language, detail=self.detail, **self.blanks)


@contextmanager
def refused_as(key: str, **blanks: object) -> Iterator[None]:
    """Turn an error of the library into a refusal."""
    try:
        yield
    except RefusalError:
        raise
    except InputError as error:
        is_newer = isinstance(error, NewerReleaseError) and "name" in blanks
        raise RefusalError("newer_release" if is_newer else key, str(error), **blanks) from None


def percent(chance: float, language: str) -> str:
    """Only a certainty is 0% or 100%."""
    number = round(100 * chance)
    shown = "<1" if number == 0 < chance else ">99" if number == 100 and chance < 1 else number
    return say("label.percent", language, number=shown)
