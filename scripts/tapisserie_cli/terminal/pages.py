"""Screens of text beside the game: rules, cards, notebook, log and anecdotes."""

from collections.abc import Sequence

from rich.text import Text

from tapisserie_cli.hosting.numbering import is_move, moves_played
from tapisserie_cli.hosting.seats import titles
from tapisserie_cli.terminal.screen import Screen
from tapisserie_env.board import Kind
from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.options import Options
from tapisserie_env.records import Seat
from tapisserie_env.render.text import hand_lines, label, seat_line
from tapisserie_env.text import words
from tapisserie_env.text.advice import cards_of
from tapisserie_env.text.victory import victory_text


def show_rules(screen: Screen, options: Options, seats: Sequence[Seat]) -> None:
    say = screen.console.say
    aim, walk, *steps, advice = words.how_to_play(screen.language)
    aim += " " + victory_text(options, screen.language)
    person = next((number for number, seat in enumerate(seats) if seat.policy is None), 0)
    marks = say("page.marks", pawn=screen.pawns[person], name=screen.names[person])
    players = ", ".join(titles(seats, screen.language))
    text = [aim, "", walk, *(f" {step}" for step in steps), advice, "", marks, ""]
    screen.console.page(say("page.rules"), [*text, say("page.players", players=players)])


def show_squares(screen: Screen, options: Options) -> None:
    language, episode = screen.language, options.episodes[0]
    place = options.deck.place(episode, language)
    lines = [
        Text.assemble(
            (f" {label(kind, episode, language)}  ", "bold"),
            words.say(f"square.{kind.name.lower()}", language, place=place),
            f" · {words.square_rule(kind, options, language)}",
        )
        for kind in Kind
    ]
    screen.console.page(screen.console.say("page.squares"), lines)


def show_cards(screen: Screen, view: SeatView) -> None:
    lines = [f" {line}" for line in hand_lines(view, screen.language)]
    seats = [
        f" @{screen.pawns[seat]} {seat_line(view, seat, name, screen.language)}"
        for seat, name in enumerate(screen.names)
    ]
    title = Text(screen.console.say("screen.hand"), "bold")
    screen.console.page(screen.console.say("page.cards"), [title, *lines, "", *seats])


def show_notebook(screen: Screen, view: SeatView) -> None:
    """The episodes that the seat is nearest to finishing come first."""
    deck, lines = view.options.deck, list[str | Text]()
    for episode in sorted(view.open_episodes, key=lambda e: -len(cards_of(view, e))):
        known = [
            screen.console.say("page.at_least", name=name, count=view.at_least[seat][episode])
            for seat, name in enumerate(screen.names)
            if seat != view.seat and view.at_least[seat][episode]
        ]
        title = f"{episode:02} {deck.place(episode, screen.language)}"
        title += f" {len(cards_of(view, episode))}/5"
        lines.append(Text.assemble((title, "bold"), *(f" · {fact}" for fact in known)))
        first = episode * EPISODE_SIZE
        lines += [
            f"   {deck.card(card, screen.language):<25} {_holders(screen, view, card)}"
            for card in range(first, first + EPISODE_SIZE)
            if card not in view.hand
        ]
    screen.console.page(screen.console.say("page.notebook"), lines)


def show_log(screen: Screen, options: Options, events: Sequence[Event]) -> None:
    """A paragraph for each roll, the newest first. Moves have the numbers that a review names."""
    rolls: list[list[str]] = []
    for event, move in zip(events, moves_played(events), strict=True):
        if event.kind == "roll" or not rolls:
            rolls.append([])
        text = words.log_text(event, options, screen.names, screen.language)
        rolls[-1].append(f"[{move}] {text}" if is_move(event) else text)
    paragraphs = [" " + " ".join(sentences) for sentences in reversed(rolls)]
    screen.console.page(screen.console.say("page.log"), paragraphs)


def show_anecdote(screen: Screen, options: Options, laying: Event) -> None:
    episode, language = laying.episode or 0, screen.language
    title = screen.console.say("page.zoom", place=options.deck.place(episode, language))
    news = Text(words.event_text(laying, options, screen.names, language), "bold")
    screen.console.page(title, [news, "", options.deck.anecdote(episode, language), ""])


def _holders(screen: Screen, view: SeatView, card: int) -> str:
    holders = [
        name for name, cards in zip(screen.names, view.may_hold, strict=True) if card in cards
    ]
    if card in view.may_be_in_pile:
        holders.append(screen.console.say("page.pile"))
    if len(holders) == 1:
        return screen.console.say("page.sure", holder=holders[0])
    somewhere = sum(size > 0 for size in (*view.hand_sizes, view.pile_size)) - bool(view.hand)
    if len(holders) == somewhere > 2:
        return screen.console.say("page.anywhere")
    return ", ".join(holders)
