"""The Gymnasium space of prompts."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from tapisserie_env.deck import Deck
from tapisserie_env.text.words import WORDS
from tapisserie_policies.text.prompts import MAX_PROMPT, PHRASES


class GameText(spaces.Text):
    """Text in the characters of ASCII, of the game's sentences in any language, and of a deck."""

    def __init__(self, deck: Deck) -> None:
        sections = [*PHRASES.sections.values(), *WORDS.sections.values()]
        sentences = [
            text for each in sections for entry in each.values() for text in entry.values()
        ]
        characters = set(string.printable).union(deck.text, *sentences)
        super().__init__(MAX_PROMPT, min_length=0, charset="".join(sorted(characters)))


@read_from_shared_memory.register(GameText)
class _SharedTexts(Sequence[str]):
    """What the workers of an `AsyncVectorEnv` last wrote.

    It reads their memory only once, and expects a live view, of which it hands out deep copies.
    Gymnasium's own reader of `Text` gives strings, which would never change.
    """

    def __init__(self, space: GameText, shared_memory: Any, n: int = 1) -> None:
        self._space = space
        self._rows = np.frombuffer(shared_memory.get_obj(), np.int32).reshape(n, -1)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        row = self._rows[index]
        return spaces.unflatten(self._space, row[row < len(self._space.character_set)])

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)
