"""The table on one screen: the board, beside it the players and choices, below it hand and log."""

import itertools
import string
import unicodedata
from collections.abc import Sequence

from rich.text import Text

from tapisserie_cli.hosting.walks import last_path
from tapisserie_cli.terminal.console import Console
from tapisserie_cli.terminal.menu import Menu
from tapisserie_env.board import Kind
from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.render.text import LABEL_WIDTH, Span, board_rows, is_closed, label, seats_on
from tapisserie_env.text import words
from tapisserie_env.text.advice import cards_of, goal_squares

SQUARE_WIDTH = LABEL_WIDTH + 1
PANEL_WIDTH = 42
PANEL_HEIGHT = 17
NAME_WIDTH = 11
FEWEST_LOG_LINES = 3
SEAT_COLOURS = ("red", "blue", "green", "magenta", "cyan", "yellow")
TONES = {"great": "bold green", "good": "", "none": "dim", "bad": "red"}
_MARKS = {
    "great": "black on green",
    "good": "black on yellow",
    "none": "reverse",
    "bad": "white on red",
}
_KINDS = {Kind.PLACE: "bold cyan", Kind.ZOOM: "bold magenta", Kind.WOLF: "red", Kind.LION: "yellow"}
_LINES, _WALKED_LINES = str.maketrans("-|", "─│"), str.maketrans("-|", "═║")


class Screen:
    """Lays out views of one game for one console."""

    def __init__(self, console: Console, names: Sequence[str]) -> None:
        self.console, self.language, self.names = console, console.language, names
        self.pawns = pawn_letters(names)

    def show(
        self,
        view: SeatView,
        events: Sequence[Event],
        *,
        news_from: int = 0,
        menu: Menu | None = None,
        panel: Sequence[Text] = (),
        notice: Sequence[Text] = (),
        own_hand: bool = True,
        path: Sequence[int] = (),
    ) -> None:
        """Draw all but the prompt's line. `panel` goes under the players, `notice` at the foot.

        The board shows `path`, or else the last move.
        """
        board = self._board(view, menu, path or last_path(view.options, events))
        lines = self._beside(view, board, [*self._players(view), *panel])
        foot = [line for text in notice for line in self.console.wrap(text, indent=2)]
        hand = self._hand(view, own_hand)
        hand_would_scroll = 0 <= self.console.height - 1 - len(lines) - len(foot) < len(hand)
        lines += [] if hand_would_scroll else hand
        room = self.console.height - 1 - len(lines) - len(foot)
        if room + len(foot) < FEWEST_LOG_LINES:  # a board taller than the window scrolls anyway
            room = FEWEST_LOG_LINES
        self.console.show([*lines, *self._log(view, events, news_from, room, notice), *foot])

    def panel_width(self, view: SeatView) -> int:
        beside = self.console.width - view.options.board.columns * SQUARE_WIDTH - 1
        return beside if beside >= PANEL_WIDTH else self.console.width

    def paragraphs(self, view: SeatView, *texts: str | Text) -> list[Text]:
        """Texts wrapped for the panel, after a blank line."""
        width = self.panel_width(view)
        return [Text(), *(line for text in texts for line in self.console.wrap(text, width, 2))]

    def choices(self, view: SeatView, menu: Menu, page: int, can_go_back: bool) -> list[Text]:
        """The panel for a menu. One that is too long is abridged, and then cut into pages."""
        question = self.console.wrap(Text(menu.question, "bold"), self.panel_width(view))
        back = [Text(f" {self.console.say('menu.back')}", "dim")] if can_go_back else []
        room = PANEL_HEIGHT - 1 - view.options.players - len(question) - len(back)
        rows = self._rows(view, menu, brief=False)
        if sum(map(len, rows)) > room:
            rows = self._rows(view, menu, brief=True)
        if sum(map(len, rows)) > room:
            pages = _pages(rows, room - 1)
            rows = [pages[page % len(pages)], [Text(f" {self.console.say('menu.more')}", "bold")]]
        gap = [Text()] if sum(map(len, rows)) < room else []
        return [*gap, *question, *itertools.chain(*rows), *back]

    def _rows(self, view: SeatView, menu: Menu, brief: bool) -> list[list[Text]]:
        """A row for each choice; neighbours that read the same share one."""
        texts = [((item.brief if brief else "") or item.text, item.tone) for item in menu.items]
        rows = []
        for (text, tone), run in itertools.groupby(enumerate(texts, 1), lambda pair: pair[1]):
            numbers = [str(number) for number, _ in run]
            keys = ",".join(numbers) if len(numbers) <= 3 else f"{numbers[0]}-{numbers[-1]}"
            row = Text.assemble((f"{keys:>2}", "bold"), "  ", (text, TONES[tone]))
            rows.append(self.console.wrap(row, self.panel_width(view), indent=4))
        return rows

    def _board(self, view: SeatView, menu: Menu | None, path: Sequence[int]) -> list[Text]:
        marks = menu.marks if menu else {}
        tones = {item.square: item.tone for item in menu.items} if menu else {}
        goals = goal_squares(view) if view.legal else []

        steps = [set(step) for step in itertools.pairwise(path)]

        def paint(span: Span) -> Text:
            if span.square is None and set(span.joins) in steps:
                return Text(span.text.translate(_WALKED_LINES), "bold")
            if span.square is None:
                return Text(span.text.translate(_LINES), "dim")
            if span.square in marks:
                return Text(span.text, _MARKS[tones[span.square]])
            if here := seats_on(view, span.square):
                return Text(span.text, f"bold reverse {SEAT_COLOURS[here[0]]}")
            if is_closed(view, span.square):
                return Text(span.text.replace(".", "·"), "dim")
            if goals == [span.square]:  # a score of exchange squares would be noise
                return Text(span.text, "bold underline green")
            return Text(span.text, _KINDS.get(view.options.board.kinds[span.square], ""))

        rows = board_rows(view, self.language, self.pawns, marks)
        return [Text().join(map(paint, row)) for row in rows]

    def _beside(self, view: SeatView, board: list[Text], side: list[Text]) -> list[Text]:
        width = view.options.board.columns * SQUARE_WIDTH
        if self.panel_width(view) < self.console.width:
            pairs = itertools.zip_longest(board, side)
            lines = [(left or Text(" " * width)) + " " + (right or "") for left, right in pairs]
        else:  # too wide for the panel, and perhaps for the window: then it comes in strips
            strip = self.console.width // SQUARE_WIDTH * SQUARE_WIDTH
            starts = range(0, width, strip)
            lines = [row[at : at + strip] for at in starts for row in [*board, Text()]] + side
        for line in lines:
            line.rstrip()
        return lines

    def _players(self, view: SeatView) -> list[Text]:
        pile = self.console.say("screen.pile", pile=view.pile_size)
        heading = f" {pile:<{NAME_WIDTH + 3}}{self.console.say('screen.columns')}"
        return [Text(heading, "dim"), *(self._player(view, s) for s in range(len(self.names)))]

    def _player(self, view: SeatView, seat: int) -> Text:
        is_active = seat == (view.winner if view.phase == "over" else view.to_act)
        name = Text(self.names[seat], "bold" if is_active else "")
        name.truncate(NAME_WIDTH, overflow="ellipsis", pad=True)
        line = Text.assemble(
            ">" if is_active else "z" if view.skips[seat] else " ",
            (f"@{self.pawns[seat]}", f"bold reverse {SEAT_COLOURS[seat]}"),
            " ",
            name,
            f"{view.hand_sizes[seat]:>6}{len(view.laid[seat]):>6} ",
        )
        held = [e for e in view.open_episodes if view.places[e] == seat]
        places = [label(Kind.PLACE, episode, self.language) for episode in held]
        room = (self.panel_width(view) - line.cell_len + 1) // SQUARE_WIDTH
        if len(places) > room:
            shown = max(room - 1, 0)
            places[shown:] = [f"+{len(places) - shown}"]
        return line + Text(" ".join(places), _KINDS[Kind.PLACE])

    def _hand(self, view: SeatView, is_own: bool) -> list[Text]:
        """Two lines at most: a big hand gets shorter names."""
        if view.seat is None:
            return [Text()]
        key = "screen.hand" if is_own else "screen.hand_of"
        title = self.console.say(key, name=self.names[view.seat][:NAME_WIDTH])
        for letters in (None, 8, 4, 0):
            lines = [Text.assemble((title, "bold"))]
            for entry in self._hand_entries(view, letters):
                if lines[-1].cell_len + entry.cell_len + 2 > self.console.width:
                    lines.append(Text())
                lines[-1] += Text("  ") + entry
            if len(lines) <= 2:
                break
        return lines

    def _hand_entries(self, view: SeatView, letters: int | None) -> list[Text]:
        entries = []
        for episode in view.open_episodes:
            if count := len(cards_of(view, episode)):
                place = view.options.deck.place(episode, self.language)[:letters]
                text = " ".join(filter(None, (f"{episode:02}", place, f"{count}/5")))
                style = _KINDS[Kind.PLACE] if view.places[episode] == view.seat else ""
                entries.append(Text(text, TONES["great"] if count == EPISODE_SIZE else style))
        return entries or [Text(words.say("table.no_cards", self.language))]

    def _log(
        self,
        view: SeatView,
        events: Sequence[Event],
        news_from: int,
        room: int,
        notice: Sequence[Text],
    ) -> list[Text]:
        """The latest events. Where the news overflows, what matters least is left out."""
        if room <= 0:
            return []
        start = max(0, min(news_from, len(events) - 4 * room), len(events) - 200)
        told = [number for number in range(start, len(events)) if _is_told(events, number)]
        told.sort(key=lambda n: (_weight(events[n], view.seat) if n >= news_from else -1, n))
        kept: dict[int, list[Text]] = {}
        for number in reversed(told):
            event = events[number]
            style = "dim" if number < news_from else "bold" if _weight(event, view.seat) > 1 else ""
            text = words.log_text(event, view.options, self.names, self.language)
            if any(text in line.plain for line in notice):
                continue
            lines = self.console.wrap(Text(text, style), indent=2)
            if len(lines) > room:
                break
            kept[number], room = lines, room - len(lines)
        return [line for number in sorted(kept) for line in kept[number]] + [Text()] * room


def pawn_letters(names: Sequence[str]) -> list[str]:
    """A different capital for each seat: its initial where that is free."""
    letters: list[str] = []
    for name in names:
        candidates = unicodedata.normalize("NFKD", name).upper() + string.ascii_uppercase
        letters.append(next(c for c in candidates if "A" <= c <= "Z" and c not in letters))
    return letters


def _is_told(events: Sequence[Event], number: int) -> bool:
    """A roll goes without saying, and so does a walk once its square has done something."""
    following = events[number + 1].kind if number + 1 < len(events) else None
    if events[number].kind in ("move", "jump"):
        return following in (None, "roll", "skip", "truncate")
    return events[number].kind != "roll" and not (events[number].kind == "pick" and following)


def _weight(event: Event, seat: int | None) -> int:
    if event.kind in ("lay", "win", "truncate"):
        return 3
    if event.kind in ("move", "jump", "crane", "skip"):
        return 0
    if seat is not None and seat in (event.seat, event.other):
        return 2
    return 0 if event.kind in ("draw", "wolf") else 1


def _pages(rows: list[list[Text]], room: int) -> list[list[Text]]:
    pages: list[list[Text]] = [[]]
    for row in rows:
        if pages[-1] and len(pages[-1]) + len(row) > room:
            pages.append([])
        pages[-1] += row
    return pages
