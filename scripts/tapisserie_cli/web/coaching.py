"""Hints and reviews, for the page."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tapisserie_cli.hosting.coach import Advice
from tapisserie_cli.hosting.explanations import explanation, worth_showing
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.phrases import percent, say
from tapisserie_cli.hosting.review import Review
from tapisserie_cli.web.state import described, table
from tapisserie_env.core.view import SeatView
from tapisserie_env.text import words

_REVIEW_PHRASES = ("title", "assumes", "graph", "played", "better", "flawless")


def hint(hosted: HostedGame, language: str) -> dict[str, Any]:
    """`odds` has the best moves in words, and `chances` has every move."""
    advice, view = hosted.hint(), hosted.view()
    shown = worth_showing(advice, view)
    return {
        "title": say("coach.title", language),
        "odds": [_explained(each, advice, view, hosted.names, language) for each in shown],
        "chances": {each.action: percent(each.chance, language) for each in advice},
    }


def review(found: Review, names: Sequence[str], language: str) -> dict[str, Any]:
    """Its progress, and once that is whole, its findings."""
    progress = {"judged": found.judged, "positions": found.positions}
    if found.judged < found.positions:
        return progress
    mistakes = [
        {
            "move": each.move,
            "heading": each.heading(language),
            "question": words.question_text(each.view, names, language),
            "table": table(each.view, names, language) | {"to_act": found.seat, "targets": []},
            "played": _explained(each.played, each.advice, each.view, names, language),
            "better": _explained(each.better, each.advice, each.view, names, language),
        }
        for each in found.mistakes
    ]
    phrases = {
        key: say(f"coach.{key}", language, name=names[found.seat]) for key in _REVIEW_PHRASES
    }
    return progress | {"chances": found.chances, "mistakes": mistakes, "phrases": phrases}


def _explained(
    move: Advice, advice: Sequence[Advice], view: SeatView, names: Sequence[str], language: str
) -> dict[str, Any]:
    return {
        **asdict(move),
        **described(view, move.action, names, language),
        "percentage": percent(move.chance, language),
        "reason": explanation(move, advice, view, names, language),
    }
