"""A person's legal actions, arranged as short numbered lists with the useful ones first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tapisserie_cli.terminal.phrases import say
from tapisserie_env.board import Kind
from tapisserie_env.core.actions import Actions
from tapisserie_env.core.view import SeatView
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.render.text import square_label
from tapisserie_env.text import words
from tapisserie_env.text.advice import goal_squares, is_futile_exchange, tone, worth
from tapisserie_env.utils.errors import InputError

MOST_CARDS_LISTED = 8  # past this, the episode is asked first


@dataclass(frozen=True)
class Item:
    """One numbered choice: an action, or a further list. `brief` serves where room is short."""

    text: str
    leads_to: "int | Menu"
    square: int | None = None
    tone: str = "good"
    brief: str = ""


@dataclass(frozen=True)
class Menu:
    question: str
    items: tuple[Item, ...]

    @property
    def marks(self) -> dict[int, int]:
        """The number to type, by square."""
        numbered = enumerate(self.items, start=1)
        return {item.square: number for number, item in numbered if item.square is not None}

    def keys_to(self, action: int) -> list[int]:
        """The numbers to type, one after another, to play `action`. Empty if it is not here."""
        for number, item in enumerate(self.items, start=1):
            if item.leads_to == action:
                return [number]
            if isinstance(item.leads_to, Menu) and (rest := item.leads_to.keys_to(action)):
                return [number, *rest]
        return []


def make_menu(view: SeatView, names: Sequence[str], language: str) -> Menu:
    """The menu of the seat to act. It leads to every legal action."""
    return _Builder(view, names, language).menu()


class _Builder:
    def __init__(self, view: SeatView, names: Sequence[str], language: str) -> None:
        if view.seat is None or not view.legal:
            raise InputError("only the seat to act has a menu")
        self.view, self.seat, self.names, self.language = view, view.seat, names, language
        self.board, self.deck = view.options.board, view.options.deck
        self.actions = Actions(self.board.size)
        self.opponents = [
            (view.seat + step) % view.options.players for step in range(1, view.options.players)
        ]
        self.question = words.question_text(view, names, language)

    def menu(self) -> Menu:
        if self.view.phase == "ask":
            return self._ask()
        items = {
            "move": self._walks,
            "lion": self._jumps,
            "send_where": self._destinations,
            "crow": self._victims,
            "send_who": self._victims,
            "dog": self._places,
        }[self.view.phase]()
        return Menu(self.question, tuple(items))

    def _walks(self) -> list[Item]:
        return [self._square(square) for square in self._best_first()]

    def _jumps(self) -> list[Item]:
        groups: dict[str, list[int]] = defaultdict(list)
        for square in self._best_first():
            item = self._square(square)
            groups[self._say("menu.other") if item.tone == "none" else item.text].append(square)
        return [self._group(text, squares) for text, squares in groups.items()]

    def _destinations(self) -> list[Item]:
        distances = self.board.distances(self.view.positions[self.view.target or 0])
        farthest = max(self.view.legal, key=distances.__getitem__)
        groups: dict[str, list[int]] = defaultdict(list)
        for square in sorted(self.view.legal, key=self.board.kinds.__getitem__):
            kind = self.board.kinds[square]
            is_numbered = kind in (Kind.PLACE, Kind.ZOOM)
            text = self._say(f"menu.{kind.name.lower()}") if is_numbered else self._name(square)
            groups[text].append(square)
        far = Item(self._say("menu.far"), farthest, farthest)
        return [far, *(self._group(text, squares) for text, squares in groups.items())]

    def _best_first(self) -> list[int]:
        goals = goal_squares(self.view)
        distances = [self.board.distances(square) for square in goals]

        def order(square: int) -> tuple[bool, int, str, int]:
            result = worth(self.view, square)
            stands_out = square in goals or result.value <= Outcome.JUMP.value
            steps = min((row[square] for row in distances), default=0)
            return not stands_out, result.value, self._name(square), steps

        return sorted(self.view.legal, key=order)

    def _square(self, square: int) -> Item:
        result, name = worth(self.view, square), self._name(square)
        if result is Outcome.SENT:
            return Item(name, square, square, brief=square_label(self.board, square, self.language))
        text = f"{name} · {words.square_worth(self.view, square, self.language)}"
        is_idle = tone(result) == "none" and not is_futile_exchange(self.view, square)
        nothing = words.say("outcome.nothing", self.language) if is_idle else ""
        if result in (Outcome.NOT_IN_GAME, Outcome.ALREADY_LAID):
            text = nothing  # the board shows these squares as dots, with no name
        return Item(text, square, square, tone(result), nothing)

    def _group(self, text: str, squares: list[int]) -> Item:
        items = tuple(self._square(square) for square in squares)
        if len(items) == 1:
            return items[0]
        return Item(text, Menu(self._say("menu.which"), items), tone=items[0].tone)

    def _victims(self) -> list[Item]:
        legal = [j for j in range(len(self.opponents)) if self.actions.pick(j) in self.view.legal]
        legal.sort(key=lambda j: -len(self.view.laid[self.opponents[j]]))
        return [Item(self._opponent(j), self.actions.pick(j)) for j in legal]

    def _places(self) -> list[Item]:
        items = []
        for episode, holder in enumerate(self.view.places):
            if holder is not None and self.actions.dog(episode) in self.view.legal:
                place, name = self._episode(episode), self.names[holder]
                text = self._say("menu.held_by", place=place, name=name)
                items.append(Item(text, self.actions.dog(episode)))
        return items

    def _ask(self) -> Menu:
        asks: dict[int, list[int]] = defaultdict(list)
        choices = [self.actions.decode(action) for action in self.view.legal]
        pairs = [
            (c.card, c.opponent) for c in choices if c.card is not None and c.opponent is not None
        ]
        # Asks that the notebook rules out come last.
        pairs.sort(key=lambda p: (p[0] not in self.view.may_hold[self.opponents[p[1]]], p))
        for card, opponent in pairs:
            asks[card].append(opponent)
        if len(asks) <= MOST_CARDS_LISTED:
            return Menu(self.question, tuple(self._card(*ask) for ask in asks.items()))
        by_episode: dict[int, list[Item]] = defaultdict(list)
        for card, opponents in asks.items():
            by_episode[card // EPISODE_SIZE].append(self._card(card, opponents))
        items = tuple(
            Item(self._episode(episode), Menu(self.question, tuple(cards)))
            for episode, cards in by_episode.items()
        )
        return Menu(self._say("menu.episode", seat=self.names[self.seat]), items)

    def _card(self, card: int, opponents: list[int]) -> Item:
        name = self.deck.card(card, self.language)
        text = f"{name} ({self.deck.place(card // EPISODE_SIZE, self.language)})"
        whom = tuple(Item(self._opponent(j), self.actions.ask(j, card)) for j in opponents)
        if len(whom) == 1:
            return Item(text, whom[0].leads_to, brief=name)
        return Item(text, Menu(self._say("menu.whom", card=name), whom), brief=name)

    def _opponent(self, opponent: int) -> str:
        seat = self.opponents[opponent]
        cards, laid = self.view.hand_sizes[seat], len(self.view.laid[seat])
        return self._say("menu.opponent", name=self.names[seat], cards=cards, laid=laid)

    def _episode(self, episode: int) -> str:
        return f"{episode:02} {self.deck.place(episode, self.language)}"

    def _name(self, square: int) -> str:
        return words.square_name(square, self.view.options, self.language)

    def _say(self, key: str, **blanks: object) -> str:
        return say(key, self.language, **blanks)
