"""What an action pays. Call `open_accounts` before it is played, and `pay` after."""

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.intrinsics import count
from tapisserie_env.kernel.cards import episode_count
from tapisserie_env.kernel.queries import seats
from tapisserie_env.kernel.state import NOBODY, Game, Rules

LAID_STEPS = 16  # more than the 12 that an episode can be worth before it is laid


@compiled
def open_accounts(rules: Rules, game: Game, rewards: NDArray[np.float64]) -> None:
    for seat in seats(rules.players):
        rewards[seat] = 0.0
    if rules.step_reward:
        for seat in seats(rules.players):
            rewards[seat] -= rules.step_reward * _steps_made(game, seat)


@compiled
def pay(rules: Rules, game: Game, rewards: NDArray[np.float64]) -> None:
    if rules.step_reward:
        for seat in seats(rules.players):
            rewards[seat] += rules.step_reward * _steps_made(game, seat)
    if not game.just_laid:  # nothing else wins
        return
    rewards[game.to_act] += rules.lay_reward
    if game.winner != NOBODY:
        for seat in seats(rules.players):
            rewards[seat] += 1.0 if seat == game.winner else rules.loss_reward


@compiled
def _steps_made(game: Game, seat: int) -> int:
    """Progress through the rulebook's three steps. It reads only what the seat sees."""
    hand, taken = game.cards[seat], game.taken[seat] & game.open
    places = episode_count(taken) + episode_count(game.places[seat])
    return places + count(hand) + count(hand & taken) + LAID_STEPS * episode_count(game.laid[seat])
