"""What a square would do for a seat, and what that seat should aim for.

All of it is read from a `SeatView`, so it can tell no more than the seat knows.
"""

from __future__ import annotations

from enum import StrEnum, auto
from typing import TYPE_CHECKING

from tapisserie_env.board import Kind
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.utils.errors import InputError

if TYPE_CHECKING:
    from tapisserie_env.core.view import SeatView

__all__ = ["Outcome", "cards_of", "goal", "goal_squares", "outcome"]


class Outcome(StrEnum):
    """The result of stopping on a square: the helpful ones first, the harmful ones last."""

    LAY = auto()
    TAKE_PLACE = auto()
    JUMP = auto()
    ASK = auto()
    DRAW = auto()
    PLAY_AGAIN = auto()
    FREE_PLACE = auto()
    ROB = auto()
    SEND = auto()
    NOTHING = auto()
    SENT = auto()
    NEEDS_PLACE = auto()
    NEEDS_CARDS = auto()
    NO_CARD = auto()
    PLACE_MINE = auto()
    PLACE_HELD = auto()
    NOTHING_TO_ASK = auto()
    EMPTY_PILE = auto()
    NO_VICTIM = auto()
    NO_PLACE_HELD = auto()
    ALREADY_LAID = auto()
    NOT_IN_GAME = auto()
    LOSE_CARD = auto()
    MISS_TURN = auto()

    @property
    def rank(self) -> int:
        """Its place in a list of choices, from 0."""
        return list(Outcome).index(self)

    @property
    def tone(self) -> str:
        """`great`, `good`, `none` or `bad`."""
        if self in (Outcome.LAY, Outcome.TAKE_PLACE):
            return "great"
        if self in (Outcome.LOSE_CARD, Outcome.MISS_TURN):
            return "bad"
        return "good" if self.rank < Outcome.NOTHING.rank else "none"


_ALWAYS = {
    Kind.START: Outcome.NOTHING,
    Kind.CRANE: Outcome.PLAY_AGAIN,
    Kind.LION: Outcome.JUMP,
    Kind.WOLF: Outcome.MISS_TURN,
    Kind.TWO_DOGS: Outcome.SEND,
}
_GOAL_KINDS = {
    "lay": Kind.ZOOM,
    "ask": Kind.EXCHANGE,
    "place": Kind.PLACE,
    "dog": Kind.DOG,
    "draw": Kind.DRAW,
    "hinder": Kind.CROW,
}


def cards_of(view: SeatView, episode: int) -> list[int]:
    """The cards of one episode in the seat's own hand."""
    return [card for card in view.hand if card // EPISODE_SIZE == episode]


def outcome(view: SeatView, square: int) -> Outcome:
    """What choosing `square` now would do for the view's seat."""
    if view.seat is None:
        raise InputError("an onlooker has no pawn, so no square does anything for them")
    if view.phase == "send_where" and view.to_act == view.seat:
        return Outcome.SENT
    board = view.options.board
    match board.kinds[square]:
        case Kind.PLACE:
            return _place(view, board.episodes[square])
        case Kind.ZOOM:
            return _zoom(view, view.seat, board.episodes[square])
        case Kind.EXCHANGE:
            return _exchange(view)
        case Kind.DRAW:
            return _draw(view)
        case Kind.CROW:
            return _crow(view)
        case Kind.DOG:
            held = any(view.places[e] not in (None, view.seat) for e in view.open_episodes)
            return Outcome.FREE_PLACE if held else Outcome.NO_PLACE_HELD
        case kind:
            return _ALWAYS[kind]


def goal(view: SeatView) -> tuple[str, int | None]:
    """A beginner's next step, and its episode: `lay`, `ask`, `place`, `draw`, `dog` or `hinder`."""
    if view.seat is None:
        raise InputError("an onlooker has no goal")
    fullest_first = sorted(view.open_episodes, key=lambda e: -len(cards_of(view, e)))
    for episode in fullest_first:
        at_zoom = _zoom(view, view.seat, episode)
        if at_zoom is Outcome.LAY:
            return "lay", episode
        if view.places[episode] == view.seat and _an_opponent_may_hold(view, episode):
            return "ask", episode
        if _place(view, episode) is Outcome.TAKE_PLACE:
            return "place", episode
        if at_zoom is Outcome.NEEDS_PLACE:
            return "dog", episode
    if view.hand and not _held(view) and not view.pile_size:
        return "dog", fullest_first[0]
    return ("draw" if view.pile_size else "hinder"), None


def goal_squares(view: SeatView) -> list[int]:
    """The squares on which the seat's `goal` is met."""
    if view.phase == "send_where" and view.legal:
        return []
    step, episode = goal(view)
    board, kind = view.options.board, _GOAL_KINDS[step]
    squares = [square for square in range(board.size) if board.kinds[square] is kind]
    return [square for square in squares if board.episodes[square] in (-1, episode)]


def _an_opponent_may_hold(view: SeatView, episode: int) -> bool:
    others = (cards for seat, cards in enumerate(view.may_hold) if seat != view.seat)
    return any(card // EPISODE_SIZE == episode for cards in others for card in cards)


def _held(view: SeatView) -> list[int]:
    return [episode for episode in view.open_episodes if view.places[episode] == view.seat]


def _opponents_have_cards(view: SeatView) -> bool:
    return sum(view.hand_sizes) > len(view.hand)


def _closed(view: SeatView, episode: int) -> Outcome:
    return Outcome.ALREADY_LAID if episode in view.options.episodes else Outcome.NOT_IN_GAME


def _place(view: SeatView, episode: int) -> Outcome:
    if episode not in view.open_episodes:
        return _closed(view, episode)
    holder = view.places[episode]
    if holder is not None:
        return Outcome.PLACE_MINE if holder == view.seat else Outcome.PLACE_HELD
    return Outcome.TAKE_PLACE if cards_of(view, episode) else Outcome.NO_CARD


def _zoom(view: SeatView, seat: int, episode: int) -> Outcome:
    if episode not in view.open_episodes:
        return _closed(view, episode)
    if len(cards_of(view, episode)) < EPISODE_SIZE:
        return Outcome.NEEDS_CARDS
    return Outcome.LAY if episode in view.taken[seat] else Outcome.NEEDS_PLACE


def _exchange(view: SeatView) -> Outcome:
    if not _held(view):
        return Outcome.NEEDS_PLACE
    lacks_a_card = any(len(cards_of(view, e)) < EPISODE_SIZE for e in _held(view))
    return Outcome.ASK if lacks_a_card and _opponents_have_cards(view) else Outcome.NOTHING_TO_ASK


def _draw(view: SeatView) -> Outcome:
    if not view.pile_size:
        return Outcome.EMPTY_PILE
    could_take = any(_place(view, e) is Outcome.TAKE_PLACE for e in view.open_episodes)
    must_wait = view.options.draw_needs_place and could_take and not _held(view)
    return Outcome.NEEDS_PLACE if must_wait else Outcome.DRAW


def _crow(view: SeatView) -> Outcome:
    if view.options.crow_victim == "self":
        return Outcome.LOSE_CARD if view.hand else Outcome.NO_VICTIM
    return Outcome.ROB if _opponents_have_cards(view) else Outcome.NO_VICTIM
