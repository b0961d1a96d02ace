"""Hints and reviews in the terminal."""

from collections.abc import Sequence

import numpy as np
from rich.progress import Progress
from rich.text import Text

from tapisserie_cli.hosting.coach import Advice
from tapisserie_cli.hosting.explanations import explanations, worth_showing
from tapisserie_cli.hosting.phrases import percent, say
from tapisserie_cli.hosting.review import Mistake, Review
from tapisserie_cli.hosting.seats import seats_of, shown_names
from tapisserie_cli.hosting.walks import path_to
from tapisserie_cli.terminal.console import Console
from tapisserie_cli.terminal.menu import Item, Menu
from tapisserie_cli.terminal.screen import Screen
from tapisserie_env.core.view import SeatView
from tapisserie_env.records import Record
from tapisserie_env.text import words

HINT_LINES = 6
GRAPH_ROWS = 10
JUDGED_AT_ONCE = 20  # positions, between two steps of the progress bar


def hint_lines(screen: Screen, view: SeatView, menu: Menu, advice: Sequence[Advice]) -> list[Text]:
    """The best moves that fit under the board, each with its chance, its keys and its reason."""
    console, language = screen.console, screen.language
    lines = [Text(say("coach.title", language), "bold yellow")]
    rows = worth_showing(advice, view)
    for each, what in zip(rows, explanations(rows, view, screen.names, language), strict=True):
        keys = console.say("screen.type", keys=", ".join(map(str, menu.keys_to(each.action))))
        if each.action not in menu.marks:  # or else the board shows which square it is
            what = f"{words.move_text(view, each.action, screen.names, language)} · {what}"
        text = Text(f"{percent(each.chance, language):>5} [{keys}] {what}", "yellow")
        more = console.wrap(text, indent=6)
        if len(lines) > 1 and len(lines) + len(more) > HINT_LINES:
            break
        lines += more
    return lines


def show_review(console: Console, record: Record, seat: int | None = None) -> None:
    """Of that seat, or else of each person, or else of each policy."""
    seats = seats_of(record, console.language)
    people = [number for number, each in enumerate(seats) if each.policy is None]
    screen = Screen(console, shown_names(seats))
    for reviewed in [seat] if seat is not None else people or range(len(seats)):
        review = Review(record, reviewed)
        with Progress(transient=True, disable=not console.is_screen) as progress:
            task = progress.add_task(console.say("screen.reviewing"), total=review.positions)
            while review.judged < review.positions:
                review.advance(JUDGED_AT_ONCE)
                progress.update(task, completed=review.judged)
        _show_graph(screen, review)
        for mistake in review.mistakes:
            _show_mistake(screen, mistake)
            console.pause()


def _show_graph(screen: Screen, review: Review) -> None:
    language = screen.language
    findings = [mistake.heading(language) for mistake in review.mistakes]
    graph = _graph(review, screen.console.width - 6) if review.chances else []
    text: list[str | Text] = [*graph, "", *(findings or [say("coach.flawless", language)]), ""]
    notes = review.luck_line(screen.names, language), say("coach.assumes", language)
    title = say("coach.graph", language, name=screen.names[review.seat])
    screen.console.page(title, [*text, *filter(None, notes)])


def _graph(review: Review, columns: int) -> list[Text]:
    """Bars in halves of a row, and under them a mark for each mistake."""
    last = review.positions - 1
    moves, known = np.array(review.chances).T
    chances = np.interp(np.linspace(0, last, columns), moves, known)
    halves = np.rint(chances * 2 * GRAPH_ROWS).astype(int)
    lines = []
    for row in reversed(range(GRAPH_ROWS)):
        label = f"{100 * (row + 1) // GRAPH_ROWS}%" if (row + 1) % (GRAPH_ROWS // 2) == 0 else ""
        bars = "".join(" ▄█"[height] for height in np.clip(halves - 2 * row, 0, 2))
        lines.append(Text.assemble(f"{label:>4} │", (bars.rstrip(), "cyan")))
    marked = {round((mistake.move - 1) / last * (columns - 1)) for mistake in review.mistakes}
    axis = "".join("^" if column in marked else "─" for column in range(columns))
    return [*lines, Text(f"  0%  {axis}"), Text(f"      0{last:>{columns - 1}}")]


def _show_mistake(screen: Screen, mistake: Mistake) -> None:
    view, names, language = mistake.view, screen.names, screen.language
    items = []
    for advice, key, tone in (
        (mistake.better, "better", "great"),
        (mistake.played, "played", "bad"),
    ):
        action, chance = advice.action, percent(advice.chance, language)
        text = f"{say(f'coach.{key}', language)} · {chance} · "
        text += words.move_text(view, action, names, language)
        items.append(Item(text, action, action if action < view.options.board.size else None, tone))
    reasons = explanations((mistake.better, mistake.played), view, names, language)
    menu = Menu(
        f"{mistake.heading(language)}. {words.question_text(view, names, language)}", tuple(items)
    )
    better = items[0].square
    screen.show(
        view,
        [],
        menu=menu,
        panel=screen.choices(view, menu, page=0, can_go_back=False),
        notice=[Text(f"{number:>2}  {text}") for number, text in enumerate(reasons, start=1)],
        own_hand=False,
        path=() if better is None else path_to(view, better),
    )
