"""What each seat knows of the cards that it cannot see (rule 9).

The `note_` functions take what an event showed to everyone; `deduction.deduce` then draws the
consequences. None reads a hidden card, save for a seat's own: only the sizes of hands.
"""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.intrinsics import count, lowest
from tapisserie_env.kernel.cards import (
    CARDS,
    EPISODE_SIZE,
    ONE_EACH,
    cards_of,
    episodes_among,
    larger,
    smaller,
    tally_of,
)
from tapisserie_env.kernel.deduction import deduce, locate
from tapisserie_env.kernel.queries import seats
from tapisserie_env.kernel.state import HELD, PILE, Game

MAX_CLUE = 127


@compiled
def know_only_own_hand(game: Game, players: int) -> None:
    """Memory as it is after the deal."""
    for observer in seats(players):
        unseen = game.open & ~game.cards[observer]
        game.may_hold[observer, PILE] = unseen
        for seat in seats(players):
            game.may_hold[observer, seat] = game.cards[seat] if seat == observer else unseen
            game.at_least[observer, seat] = 0
            game.at_most[observer, seat] = tally_of(game.open)
    for seat in seats(players):
        for card in range(CARDS):
            game.clues[seat, card] = count(game.cards[seat]) * (game.open >> card & 1)
    deduce(game, players)


@compiled
def note_lacks(game: Game, players: int, seat: int, cards: int) -> None:
    for observer in seats(players):
        game.may_hold[observer, seat] &= ~cards
    _set_clues(game, seat, cards, 0)


@compiled
def note_holds(game: Game, players: int, seat: int, cards: int) -> None:
    for other in seats(players):
        note_lacks(game, players, other, cards)
    for observer in seats(players):
        game.may_hold[observer, seat] |= cards
        game.may_hold[observer, PILE] &= ~cards
    _set_clues(game, seat, cards, HELD)


@compiled
def note_holds_some(game: Game, players: int, seat: int, episode: int) -> None:
    one = cards_of(episode) & ONE_EACH
    for observer in seats(players):
        game.at_least[observer, seat] = larger(game.at_least[observer, seat], one)


@compiled
def note_lacks_some(game: Game, players: int, seat: int, episode: int) -> None:
    all_but_one = ONE_EACH * EPISODE_SIZE - (cards_of(episode) & ONE_EACH)
    for observer in seats(players):
        game.at_most[observer, seat] = smaller(game.at_most[observer, seat], all_but_one)


@compiled
def note_handover(game: Game, players: int, giver: int, taker: int, card: int) -> None:
    one = tally_of(1 << card)
    for observer in seats(players):
        game.at_least[observer, giver] = larger(game.at_least[observer, giver], one) - one
        game.at_most[observer, giver] -= one
        game.at_least[observer, taker] += one
        game.at_most[observer, taker] += one
    note_holds(game, players, taker, 1 << card)


@compiled
def note_draw(game: Game, players: int, seat: int, card: int) -> None:
    """Others must allow for any card that may have been in the pile."""
    for observer in seats(players):
        drawn = 1 << card if observer == seat else game.may_hold[observer, PILE]
        game.may_hold[observer, seat] |= drawn
        game.at_most[observer, seat] += episodes_among(drawn) & ONE_EACH
    locate(game, players, seat, seat, 1 << card)
    for any_card in range(CARDS):
        still_counted = (game.open >> any_card & 1) & (0 <= game.clues[seat, any_card] < MAX_CLUE)
        game.clues[seat, any_card] += still_counted


@compiled
def note_theft(game: Game, players: int, victim: int, card: int) -> None:
    """Others must allow for any card that the victim may have held."""
    for observer in seats(players):
        lost = 1 << card if observer == victim else game.may_hold[observer, victim]
        one_each = episodes_among(lost) & ONE_EACH
        game.may_hold[observer, PILE] |= lost
        game.at_least[observer, victim] = (
            larger(game.at_least[observer, victim], one_each) - one_each
        )
    locate(game, players, victim, PILE, 1 << card)


@compiled
def note_laid(game: Game, players: int, episode: int) -> None:
    cards = cards_of(episode)
    for seat in seats(players):
        note_lacks(game, players, seat, cards)
        game.may_hold[seat, PILE] &= ~cards
        for observer in seats(players):
            game.at_least[observer, seat] &= ~cards


@compiled
def _set_clues(game: Game, seat: int, cards: int, clue: int) -> None:
    while cards:
        game.clues[seat, lowest(cards)] = clue
        cards &= cards - 1
