"""Hints and reviews, for the page."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tapisserie_cli.hosting.coach import Advice
from tapisserie_cli.hosting.game import TOP_MOVES, HostedGame
from tapisserie_cli.hosting.phrases import SHARED_PHRASES, percent, say
from tapisserie_cli.hosting.review import Review
from tapisserie_cli.web.state import described, table
from tapisserie_env.core.view import SeatView
from tapisserie_env.text import words
from tapisserie_env.text.reasons import reason_text


def hint(hosted: HostedGame, language: str) -> dict[str, Any]:
    """`odds` has the best moves in words, and `chances` has every move."""
    advice, view = hosted.hint(), hosted.view()
    return {
        "title": say("coach.title", language),
        "odds": [_explained(each, view, hosted.names, language) for each in advice[:TOP_MOVES]],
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
            "table": table(each.view, language) | {"to_act": found.seat, "targets": []},
            "played": _explained(each.played, each.view, names, language),
            "better": _explained(each.better, each.view, names, language),
        }
        for each in found.mistakes
    ]
    keys = SHARED_PHRASES.sections["coach"].keys() - {"mistake"}
    phrases = {key: say(f"coach.{key}", language, name=names[found.seat]) for key in keys}
    return progress | {"chances": found.chances, "mistakes": mistakes, "phrases": phrases}


def _explained(
    advice: Advice, view: SeatView, names: Sequence[str], language: str
) -> dict[str, Any]:
    return {
        **asdict(advice),
        **described(view, advice.action, names, language),
        "percentage": percent(advice.chance, language),
        "reason": reason_text(view, advice.action, names, language),
    }
