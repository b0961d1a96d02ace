"""What speaks for a move, in the game's words. It is read from a view, so it tells no secret."""

from collections.abc import Collection, Iterator, Sequence

from tapisserie_env.board import DIE_FACES, Kind
from tapisserie_env.core.actions import Actions
from tapisserie_env.core.view import SeatView
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.options import Options
from tapisserie_env.text import words
from tapisserie_env.text.advice import cards_of, goal_squares, outcome, tone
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
    other = (view.to_act + choice.opponent + 1) % view.options.players
    if choice.card is not None:
        return say(f"reason.{_knowledge(view, other, choice.card)}", language, name=names[other])
    threat = _threat(view, other)
    return say(f"reason.{threat}", language, name=names[other], count=view.hand_sizes[other])


def _for_walking(view: SeatView, square: int, language: str) -> str:
    result = outcome(view, square)
    if result is Outcome.LAY and view.seat in about_to_win(view):
        return say("reason.wins", language)
    effect = words.square_effect(view, square, language).rstrip("! ")
    if tone(result) == "none":
        effect = say("outcome.nothing", language)
    for squares in _aims(view) if result is not Outcome.JUMP else ():
        if square not in squares and (count := _rolls(view.options, square, squares)):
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
