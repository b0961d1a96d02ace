"""What speaks for a move, in the game's words. It is read from a view, so it tells no secret.

A reason says what a move does, and what the die could bring next. It never names a square to head
for, since the coach chooses its next move only when that move comes.
"""

from collections.abc import Collection, Sequence

from tapisserie_env.board import DIE_FACES, Kind
from tapisserie_env.core.actions import Actions
from tapisserie_env.core.view import SeatView
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.options import Options
from tapisserie_env.text import words
from tapisserie_env.text.advice import (
    WALKS,
    an_opponent_may_hold,
    cards_of,
    is_futile_exchange,
    outcome,
    tone,
    worth,
)
from tapisserie_env.text.victory import about_to_win
from tapisserie_env.text.words import say


def reason_text(
    view: SeatView, action: int, names: Sequence[str], language: str, above: int | None = None
) -> str:
    """For a legal action of the view's own seat, listed under the action `above`."""
    effect, prospects = _effect(view, action, names, language), _prospects(view, action)
    lacking = None if above is None else _shortfall(view, action, above)
    aim = lacking or _first_aim(view, prospects)
    if aim is None:
        return effect
    rolls = say("reason.rolls", language, count=prospects[aim], aim=say(f"aim.{aim}", language))
    if lacking and above is not None:
        rolls = say("reason.against", language, rolls=rolls, other=_prospects(view, above)[aim])
    if view.phase == "send_where":
        return say("reason.sent", language, rolls=rolls)
    return say("reason.and_next", language, effect=effect, rolls=rolls)


def are_alike(view: SeatView, action: int, above: int) -> bool:
    """Whether its reason cannot say why `action` is listed under `above`."""
    return _do_the_same(view, action, above) and _shortfall(view, action, above) is None


def wins(view: SeatView, action: int) -> bool:
    """Whether a legal action wins the game: at once, or by way of the lion."""
    if view.phase not in WALKS or view.seat not in about_to_win(view):
        return False
    result = outcome(view, action)
    return result is Outcome.LAY or (result is Outcome.JUMP and Outcome.LAY in view.outcomes)


def is_sure_miss(view: SeatView, action: int) -> bool:
    """Whether a legal action is an ask that the notebook rules out."""
    choice = Actions(view.options.board.size).decode(action)
    if choice.card is None or choice.opponent is None:
        return False
    return choice.card not in view.may_hold[_seat_of(view, choice.opponent)]


def _seat_of(view: SeatView, opponent: int) -> int:
    return (view.to_act + opponent + 1) % view.options.players


def _effect(view: SeatView, action: int, names: Sequence[str], language: str) -> str:
    """What the action does at once."""
    choice = Actions(view.options.board.size).decode(action)
    if choice.square is not None:
        return _effect_of_square(view, choice.square, language)
    if choice.episode is not None:
        if count := len(cards_of(view, choice.episode)):
            return say("reason.free_for_me", language, count=count)
        return say("reason.stop_asking", language, name=names[view.places[choice.episode] or 0])
    assert choice.opponent is not None
    other = _seat_of(view, choice.opponent)
    if all(is_sure_miss(view, each) for each in view.legal):
        return say("reason.all_miss", language, name=names[other])
    if choice.card is not None:
        return say(f"reason.{_knowledge(view, other, choice.card)}", language, name=names[other])
    threat = _threat(view, other)
    return say(f"reason.{threat}", language, name=names[other], count=view.hand_sizes[other])


def _effect_of_square(view: SeatView, square: int, language: str) -> str:
    result = outcome(view, square)
    if wins(view, square):
        return say("reason.lion_wins" if result is Outcome.JUMP else "reason.wins", language)
    if result is Outcome.SENT:
        return say("reason.sent_far", language)
    if result is Outcome.TAKE_PLACE:
        count = len(cards_of(view, view.options.board.episodes[square]))
        return say("reason.take_place", language, count=count)
    if tone(result) == "none":
        return say("outcome.nothing", language)
    if is_futile_exchange(view, square):
        return say("reason.futile", language)
    return words.square_effect(view, square, language).rstrip("! ")


def _first_aim(view: SeatView, prospects: dict[str, int]) -> str | None:
    """Nearly every square lies near an exchange or a draw, so that is no news of a chased pawn."""
    common = ("exchange", "draw") if view.phase == "send_where" else ()
    return next((aim for aim, count in prospects.items() if count and aim not in common), None)


def _do_the_same(view: SeatView, action: int, other: int) -> bool:
    nobody = [""] * view.options.players
    return _effect(view, action, nobody, "en") == _effect(view, other, nobody, "en")


def _shortfall(view: SeatView, action: int, above: int) -> str | None:
    """Between two squares that do the same, the first aim for which `above` lies better."""
    if not _do_the_same(view, action, above):
        return None
    own, other = _prospects(view, action), _prospects(view, above)
    sign = -1 if view.phase == "send_where" else 1
    return next((aim for aim in own if sign * other[aim] > sign * own[aim]), None)


def _prospects(view: SeatView, action: int) -> dict[str, int]:
    """How many rolls lead from the action's square to each aim, the most useful first."""
    if view.phase == "send_where":
        aims = _aims_of_the_chased(view)
    elif view.phase in WALKS and outcome(view, action) is not Outcome.JUMP:
        aims = {} if wins(view, action) else _own_aims(view, action)
    else:
        aims = {}
    return {aim: _rolls(view.options, action, squares) for aim, squares in aims.items()}


def _own_aims(view: SeatView, square: int) -> dict[str, list[int]]:
    """The squares that will be worth a visit once the seat has stopped on `square`."""
    board = view.options.board
    results = [worth(view, each) for each in range(board.size)]
    if results[square] is Outcome.TAKE_PLACE:
        episode = board.episodes[square]
        is_whole = len(cards_of(view, episode)) == EPISODE_SIZE
        for each, kind in enumerate(board.kinds):
            if kind is Kind.ZOOM and board.episodes[each] == episode and is_whole:
                results[each] = Outcome.LAY
            elif kind is Kind.EXCHANGE and an_opponent_may_hold(view, episode):
                results[each] = Outcome.ASK
    aims = {
        "lay": Outcome.LAY,
        "lion": Outcome.JUMP,
        "place": Outcome.TAKE_PLACE,
        "exchange": Outcome.ASK,
        "draw": Outcome.DRAW,
    }
    return {
        aim: [each for each, result in enumerate(results) if result is wanted]
        for aim, wanted in aims.items()
    }


def _aims_of_the_chased(view: SeatView) -> dict[str, list[int]]:
    """The squares that could serve the opponent whom the two dogs send, on public facts."""
    assert view.target is not None
    board, begun = view.options.board, set(view.taken[view.target]) & set(view.open_episodes)

    def squares(kind: Kind, is_of_use: bool = True) -> list[int]:
        return [each for each in range(board.size) if board.kinds[each] is kind and is_of_use]

    return {
        "their_zoom": [each for each in squares(Kind.ZOOM) if board.episodes[each] in begun],
        "lion": squares(Kind.LION),
        "dog": squares(Kind.DOG),
        "exchange": squares(Kind.EXCHANGE, view.target in view.places),
        "draw": squares(Kind.DRAW, view.pile_size > 0),
    }


def _rolls(options: Options, start: int, squares: Collection[int]) -> int:
    """How many faces of the die lead from `start` to one of the squares."""
    walks = (
        options.board.walk_ends(start, die + 1, options.exact_roll) for die in range(DIE_FACES)
    )
    return sum(any(end in squares for end in ends) for ends in walks)


def _knowledge(view: SeatView, other: int, card: int) -> str:
    if card not in view.may_hold[other]:
        return "has_not"
    episode = card // EPISODE_SIZE
    holders = sum(card in cards for cards in (*view.may_hold, view.may_be_in_pile))
    if holders == 1:
        return "has_it"
    return "has_some" if view.at_least[other][episode] else "may_have"


def _threat(view: SeatView, other: int) -> str:
    if other in about_to_win(view) and view.laid[other]:
        return "about_to_win"
    if other == view.leader:
        return "leads"
    return "collects" if other in view.places else "has_cards"
