"""What one seat sees, as plain text. The terminal colours the same board."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tapisserie_env.board import Board, Kind
from tapisserie_env.text import words
from tapisserie_env.text.advice import cards_of

if TYPE_CHECKING:
    from tapisserie_env.core.view import SeatView

LABEL_WIDTH = 3
CLOSED = " . "


class Span(NamedTuple):
    """A piece of the board: a square, or with `square` None the passages between squares."""

    text: str
    square: int | None = None
    joins: tuple[int, ...] = ()  # the two squares of a passage


def render_text(view: SeatView, language: str = "en") -> str:
    """The board, the seats and, unless the view is an onlooker's, its hand."""
    seats = range(view.options.players)
    names = [f"player_{seat}" for seat in seats]
    rows = board_rows(view, language, pawns=[str(seat) for seat in seats])
    lines = ["".join(span.text for span in row).rstrip() for row in rows]
    lines += ["", words.say("table.status", language, turn=view.turn, pile=view.pile_size)]
    lines += [f"@{seat} {seat_line(view, seat, names[seat], language)}" for seat in seats]
    if view.seat is not None:
        lines.append(words.say("table.hand", language, name=names[view.seat]))
        lines += [f"  {line}" for line in hand_lines(view, language)]
    lines.append(status_line(view, names, language))
    if view.phase == "move" and view.legal:
        squares = ", ".join(
            f"{s} {square_label(view.options.board, s, language)}" for s in view.legal
        )
        lines.append(words.say("table.reachable", language, squares=squares))
    return "\n".join(lines)


def label(kind: Kind, episode: int, language: str) -> str:
    """Three characters, such as `WLF` or `P06`."""
    stem = words.say(f"label.{kind.name.lower()}", language)
    return f"{stem}{episode:02}" if kind in (Kind.PLACE, Kind.ZOOM) else stem


def square_label(board: Board, square: int, language: str) -> str:
    return label(board.kinds[square], board.episodes[square], language)


def board_rows(
    view: SeatView, language: str, pawns: Sequence[str], marks: Mapping[int, int] | None = None
) -> list[list[Span]]:
    """The labyrinth, line by line. `pawns` has a character a seat; `marks` numbers squares."""
    board, marks = view.options.board, marks or {}
    squares = {cell: square for square, cell in enumerate(board.cells)}

    def passage(text: str, cell: tuple[int, int], other: tuple[int, int]) -> Span:
        if cell in squares and squares.get(other) in board.neighbours[squares[cell]]:
            return Span(text, joins=(squares[cell], squares[other]))
        return Span(" " * len(text))

    rows = []
    for row in range(board.rows):
        across, down = [], []
        for column in range(board.columns):
            square = squares.get((row, column))
            if square is None:
                across.append(Span(" " * LABEL_WIDTH))
            else:
                across.append(Span(_face(view, square, language, pawns, marks.get(square)), square))
            across.append(passage("-", (row, column), (row, column + 1)))
            down.append(passage(" |  ", (row, column), (row + 1, column)))
        rows += [across, down]
    return rows[:-1]


def seats_on(view: SeatView, square: int) -> list[int]:
    """Whose pawns stand on a square, the view's own first."""
    here = [seat for seat, position in enumerate(view.positions) if position == square]
    return sorted(here, key=lambda seat: seat != view.seat)


def is_closed(view: SeatView, square: int) -> bool:
    """Whether a square belongs to an episode that is laid, or out of this game."""
    episode = view.options.board.episodes[square]
    return episode >= 0 and episode not in view.open_episodes


def seat_line(view: SeatView, seat: int, name: str, language: str) -> str:
    """All that lies open in front of one seat."""
    square, cards = view.positions[seat], view.hand_sizes[seat]
    where = words.square_name(square, view.options, language)
    line = words.say("table.seat", language, name=name, number=square, square=where, cards=cards)
    held = [episode for episode in view.open_episodes if view.places[episode] == seat]
    for key, episodes in (("table.places", held), ("table.laid", view.laid[seat])):
        if episodes:
            places = ", ".join(view.options.deck.place(e, language) for e in episodes)
            line += words.say(key, language, places=places)
    return line + (words.say("table.skips", language) if view.skips[seat] else "")


def hand_lines(view: SeatView, language: str) -> list[str]:
    """The view's own cards, a line for each episode."""
    deck = view.options.deck
    return [
        words.say(
            "table.episode",
            language,
            number=f"{episode:02}",
            place=deck.place(episode, language),
            count=len(cards),
            cards=", ".join(deck.card(card, language) for card in cards),
        )
        for episode in view.open_episodes
        if (cards := cards_of(view, episode))
    ] or [words.say("table.no_cards", language)]


def status_line(view: SeatView, names: Sequence[str], language: str) -> str:
    """Who has won, or else the question for the seat to act."""
    if view.phase != "over":
        return words.question_text(view, names, language)
    if view.winner is None:
        return words.say("event.truncate", language)
    return words.say("event.win", language, seat=names[view.winner])


def _face(
    view: SeatView, square: int, language: str, pawns: Sequence[str], mark: int | None
) -> str:
    here = "".join(pawns[seat] for seat in seats_on(view, square))
    if mark is not None:
        return f">{mark}{here[:1] or '<'}"[:LABEL_WIDTH] if mark < 100 else str(mark)
    if here:
        return f"@{here}".ljust(LABEL_WIDTH) if len(here) < LABEL_WIDTH else f"@{here[0]}+"
    if is_closed(view, square):
        return CLOSED
    return square_label(view.options.board, square, language)
