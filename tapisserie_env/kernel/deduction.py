"""What follows, by counting, from what a seat remembers."""

from tapisserie_env.jit.decorators import compiled, inlined
from tapisserie_env.jit.intrinsics import count
from tapisserie_env.kernel.cards import (
    EPISODE_SIZE,
    ONE_EACH,
    larger,
    reaching,
    smaller,
    tally_of,
    total,
)
from tapisserie_env.kernel.queries import seats
from tapisserie_env.kernel.state import PILE, Game


@compiled
def deduce(game: Game, players: int) -> None:
    """Narrow every seat's memory until nothing more follows."""
    for observer in range(players):
        while _narrow(game, players, observer):
            pass


@compiled
def locate(game: Game, players: int, observer: int, holder: int, cards: int) -> None:
    """One observer learns who holds these cards."""
    game.may_hold[observer, PILE] &= ~cards
    for seat in seats(players):
        game.may_hold[observer, seat] &= ~cards
    game.may_hold[observer, holder] |= cards


@inlined
def _narrow(game: Game, players: int, observer: int) -> bool:
    """One round of deduction. True if it ruled out some holder of some card."""
    seen = game.may_hold[observer, PILE]
    in_doubt = 0  # cards with two possible holders or more
    for seat in seats(players):
        in_doubt |= seen & game.may_hold[observer, seat]
        seen |= game.may_hold[observer, seat]

    unclaimed = (game.open & ONE_EACH) * EPISODE_SIZE
    for seat in seats(players):
        certain = tally_of(game.may_hold[observer, seat] & ~in_doubt)
        game.at_least[observer, seat] = larger(game.at_least[observer, seat], certain)
        unclaimed -= game.at_least[observer, seat]

    for seat in range(players):
        if not game.may_hold[observer, seat] & in_doubt:
            game.at_most[observer, seat] = game.at_least[observer, seat]
        elif _settle_seat(game, players, observer, seat, in_doubt, unclaimed):
            return True
    return _settle_pile(game, players, observer, in_doubt)


@inlined
def _settle_seat(
    game: Game, players: int, observer: int, seat: int, in_doubt: int, unclaimed: int
) -> bool:
    """Where a count is used up the seat has no other card; where it needs them all, it has."""
    possible, at_least = game.may_hold[observer, seat], game.at_least[observer, seat]
    size, most = count(game.cards[seat]), tally_of(possible)
    # Beyond its known cards, it holds no more than its hand and each episode have left.
    room = smaller(unclaimed, min(size - total(at_least), EPISODE_SIZE) * ONE_EACH)
    at_most = smaller(smaller(game.at_most[observer, seat], most), at_least + room)
    game.at_most[observer, seat] = at_most

    doubts = possible & in_doubt
    lacks = doubts & reaching(tally_of(possible & ~in_doubt), at_most)
    holds = doubts if count(possible) == size else doubts & reaching(at_least, most)
    if not lacks | holds:
        return False
    game.may_hold[observer, seat] &= ~lacks
    locate(game, players, observer, seat, holds)
    return True


@inlined
def _settle_pile(game: Game, players: int, observer: int, in_doubt: int) -> bool:
    """The same reasoning on the size of the pile."""
    possible, size = game.may_hold[observer, PILE], count(game.cards[PILE])
    if not possible & in_doubt:
        return False
    if count(possible & ~in_doubt) == size:
        game.may_hold[observer, PILE] &= ~in_doubt
        return True
    if count(possible) == size:
        locate(game, players, observer, PILE, possible)
        return True
    return False
