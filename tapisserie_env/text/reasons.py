"""What speaks for a move, in the game's words. It is read from a view, so it tells no secret."""

from collections.abc import Collection, Iterator, Sequence

from tapisserie_env.board import DIE_FACES, Kind
from tapisserie_env.core.actions import Actions
from tapisserie_env.core.view import SeatView
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.options import Options
from tapisserie_env.text import words
from tapisserie_env.text.advice import WALKS, cards_of, goal_squares, outcome, tone
from tapisserie_env.text.victory import about_to_win
from tapisserie_env.text.words import say


def reason_text(view: SeatView, action: int, names: Sequence[str], language: str) -> str:
    """For a legal action of the view's own seat."""
    choice = Actions(view.options.board.size).decode(action)
    if choice.square is not None:
        if view.phase == "send_where":
            return _for_sending(view, choice.square, language)
        return _for_walking(view, choice.square, language)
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


def _for_walking(view: SeatView, square: int, language: str) -> str:
    result = outcome(view, square)
    if result is Outcome.JUMP and Outcome.LAY in view.outcomes:
        zoom = words.square_name(view.outcomes.index(Outcome.LAY), view.options, language)
        key = "reason.lion_wins" if wins(view, square) else "reason.lion_lays"
        return say(key, language, square=zoom)
    if wins(view, square):
        return say("reason.wins", language)
    effect = words.square_effect(view, square, language).rstrip("! ")
    if tone(result) == "none":
        effect = say("outcome.nothing", language)
    for squares in _aims(view) if result is not Outcome.JUMP else ():
        # It is no gain to come near a prize that could be had now.
        is_at_hand = any(s in view.legal and tone(outcome(view, s)) == "great" for s in squares)
        if is_at_hand or square in squares:
            continue
        if count := _rolls(view.options, square, squares):
            aim = words.square_name(squares[0], view.options, language)
            return say("reason.and_next", language, effect=effect, count=count, square=aim)
    return effect


def _aims(view: SeatView) -> Iterator[list[int]]:
    """Sets of squares that are worth reaching next, the most useful first."""
    board = view.options.board
    squares = sorted(range(board.size), key=lambda s: -len(cards_of(view, board.episodes[s])))
    yield from ([square] for square in squares if outcome(view, square) is Outcome.LAY)
    yield [square for square in squares if board.kinds[square] is Kind.LION]
    yield goal_squares(view)
    yield from ([square] for square in squares if outcome(view, square) is Outcome.TAKE_PLACE)


def _for_sending(view: SeatView, square: int, language: str) -> str:
    assert view.target is not None
    board, begun = view.options.board, set(view.taken[view.target]) & set(view.open_episodes)
    useful = [
        each
        for each, kind in enumerate(board.kinds)
        if kind in (Kind.LION, Kind.DOG) or (kind is Kind.ZOOM and board.episodes[each] in begun)
    ]
    count = _rolls(view.options, square, useful)
    return say("reason.sent_near" if count else "reason.sent_far", language, count=count)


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
