"""A game's present state for the page, made only from what the person at the screen may know."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from tapisserie_cli.hosting.game import HostedGame, PolicyMove, RankedMove
from tapisserie_cli.web.lobby import game_id
from tapisserie_env.core.actions import Actions
from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.options import Options
from tapisserie_env.text import words
from tapisserie_env.text.advice import outcome, tone

LOG_LINES = 120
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


def state(hosted: HostedGame, language: str) -> dict[str, Any]:
    view = hosted.view() if hosted.people or hosted.to_act is None else hosted.watch(hosted.to_act)
    is_my_turn = hosted.viewer is not None and hosted.viewer == hosted.to_act
    squares = range(hosted.options.board.size)
    return {
        "id": game_id(hosted.path),
        "moves": hosted.moves,
        "to_act": hosted.to_act,
        "policy_to_act": hosted.policy_to_act,
        "next_person": hosted.next_person,
        **{name: getattr(view, name) for name in _OPEN_FIELDS},
        "seat": view.seat,
        "hand": view.hand,
        "notebook": None if view.seat is None else _notebook(view),
        "effects": [words.square_effect(view, square, language) for square in squares],
        "targets": _targets(view) if hosted.viewer is not None and not hosted.over else [],
        "question": words.question_text(view, hosted.names, language) if is_my_turn else "",
        "goal": "" if hosted.viewer is None else words.goal_text(view, language),
        "choices": [_choice(view, action) for action in view.legal] if is_my_turn else [],
        "log": list(_log(hosted, language)),
        "save": hosted.path.name if hosted.over else None,
    }


def ranked_moves(
    top: Sequence[RankedMove], seat: int, phase: str, hosted: HostedGame, language: str
) -> list[dict[str, Any]]:
    """A policy's favourite actions for `seat`, in words."""
    options, rows = hosted.options, []
    for each in top:
        square = Actions(options.board.size).decode(each.action).square
        text = (
            words.action_text(each.action, seat, phase, options, hosted.names, language)
            if square is None
            else words.square_name(square, options, language)  # the page numbers no square
        )
        rows.append(asdict(each) | {"square": square, "text": text})
    return rows


def thought(move: PolicyMove, hosted: HostedGame, language: str) -> dict[str, Any] | None:
    """What a watched policy weighed. None while a person plays."""
    if not move.top:
        return None
    top = ranked_moves(move.top, move.seat, move.phase, hosted, language)
    return {"seat": move.seat, "action": move.action, "odds": top}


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


def _choice(view: SeatView, action: int) -> dict[str, Any]:
    assert view.seat is not None
    options = view.options
    choice = Actions(options.board.size).decode(action)
    if choice.square is not None:
        result = outcome(view, choice.square)
        path = None
        if view.phase == "move":
            path = _walk(options, view.positions[view.seat], choice.square, view.die)
        details = {
            "square": choice.square,
            "tone": tone(result),
            "rank": result.value,
            "path": path,
        }
        return {"action": action, **details}
    seat = None if choice.opponent is None else (view.seat + choice.opponent + 1) % options.players
    return {"action": action, "seat": seat, "card": choice.card, "episode": choice.episode}


def _log(hosted: HostedGame, language: str) -> Iterator[dict[str, Any]]:
    """The latest events. Earlier ones are read too, to know where each walk began."""
    options, events = hosted.options, hosted.events()
    positions, die = [options.board.start] * options.players, None
    for number, event in enumerate(events):
        pawn = event.other if event.kind == "send" else event.seat
        line = _line(number, event, hosted, language) if number >= len(events) - LOG_LINES else None
        die = event.die if event.kind == "roll" else die
        if event.kind in ("move", "jump", "send") and pawn is not None and event.square is not None:
            start, positions[pawn] = positions[pawn], event.square
            if line:
                walked = event.kind == "move"
                path = _walk(options, start, event.square, die) if walked else (start, event.square)
                line |= {"pawn": pawn, "path": path}
        if line:
            yield line


def _line(number: int, event: Event, hosted: HostedGame, language: str) -> dict[str, Any]:
    return {
        "number": number,
        "kind": event.kind,
        "seat": event.seat,
        "episode": event.episode,
        "is_secret": event.kind in ("draw", "crow") and event.card is not None,
        "text": words.event_text(event, hosted.options, hosted.names, language),
    }


def _walk(options: Options, start: int, end: int, die: int | None) -> tuple[int, ...]:
    assert die is not None
    return options.board.path(start, end, die, options.exact_roll)
