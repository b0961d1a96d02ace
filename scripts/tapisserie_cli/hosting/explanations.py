"""Sets the coach's advice beside what a person would expect, and says why they differ."""

from collections.abc import Sequence
from itertools import pairwise

from tapisserie_cli.hosting.coach import Advice
from tapisserie_cli.hosting.phrases import percent, say
from tapisserie_env.core.view import SeatView
from tapisserie_env.text import words
from tapisserie_env.text.advice import WALKS, outcome, tone
from tapisserie_env.text.reasons import are_alike, is_sure_miss, reason_text, wins

TOP_MOVES = 3
ABOUT_EQUAL = 0.02  # the estimates are no finer


def in_teaching_order(advice: Sequence[Advice], view: SeatView) -> tuple[Advice, ...]:
    """A win comes first, then the obvious move if it is as good. A sure miss comes last."""
    obvious = _obvious(advice, view)

    def order(each: Advice) -> tuple[bool, ...]:
        is_as_good = each is obvious and each.chance >= advice[0].chance
        return not wins(view, each.action), not is_as_good, is_sure_miss(view, each.action)

    return tuple(sorted(advice, key=order))


def worth_showing(advice: Sequence[Advice], view: SeatView) -> list[Advice]:
    """The best few, among which is the obvious move."""
    hopeful = [each for each in advice if not is_sure_miss(view, each.action)] or advice
    shown, obvious = list(hopeful[:TOP_MOVES]), _obvious(advice, view)
    return shown if obvious is None or obvious in shown else [*shown[:-1], obvious]


def explanations(
    rows: Sequence[Advice], view: SeatView, names: Sequence[str], language: str
) -> list[str]:
    """A reason for each row. It says what sets the row under the one above, or that nothing does.

    The first is compared with the obvious move instead, if that is among the rows.
    """
    texts = [_beside_the_obvious(rows, view, names, language)]
    for above, row in pairwise(rows):
        reason = reason_text(view, row.action, names, language, above.action)
        if are_alike(view, row.action, above.action):
            is_close = abs(above.chance - row.chance) < ABOUT_EQUAL
            key = "coach.as_above" if is_close else "coach.unexplained"
            reason = say(key, language, reason=reason)
        texts.append(reason)
    return texts


def _beside_the_obvious(
    rows: Sequence[Advice], view: SeatView, names: Sequence[str], language: str
) -> str:
    chosen, obvious = rows[0], _obvious(rows, view)
    reason = reason_text(view, chosen.action, names, language)
    if obvious is None or wins(view, chosen.action):
        return reason
    if outcome(view, chosen.action) is outcome(view, obvious.action):
        return reason
    gain = chosen.chance - obvious.chance  # above 0, or the obvious move would come first
    return say(
        "coach.gains" if gain >= ABOUT_EQUAL else "coach.about_equal",
        language,
        reason=reason,
        square=words.square_name(obvious.action, view.options, language),
        chance=percent(obvious.chance, language),
    )


def _obvious(advice: Sequence[Advice], view: SeatView) -> Advice | None:
    """To lay an episode, or else to take a place card."""
    walks = advice if view.phase in WALKS else ()
    great = (each for each in walks if tone(outcome(view, each.action)) == "great")
    return min(great, key=lambda each: outcome(view, each.action), default=None)
