"""What each square would do for a seat now (rule 4). It reads only what that seat knows.

`squares.land` carries the outcome out, and the front ends put it into words.
"""

from enum import IntEnum, auto

from tapisserie_env.jit.decorators import inlined
from tapisserie_env.kernel.cards import cards_of
from tapisserie_env.kernel.ground import episode_at, kind_at
from tapisserie_env.kernel.queries import places_on_table
from tapisserie_env.kernel.state import PILE, Game, Kind, Rules


class Outcome(IntEnum):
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


@inlined
def outcome_of(rules: Rules, game: Game, seat: int, square: int) -> Outcome:
    kind, hand, places = kind_at(rules, game, square), game.cards[seat], game.places[seat]
    others_cards = game.open & ~game.cards[PILE] & ~hand
    if kind == Kind.EXCHANGE.value:
        if not places:
            return Outcome.NEEDS_PLACE
        can_ask = places & ~hand and others_cards
        return Outcome.ASK if can_ask else Outcome.NOTHING_TO_ASK
    if kind == Kind.DRAW.value:
        if not game.cards[PILE]:
            return Outcome.EMPTY_PILE
        must_wait = rules.draw_needs_place and not places and hand & places_on_table(rules, game)
        return Outcome.NEEDS_PLACE if must_wait else Outcome.DRAW
    if kind == Kind.PLACE.value or kind == Kind.ZOOM.value:
        return _at_an_episode(rules, game, seat, square)
    if kind == Kind.CROW.value:
        if rules.crow_robs_self:
            return Outcome.LOSE_CARD if hand else Outcome.NO_VICTIM
        return Outcome.ROB if others_cards else Outcome.NO_VICTIM
    if kind == Kind.DOG.value:
        theirs = game.open & ~places_on_table(rules, game) & ~places
        return Outcome.FREE_PLACE if theirs else Outcome.NO_PLACE_HELD
    if kind == Kind.CRANE.value:
        return Outcome.PLAY_AGAIN
    if kind == Kind.LION.value:
        return Outcome.JUMP
    if kind == Kind.WOLF.value:
        return Outcome.MISS_TURN
    return Outcome.SEND if kind == Kind.TWO_DOGS.value else Outcome.NOTHING


@inlined
def _at_an_episode(rules: Rules, game: Game, seat: int, square: int) -> Outcome:
    cards = cards_of(episode_at(rules, game, square))
    if not cards & game.open:
        return Outcome.ALREADY_LAID if cards & rules.episodes else Outcome.NOT_IN_GAME
    if kind_at(rules, game, square) == Kind.ZOOM.value:
        if cards & ~game.cards[seat]:
            return Outcome.NEEDS_CARDS
        return Outcome.LAY if cards & game.taken[seat] else Outcome.NEEDS_PLACE
    if not cards & places_on_table(rules, game):
        return Outcome.PLACE_MINE if cards & game.places[seat] else Outcome.PLACE_HELD
    return Outcome.TAKE_PLACE if cards & game.cards[seat] else Outcome.NO_CARD
