"""Action ids: squares, then asks, then picks of an opponent, then the dog's episodes."""

from dataclasses import dataclass
from typing import NamedTuple

from tapisserie_env.kernel.cards import CARDS, EPISODES
from tapisserie_env.kernel.state import OPPONENTS
from tapisserie_env.utils.arguments import whole_number


class Choice(NamedTuple):
    """What an action names. Opponent j sits j + 1 places after the actor."""

    square: int | None = None
    opponent: int | None = None
    card: int | None = None
    episode: int | None = None


@dataclass(frozen=True)
class Actions:
    """The action ids of a board with so many squares."""

    squares: int

    @property
    def size(self) -> int:
        """The number of actions."""
        return self.dog(0) + EPISODES

    def ask(self, opponent: int, card: int) -> int:
        """The action that asks an opponent, 0 to 4, for a card, 0 to 54."""
        return self.squares + CARDS * opponent + card

    def pick(self, opponent: int) -> int:
        """The action that picks an opponent, for the crow or the two dogs."""
        return self.squares + CARDS * OPPONENTS + opponent

    def dog(self, episode: int) -> int:
        """The action that returns an episode's place card to the table."""
        return self.pick(0) + OPPONENTS + episode

    def decode(self, action: int) -> Choice:
        """What an action names."""
        action = whole_number(action, "an action", 0, self.size - 1)
        if action < self.squares:
            return Choice(square=action)
        if action < self.pick(0):
            opponent, card = divmod(action - self.squares, CARDS)
            return Choice(opponent=opponent, card=card)
        if action < self.dog(0):
            return Choice(opponent=action - self.pick(0))
        return Choice(episode=action - self.dog(0))
