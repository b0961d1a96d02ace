"""Hints and reviews, for the page."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tapisserie_cli.hosting.coach import Advice
from tapisserie_cli.hosting.explanations import explanations, worth_showing
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.phrases import percent, say
from tapisserie_cli.hosting.review import Mistake, Review
from tapisserie_cli.web.state import described, table
from tapisserie_env.core.view import SeatView
from tapisserie_env.text import words

_REVIEW_PHRASES = ("title", "assumes", "graph", "played", "better", "flawless")


def hint(hosted: HostedGame, language: str) -> dict[str, Any]:
    """`odds` has the best moves in words, and `chances` has every move."""
    advice, view = hosted.hint(), hosted.view()
    return {
        "title": say("coach.title", language),
        "odds": _explained(worth_showing(advice, view), view, hosted.names, language),
        "chances": {each.action: percent(each.chance, language) for each in advice},
    }


def review(found: Review, names: Sequence[str], language: str) -> dict[str, Any]:
    """Its progress, and once that is whole, its findings."""
    progress = {"judged": found.judged, "positions": found.positions}
    if found.judged < found.positions:
        return progress
    mistakes = [_mistake(each, names, language) for each in found.mistakes]
    phrases = {
        key: say(f"coach.{key}", language, name=names[found.seat]) for key in _REVIEW_PHRASES
    }
    phrases["luck"] = found.luck_line(names, language)
    return progress | {"chances": found.chances, "mistakes": mistakes, "phrases": phrases}


def _mistake(mistake: Mistake, names: Sequence[str], language: str) -> dict[str, Any]:
    view = mistake.view
    better, played = _explained((mistake.better, mistake.played), view, names, language)
    return {
        "move": mistake.move,
        "heading": mistake.heading(language),
        "question": words.question_text(view, names, language),
        "table": table(view, names, language) | {"to_act": view.seat, "targets": []},
        "played": played,
        "better": better,
    }


def _explained(
    rows: Sequence[Advice], view: SeatView, names: Sequence[str], language: str
) -> list[dict[str, Any]]:
    return [
        {
            **asdict(move),
            **described(view, move.action, names, language),
            "percentage": percent(move.chance, language),
            "reason": reason,
        }
        for move, reason in zip(rows, explanations(rows, view, names, language), strict=True)
    ]
