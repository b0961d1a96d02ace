"""A seat's view and history as a prompt. What seldom changes comes first, for a model's cache."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from tapisserie_env.board import Kind
from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.options import OPTIONS, Options
from tapisserie_env.render.text import board_rows, hand_lines, label, status_line
from tapisserie_env.text import words
from tapisserie_env.text.advice import WALKS
from tapisserie_env.text.phrasebook import Phrasebook
from tapisserie_env.text.victory import victory_text

PHRASES = Phrasebook("tapisserie_policies", "text/phrases.toml")
MAX_EVENTS = 40  # in each of the two lists
MAX_BOARD = 8_000  # characters; a sparser drawing is left out, and the moves still say what they do
MAX_PROMPT = 64_000  # characters, which the limits on boards and decks keep it under
_OF_CARDS = ("hit", "miss", "draw", "crow")


def prompt_of(view: SeatView, history: Sequence[Event], language: str, notebook: bool) -> str:
    """Without the notebook, the earlier events that touched a card take its place."""
    since: Sequence[Event] = getattr(history, "since_choice", history)
    earlier = [each for each in history[: len(history) - len(since)] if each.kind in _OF_CARDS]
    writer = _Writer(view, language)
    parts = [
        writer.rules(),
        writer.board(),
        writer.table(),
        writer.notebook() if notebook and view.may_hold else writer.events("earlier", earlier),
        writer.events("since", since),
        writer.question(),
    ]
    return "\n\n".join(filter(None, map("\n".join, parts)))


class _Writer:
    def __init__(self, view: SeatView, language: str) -> None:
        self.view, self.options, self.language = view, view.options, language
        self.names = words.default_names(view.options.players, language)
        self.place = partial(view.options.deck.place, language=language)

    def say(self, key: str, **blanks: object) -> str:
        return PHRASES.say(f"prompt.{key}", self.language, **blanks)

    def rules(self) -> Iterator[str]:
        options, language = self.options, self.language
        yield self.say("game", players=options.players)
        yield from words.how_to_play(language)
        yield victory_text(options, language)
        if options.exact_roll:
            yield self.say("exact")
        yield from (words.say(f"option.{name}", language) + "." for name in _switched(options))
        yield self.say("squares")
        first = options.episodes[0]
        for kind in Kind:
            name = words.say(f"square.{kind.name.lower()}", language, place=self.place(first))
            rule = words.square_rule(kind, options, language)
            yield f"{label(kind, first, language)} = {name} - {rule}"
        numbered = (f"{episode:02} {self.place(episode)}" for episode in options.episodes)
        yield self.say("episodes", episodes=", ".join(numbered))

    def board(self) -> list[str]:
        rows = board_rows(replace(self.view, positions=()), self.language, pawns=())
        lines = ["".join(span.text for span in row).rstrip() for row in rows]
        return [self.say("board"), *lines] if len("\n".join(lines)) <= MAX_BOARD else []

    def table(self) -> Iterator[str]:
        view, language = self.view, self.language
        assert view.seat is not None
        yield self.say("you", name=self.names[view.seat])
        yield words.say("table.status", language, turn=view.turn, pile=view.pile_size)
        yield from map(self._seat_line, range(self.options.players))
        yield self.say("hand")
        yield from hand_lines(view, language)

    def notebook(self) -> list[str]:
        view, lines = self.view, []
        rivals = [seat for seat, size in enumerate(view.hand_sizes) if size and seat != view.seat]
        holders = {self.names[seat]: view.may_hold[seat] for seat in rivals}
        holders |= {self.say("pile"): view.may_be_in_pile} if view.pile_size else {}
        for episode in view.open_episodes:
            place = self.place(episode)
            for card in range(EPISODE_SIZE * episode, EPISODE_SIZE * (episode + 1)):
                possible = [name for name, cards in holders.items() if card in cards]
                if 0 < len(possible) < len(holders):
                    name, among = self.options.deck.card(card, self.language), self.say("or")
                    lines.append(
                        self.say("holders", card=name, place=place, holders=among.join(possible))
                    )
            lines += [
                self.say("at_least", name=self.names[seat], count=count, place=place)
                for seat in rivals
                if (count := view.at_least[seat][episode])
            ]
        return [self.say("notebook"), *lines] if lines else []

    def events(self, heading: str, events: Sequence[Event]) -> list[str]:
        tell = partial(words.log_text, options=self.options, names=self.names)
        lines = [tell(event, language=self.language) for event in events[-MAX_EVENTS:]]
        cut = [self.say("left_out")] * (len(events) > MAX_EVENTS)
        return [self.say(heading), *cut, *lines] if lines else []

    def question(self) -> Iterator[str]:
        view, language = self.view, self.language
        yield status_line(view, self.names, language)
        for number, action in enumerate(view.legal, start=1):
            move = words.move_text(view, action, self.names, language)
            if view.phase in WALKS:
                effect = words.square_effect(view, action, language)
                move = self.say("move", move=move, effect=effect)
            yield f"{number}. {move}"
        if view.legal:
            yield self.say("answer", last=len(view.legal))

    def _seat_line(self, seat: int) -> str:
        view, language = self.view, self.language
        square = words.located_square(view.positions[seat], self.options, language)
        line = self.say("seat", name=self.names[seat], square=square, cards=view.hand_sizes[seat])
        held = [episode for episode in view.open_episodes if view.places[episode] == seat]
        lost = [
            each for each in view.taken[seat] if each in view.open_episodes and each not in held
        ]
        for book, key, episodes in (
            (words.WORDS, "table.places", held),
            (PHRASES, "prompt.taken", lost),
            (words.WORDS, "table.laid", view.laid[seat]),
        ):
            if episodes:
                line += book.say(key, language, places=", ".join(map(self.place, episodes)))
        return line + (words.say("table.skips", language) if view.skips[seat] else "")


def _switched(options: Options) -> list[str]:
    """The rules that are not at their default."""
    names = words.WORDS.sections["option"]
    return [name for name in names if getattr(options, name) != OPTIONS[name].default]
