"""Setting up, rolling, and passing the turn (rules 1 to 3, and the safeguards that end a game)."""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.kernel.chance import random_below, random_card
from tapisserie_env.kernel.log import NO_VALUE, log
from tapisserie_env.kernel.memory import know_only_own_hand
from tapisserie_env.kernel.queries import seat_after, seats
from tapisserie_env.kernel.state import (
    FACES,
    FREE_ROLLS,
    NOBODY,
    PILE,
    Game,
    Happening,
    Phase,
    Rules,
)


@compiled
def deal(rules: Rules, game: Game) -> None:
    """Start a game in a record that is all zeros, but for its random stream."""
    game.target = game.leader = game.winner = NOBODY
    game.open = game.cards[PILE] = rules.episodes
    for seat in seats(rules.players):
        game.square[seat] = rules.start
        for _ in range(rules.hand_size):
            move_card(game, random_card(game, game.cards[PILE]), PILE, seat)
    know_only_own_hand(game, rules.players)
    roll(game)


@compiled
def move_card(game: Game, card: int, giver: int, taker: int) -> None:
    game.cards[giver] &= ~(1 << card)
    game.cards[taker] |= 1 << card


@compiled
def roll(game: Game) -> None:
    die = 1 + random_below(game, FACES)
    game.die = die
    game.phase = Phase.MOVE.value
    log(game, Happening.ROLL, game.to_act, NOBODY, die)


@compiled
def play_again(rules: Rules, game: Game) -> None:
    """Cranes can keep a turn going for ever, which `max_turns` would never notice."""
    game.extra_rolls += 1
    _roll_or_truncate(game, game.extra_rolls < rules.max_extra_rolls)


@compiled
def pass_turn(rules: Rules, game: Game) -> None:
    game.turn += 1
    # Not back to zero, or a seat could stall almost to the limit in every turn.
    game.extra_rolls = max(game.extra_rolls - FREE_ROLLS, 0)
    game.to_act = seat_after(rules, game.to_act, 1)
    while game.skips[game.to_act]:
        game.skips[game.to_act] = False
        log(game, Happening.SKIP, game.to_act, NOBODY, NO_VALUE)
        game.to_act = seat_after(rules, game.to_act, 1)
    _roll_or_truncate(game, game.turn < rules.max_turns)


@compiled
def _roll_or_truncate(game: Game, goes_on: bool) -> None:
    if goes_on:
        roll(game)
    else:
        game.phase = Phase.OVER.value
        log(game, Happening.TRUNCATE, game.to_act, NOBODY, NO_VALUE)
