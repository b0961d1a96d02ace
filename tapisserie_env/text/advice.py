"""What a beginner should aim for. It is read from a `SeatView`, so it tells no secret."""

from tapisserie_env.core.view import SeatView
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.kernel.state import Kind

WALKS = ("move", "lion")  # the phases in which a seat chooses where its own pawn goes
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
    """What choosing `square` now would do for the view's seat, which is no onlooker."""
    is_sending = view.phase == "send_where" and view.to_act == view.seat
    return Outcome.SENT if is_sending else Outcome(view.outcomes[square])


def is_futile_exchange(view: SeatView, square: int) -> bool:
    """Whether the square would make the seat ask, when the notebook rules every ask out."""
    return outcome(view, square) is Outcome.ASK and not may_get_a_card(view)


def may_get_a_card(view: SeatView) -> bool:
    """Whether the notebook leaves an ask that could succeed."""
    mine = (episode for episode in view.open_episodes if view.places[episode] == view.seat)
    return any(an_opponent_may_hold(view, episode) for episode in mine)


def worth(view: SeatView, square: int) -> Outcome:
    """The `outcome`, as a person should weigh it: a futile exchange is worth nothing."""
    return Outcome.NOTHING_TO_ASK if is_futile_exchange(view, square) else outcome(view, square)


def tone(result: Outcome) -> str:
    """`great`, `good`, `none` or `bad`."""
    if result <= Outcome.TAKE_PLACE:
        return "great"
    if result >= Outcome.LOSE_CARD:
        return "bad"
    return "good" if result < Outcome.NOTHING else "none"


def goal(view: SeatView) -> tuple[str, int | None]:
    """The seat's next step, and its episode: `lay`, `ask`, `place`, `draw`, `dog` or `hinder`."""
    fullest_first = sorted(view.open_episodes, key=lambda e: -len(cards_of(view, e)))
    at_squares = set(zip(view.options.board.episodes, view.outcomes, strict=True))
    for episode in fullest_first:
        if (episode, Outcome.LAY) in at_squares:
            return "lay", episode
        if view.places[episode] == view.seat and an_opponent_may_hold(view, episode):
            return "ask", episode
        if (episode, Outcome.TAKE_PLACE) in at_squares:
            return "place", episode
        if (episode, Outcome.NEEDS_PLACE) in at_squares:
            return "dog", episode
    if view.hand and view.seat not in view.places and not view.pile_size:
        return "dog", fullest_first[0]
    return ("draw" if view.pile_size else "hinder"), None


def goal_squares(view: SeatView) -> list[int]:
    """The squares on which the seat's `goal` is met."""
    if view.legal and view.phase not in WALKS:
        return []
    step, episode = goal(view)
    board, kind = view.options.board, _GOAL_KINDS[step]
    squares = [square for square in range(board.size) if board.kinds[square] is kind]
    return [square for square in squares if board.episodes[square] in (-1, episode)]


def an_opponent_may_hold(view: SeatView, episode: int) -> bool:
    others = (cards for seat, cards in enumerate(view.may_hold) if seat != view.seat)
    return any(card // EPISODE_SIZE == episode for cards in others for card in cards)
