"""What the other seats probably remember of seat 0, which its own observation does not say."""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.intrinsics import count, lowest
from tapisserie_env.kernel.cards import CARDS, EPISODES, cards_of
from tapisserie_env.kernel.chance import random_below
from tapisserie_env.kernel.deduction import deduce
from tapisserie_env.kernel.memory import know_only_own_hand, note_holds, note_holds_some
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import HELD, Game

# In self-play, seat 0 was last shown to lack a card about so many draws before the others were.
EARLIER_BY = 2


@compiled
def guess_memories(players: int, seen: Observation, game: Game) -> None:
    """An ask shows something of both sides, so their clues, which it sees, hint at its own."""
    know_only_own_hand(game, players)
    asked_for = game.open
    for seat in range(1, players):
        lacked, held = _shown(seen, seat)
        asked_for &= lacked
        note_holds(game, players, seat, held & game.cards[seat])
    won = _won_in_the_open(players, game, asked_for & game.cards[0] & game.taken[0])
    note_holds(game, players, 0, won)
    for episode in range(EPISODES):
        if game.cards[0] & game.taken[0] & cards_of(episode):
            note_holds_some(game, players, 0, episode)
    deduce(game, players)
    _copy_clues(players, seen, game)
    for card in range(CARDS):
        if (asked_for & ~won) >> card & 1:
            since = count(game.cards[0])
            for seat in range(1, players):
                since = min(since, game.clues[seat, card] + EARLIER_BY)
            game.clues[0, card] = since


@compiled
def _copy_clues(players: int, seen: Observation, game: Game) -> None:
    for seat in range(1, players):
        for card in range(CARDS):
            game.clues[seat, card] = seen.clues[seat - 1, card]


@compiled
def _shown(seen: Observation, seat: int) -> tuple[int, int]:
    """The cards that a seat was ever shown to lack or hold, and those last shown in its hand."""
    never = lacked = held = 0
    for card in range(CARDS):
        never = max(never, seen.clues[seat - 1, card])
    for card in range(CARDS):
        lacked |= (seen.clues[seat - 1, card] < never) << card
        held |= (seen.clues[seat - 1, card] == HELD) << card
    return lacked, held


@compiled
def _won_in_the_open(players: int, game: Game, cards: int) -> int:
    """Those of the cards that an ask brought, and not a draw: half, or more at a larger table."""
    won = 0
    while cards:
        won |= (random_below(game, 2 * (players - 1)) > 0) << lowest(cards)
        cards &= cards - 1
    return won
