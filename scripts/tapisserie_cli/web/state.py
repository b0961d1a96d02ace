"""A game's present state for the page, made only from what the person at the screen may know."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

from tapisserie_cli.hosting.game import HostedGame, PolicyMove, RankedMove
from tapisserie_cli.hosting.numbering import is_move, moves_played
from tapisserie_cli.hosting.seats import titles
from tapisserie_cli.hosting.walks import path_to, walks
from tapisserie_cli.web.lobby import game_id
from tapisserie_env.core.actions import Actions
from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.render.text import status_line
from tapisserie_env.text import words
from tapisserie_env.text.advice import WALKS, outcome, tone, worth
from tapisserie_env.text.reasons import is_sure_miss
from tapisserie_env.text.victory import about_to_win, ending_text, standing_text

LOG_LINES = 120  # unless the request says where to begin
_OPEN_FIELDS = (
    "phase",
    "die",
    "target",
    "positions",
    "skips",
    "hand_sizes",
    "pile_size",
    "places",
    "laid",
    "open_episodes",
    "leader",
    "winner",
)


def state(hosted: HostedGame, language: str, log_from: int) -> dict[str, Any]:
    view = hosted.view() if hosted.people or hosted.to_act is None else hosted.watch(hosted.to_act)
    is_my_turn = hosted.viewer is not None and hosted.viewer == hosted.to_act
    options, names = hosted.options, hosted.names
    weighed = hosted.weigh() if hosted.policy_to_act and not hosted.people else ()
    return {
        "id": game_id(hosted.path),
        "task": hosted.task_label(language),
        "moves": hosted.moves,
        "take_backs": hosted.take_backs,
        "can_take_back": hosted.can_take_back,
        "last_choice": hosted.last_choice if hosted.can_take_back else None,
        "to_act": hosted.to_act,
        "policy_to_act": hosted.policy_to_act,
        "next_person": hosted.next_person,
        **table(view, names, language),
        "weighs": _odds(weighed, view, names, language),
        "targets": _targets(view) if hosted.viewer is not None and view.phase in WALKS else [],
        "question": words.question_text(view, names, language) if is_my_turn else "",
        "goal": "" if hosted.viewer is None else words.goal_text(view, language),
        "choices": [_choice(view, a, names, language) for a in view.legal] if is_my_turn else [],
        "log": list(_log(hosted, language, log_from)),
        "blows": [words.log_text(event, options, names, language) for event in hosted.blows()],
        "replaced": hosted.replacements(language),
        "verdict": hosted.over and status_line(view, titles(hosted.seats, language), language),
        "save": hosted.path.name if hosted.over else None,
    }


def table(view: SeatView, names: Sequence[str], language: str) -> dict[str, Any]:
    """What every panel shows of one position."""
    standing = ending_text if view.phase == "over" else standing_text
    squares = range(view.options.board.size)
    return {
        **{name: getattr(view, name) for name in _OPEN_FIELDS},
        "seat": view.seat,
        "hand": view.hand,
        "effects": [words.square_worth(view, square, language) for square in squares],
        "notebook": None if view.seat is None else _notebook(view),
        "standing": standing(view, names, language),
        "is_close": any(view.laid) and bool(about_to_win(view)),
    }


def described(view: SeatView, action: int, names: Sequence[str], language: str) -> dict[str, Any]:
    """A move of the seat to act, with the walk that it makes."""
    options = view.options
    square = Actions(options.board.size).decode(action).square
    if square is None:
        return {"square": None, "text": words.move_text(view, action, names, language)}
    return {
        "square": square,
        "text": words.square_name(square, options, language),
        "located": words.located_square(square, options, language),
        "path": path_to(view, square),
    }


def thought(
    move: PolicyMove, before: SeatView, names: Sequence[str], language: str
) -> dict[str, Any] | None:
    """What a watched policy weighed. None while a person plays."""
    top = _odds(move.top, before, names, language)
    return {"seat": move.seat, "action": move.action, "odds": top} if top else None


def _odds(
    moves: Sequence[RankedMove], view: SeatView, names: Sequence[str], language: str
) -> list[dict[str, Any]]:
    return [asdict(each) | described(view, each.action, names, language) for each in moves]


def _targets(view: SeatView) -> list[int]:
    """The squares worth walking towards, however far they are."""
    squares = range(view.options.board.size)
    return [square for square in squares if tone(outcome(view, square)) == "great"]


def _notebook(view: SeatView) -> dict[str, Any]:
    return {
        "may_hold": [sorted(cards) for cards in view.may_hold],
        "may_be_in_pile": sorted(view.may_be_in_pile),
        "at_least": view.at_least,
        "at_most": view.at_most,
    }


def _choice(view: SeatView, action: int, names: Sequence[str], language: str) -> dict[str, Any]:
    assert view.seat is not None
    options = view.options
    choice = Actions(options.board.size).decode(action)
    if choice.square is not None:
        result = worth(view, choice.square)
        path = path_to(view, choice.square) if view.phase == "move" else None
        details = {
            "square": choice.square,
            "tone": tone(result),
            "rank": result.value,
            "path": path,
        }
        return {"action": action, **details}
    seat = None if choice.opponent is None else (view.seat + choice.opponent + 1) % options.players
    return {
        "action": action,
        "seat": seat,
        "card": choice.card,
        "episode": choice.episode,
        "text": words.move_text(view, action, names, language),
        "is_sure_miss": is_sure_miss(view, action),
    }


def _log(hosted: HostedGame, language: str, first: int) -> Iterator[dict[str, Any]]:
    options, events = hosted.options, hosted.events()
    numbered = enumerate(zip(events, walks(options, events), moves_played(events), strict=True))
    for number, (event, walk, moves) in islice(numbered, min(first, len(events)), None):
        walked = {"pawn": walk.pawn, "path": walk.path(options)} if walk else {}
        yield {"number": number, "moves": moves} | _line(event, hosted, language) | walked


def _line(event: Event, hosted: HostedGame, language: str) -> dict[str, Any]:
    """A secret comes with what the others saw, so that the page can hide it at once."""
    is_secret = event.kind in ("draw", "crow") and event.card is not None
    told = {"text": event} | ({"public_text": event._replace(card=None)} if is_secret else {})
    return {
        "kind": event.kind,
        "seat": event.seat,
        "episode": event.episode,
        "is_move": is_move(event),
        "is_secret": is_secret,
        **{
            key: words.log_text(e, hosted.options, hosted.names, language)
            for key, e in told.items()
        },
    }
