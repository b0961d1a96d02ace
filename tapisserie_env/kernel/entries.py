"""The kernel's doors from Python. They trust their caller for shapes, row numbers and seats.

`games` has a `Game` in each row, and `rows` picks some. `rules_array` has one row of `Rules` for
them all, or one for each.
"""

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.decorators import BriefEntry, announced, entry, inlined
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.chance import scramble
from tapisserie_env.kernel.deduction import deduce
from tapisserie_env.kernel.ground import find_reach
from tapisserie_env.kernel.legal import is_legal, random_action, write_mask
from tapisserie_env.kernel.memory import know_only_own_hand
from tapisserie_env.kernel.observe import observe, reveal
from tapisserie_env.kernel.outcomes import outcome_of
from tapisserie_env.kernel.play import play
from tapisserie_env.kernel.queries import leader_has_won
from tapisserie_env.kernel.rewards import open_accounts, pay
from tapisserie_env.kernel.state import GAME, SEATS, Phase, Rules, game_at, rules_at
from tapisserie_env.kernel.turns import deal

Rewards = NDArray[np.float64]
Flags = NDArray[np.bool_]

_GAME_BYTES = GAME.itemsize
ILLEGAL = -1
EVENTFUL = SEATS


@inlined
def _rules_of(rules_array: Bytes, row: int) -> Rules:
    return rules_at(rules_array, min(row, len(rules_array) - 1))


@entry
def seed_rows(games: Bytes, rows: Integers, seeds: NDArray[np.uint64]) -> None:
    for index in range(len(rows)):
        game_at(games, rows[index]).rng = scramble(seeds[index])


@announced("the rules")
@entry
def deal_rows(rules_array: Bytes, games: Bytes, rows: Integers) -> None:
    """Start new games, each from where its random stream stands. A maze's plan stays."""
    for row in rows:
        game = game_at(games, row)
        rng = game.rng
        for byte in range(_GAME_BYTES):
            games[row, byte] = 0
        game.rng = rng
        deal(_rules_of(rules_array, row), game)


@entry
def find_reach_rows(rules_array: Bytes, games: Bytes, rows: Integers) -> None:
    for row in rows:
        find_reach(_rules_of(rules_array, row), game_at(games, row))


@entry
def observe_rows(
    rules_array: Bytes,
    games: Bytes,
    rows: Integers,
    seats: Integers,
    memory: bool,
    observations: Bytes,
    masks: Bytes,
) -> None:
    """Only the masks, if `observations` is empty."""
    for index in range(len(rows)):
        rules, game = _rules_of(rules_array, rows[index]), game_at(games, rows[index])
        if len(observations):
            observe(rules, game, seats[index], memory, observations, index)
        write_mask(rules, game, seats[index], masks[index])


@entry
def reveal_rows(rules_array: Bytes, games: Bytes, rows: Integers, states: Bytes) -> None:
    for index in range(len(rows)):
        reveal(_rules_of(rules_array, rows[index]), game_at(games, rows[index]), states, index)


@entry
def check_rows(
    rules_array: Bytes, games: Bytes, rows: Integers, actions: Integers, wrong: Flags
) -> int:
    """Flag the illegal actions, and count them."""
    found = 0
    for index in range(len(rows)):
        wrong[index] = not is_legal(
            _rules_of(rules_array, rows[index]), game_at(games, rows[index]), actions[index]
        )
        found += wrong[index]
    return found


@entry
def sample_rows(rules_array: Bytes, games: Bytes, rows: Integers, actions: Integers) -> None:
    for index in range(len(rows)):
        game = game_at(games, rows[index])
        actions[index] = random_action(_rules_of(rules_array, rows[index]), game)


@entry
def play_rows(
    rules_array: Bytes, games: Bytes, rows: Integers, actions: Integers, rewards: Rewards
) -> None:
    for index in range(len(rows)):
        rules, game = _rules_of(rules_array, rows[index]), game_at(games, rows[index])
        open_accounts(rules, game, rewards[index])
        play(rules, game, actions[index])
        pay(rules, game, rewards[index])


@BriefEntry
def step_one(
    rules_array: Bytes,
    games: Bytes,
    action: int,
    memory: bool,
    observation: Bytes,
    mask: Bytes,
    rewards: Rewards,
) -> int:
    """Check, play, pay and observe in one call. Returns the seat to act, or ILLEGAL.

    EVENTFUL is added to the seat if anyone is paid, or the game is over.
    """
    rules, game = rules_at(rules_array, 0), game_at(games, 0)
    if not is_legal(rules, game, action):
        return ILLEGAL
    open_accounts(rules, game, rewards)
    play(rules, game, action)
    pay(rules, game, rewards)
    observe(rules, game, game.to_act, memory, observation[None, :], 0)
    write_mask(rules, game, game.to_act, mask)
    is_eventful = game.phase == Phase.OVER.value
    for reward in rewards:
        is_eventful |= reward != 0
    return game.to_act + EVENTFUL * is_eventful


@entry
def foresee_squares(rules_array: Bytes, games: Bytes, row: int, seat: int, outcomes: Bytes) -> None:
    rules, game = _rules_of(rules_array, row), game_at(games, row)
    for square in range(len(outcomes)):
        outcomes[square] = outcome_of(rules, game, seat, square).value


@entry
def finish_position(rules_array: Bytes, games: Bytes, remembers: bool) -> bool:
    """Complete the memory of a written position, and say whether its leader has won."""
    rules, game = rules_at(rules_array, 0), game_at(games, 0)
    if remembers:
        deduce(game, rules.players)
    else:
        know_only_own_hand(game, rules.players)
    return leader_has_won(rules, game)
