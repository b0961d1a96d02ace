"""What each seat knows of the cards that it cannot see (rule 9).

The `note_` functions take what an event showed to everyone; `deduce` then draws the
consequences. None reads a hidden card, save for a seat's own: only the sizes of hands.
"""

from tapisserie_env.kernel.cards import (
    CARDS,
    EPISODE_SIZE,
    ONE_EACH,
    cards_of,
    episodes_among,
    larger,
    reaching,
    smaller,
    tally_of,
    total,
)
from tapisserie_env.kernel.jit import compiled
from tapisserie_env.kernel.machine import count, lowest
from tapisserie_env.kernel.state import HELD, PILE, Game

MAX_CLUE = 127


@compiled
def know_only_own_hand(game: Game, players: int) -> None:
    """Memory as it is after the deal."""
    for observer in range(players):
        unseen = game.open & ~game.cards[observer]
        game.may_hold[observer, PILE] = unseen
        for seat in range(players):
            game.may_hold[observer, seat] = game.cards[seat] if seat == observer else unseen
            game.at_least[observer, seat] = 0
            game.at_most[observer, seat] = tally_of(game.open)
    for seat in range(players):
        for card in range(CARDS):
            game.clues[seat, card] = count(game.cards[seat]) * (game.open >> card & 1)
    deduce(game, players)


@compiled
def note_lacks(game: Game, players: int, seat: int, cards: int) -> None:
    for observer in range(players):
        game.may_hold[observer, seat] &= ~cards
    _set_clues(game, seat, cards, 0)


@compiled
def note_holds(game: Game, players: int, seat: int, cards: int) -> None:
    for other in range(players):
        note_lacks(game, players, other, cards)
    for observer in range(players):
        game.may_hold[observer, seat] |= cards
        game.may_hold[observer, PILE] &= ~cards
    _set_clues(game, seat, cards, HELD)


@compiled
def note_holds_some(game: Game, players: int, seat: int, episode: int) -> None:
    one = cards_of(episode) & ONE_EACH
    for observer in range(players):
        game.at_least[observer, seat] = larger(game.at_least[observer, seat], one)


@compiled
def note_lacks_some(game: Game, players: int, seat: int, episode: int) -> None:
    all_but_one = ONE_EACH * EPISODE_SIZE - (cards_of(episode) & ONE_EACH)
    for observer in range(players):
        game.at_most[observer, seat] = smaller(game.at_most[observer, seat], all_but_one)


@compiled
def note_handover(game: Game, players: int, giver: int, taker: int, card: int) -> None:
    one = tally_of(1 << card)
    for observer in range(players):
        game.at_least[observer, giver] = larger(game.at_least[observer, giver], one) - one
        game.at_most[observer, giver] -= one
        game.at_least[observer, taker] += one
        game.at_most[observer, taker] += one
    note_holds(game, players, taker, 1 << card)


@compiled
def note_draw(game: Game, players: int, seat: int, card: int) -> None:
    """Others must allow for any card that may have been in the pile."""
    for observer in range(players):
        drawn = 1 << card if observer == seat else game.may_hold[observer, PILE]
        game.may_hold[observer, seat] |= drawn
        game.at_most[observer, seat] += episodes_among(drawn) & ONE_EACH
    _locate(game, players, seat, seat, 1 << card)
    for any_card in range(CARDS):
        still_counted = (game.open >> any_card & 1) & (0 <= game.clues[seat, any_card] < MAX_CLUE)
        game.clues[seat, any_card] += still_counted


@compiled
def note_theft(game: Game, players: int, victim: int, card: int) -> None:
    """Others must allow for any card that the victim may have held."""
    for observer in range(players):
        lost = 1 << card if observer == victim else game.may_hold[observer, victim]
        one_each = episodes_among(lost) & ONE_EACH
        game.may_hold[observer, PILE] |= lost
        game.at_least[observer, victim] = (
            larger(game.at_least[observer, victim], one_each) - one_each
        )
    _locate(game, players, victim, PILE, 1 << card)


@compiled
def note_laid(game: Game, players: int, episode: int) -> None:
    cards = cards_of(episode)
    for seat in range(players):
        note_lacks(game, players, seat, cards)
        game.may_hold[seat, PILE] &= ~cards
        for observer in range(players):
            game.at_least[observer, seat] &= ~cards


@compiled
def deduce(game: Game, players: int) -> None:
    """Narrow every seat's memory by counting, until nothing more follows."""
    for observer in range(players):
        while _narrow(game, players, observer):
            pass


@compiled
def _narrow(game: Game, players: int, observer: int) -> bool:
    """One round of deduction. True if it ruled out some holder of some card."""
    seen = game.may_hold[observer, PILE]
    in_doubt = 0  # cards with two possible holders or more
    for seat in range(players):
        in_doubt |= seen & game.may_hold[observer, seat]
        seen |= game.may_hold[observer, seat]

    unclaimed = tally_of(game.open)
    for seat in range(players):
        certain = tally_of(game.may_hold[observer, seat] & ~in_doubt)
        game.at_least[observer, seat] = larger(game.at_least[observer, seat], certain)
        unclaimed -= game.at_least[observer, seat]

    narrowed = _settle_by_size(game, players, observer, PILE, in_doubt)
    for seat in range(players):
        _cap_counts(game, observer, seat, unclaimed)
        if game.may_hold[observer, seat] & in_doubt and not narrowed:
            narrowed = _settle_by_episode(game, players, observer, seat, in_doubt)
            narrowed = narrowed or _settle_by_size(game, players, observer, seat, in_doubt)
    return narrowed


@compiled
def _cap_counts(game: Game, observer: int, seat: int, unclaimed: int) -> None:
    """Beyond its known cards, a seat holds no more than its hand and each episode have left."""
    at_least = game.at_least[observer, seat]
    room = min(count(game.cards[seat]) - total(at_least), EPISODE_SIZE)
    at_most = smaller(game.at_most[observer, seat], tally_of(game.may_hold[observer, seat]))
    game.at_most[observer, seat] = smaller(at_most, at_least + smaller(unclaimed, room * ONE_EACH))


@compiled
def _settle_by_episode(game: Game, players: int, observer: int, seat: int, in_doubt: int) -> bool:
    """Where a count is used up the seat has no other card; where it needs them all, it has."""
    possible = game.may_hold[observer, seat]
    doubts = possible & in_doubt
    lacks = doubts & reaching(tally_of(possible & ~in_doubt), game.at_most[observer, seat])
    holds = doubts & reaching(game.at_least[observer, seat], tally_of(possible))
    game.may_hold[observer, seat] &= ~lacks
    if holds:
        _locate(game, players, observer, seat, holds)
    return lacks | holds != 0


@compiled
def _settle_by_size(game: Game, players: int, observer: int, holder: int, in_doubt: int) -> bool:
    """The same reasoning on a whole hand, or on the pile."""
    possible = game.may_hold[observer, holder]
    size = count(game.cards[holder])
    if not possible & in_doubt:
        return False
    if count(possible & ~in_doubt) == size:
        game.may_hold[observer, holder] &= ~in_doubt
        return True
    if count(possible) == size:
        _locate(game, players, observer, holder, possible)
        return True
    return False


@compiled
def _locate(game: Game, players: int, observer: int, holder: int, cards: int) -> None:
    """One observer learns who holds these cards."""
    game.may_hold[observer, PILE] &= ~cards
    for seat in range(players):
        game.may_hold[observer, seat] &= ~cards
    game.may_hold[observer, holder] |= cards


@compiled
def _set_clues(game: Game, seat: int, cards: int, clue: int) -> None:
    while cards:
        game.clues[seat, lowest(cards)] = clue
        cards &= cards - 1
