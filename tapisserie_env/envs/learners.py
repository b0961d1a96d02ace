"""The books that a single-agent view keeps on each game's learner, in compiled code."""

from typing import Annotated

import numpy as np

from tapisserie_env.jit.decorators import entry
from tapisserie_env.jit.structs import Bytes, Integers, dtype_of, row_reader
from tapisserie_env.kernel.entries import Flags, Rewards
from tapisserie_env.kernel.legal import is_legal, random_action, write_mask
from tapisserie_env.kernel.observe import observe
from tapisserie_env.kernel.state import NOBODY, Phase, game_at, rules_at

PASS = 0  # the one action offered in a game that ended before the learner's first turn
NOT_REPLACED = -1
NO_GAME, REFUSED = -1, -2


class Learner:
    seat: Annotated[int, np.int64]
    winner: Annotated[int, np.int64]  # once the game's end is reported
    illegal_action: Annotated[int, np.int64]  # the last one given, if it was replaced
    played_action: Annotated[int, np.int64]
    earned: Annotated[float, np.float64]  # so far in this game
    steps: Annotated[int, np.int64]
    total_steps: Annotated[int, np.int64]
    in_play: Annotated[bool, np.bool_]  # dealt, and its end not yet reported
    is_dealt: Annotated[bool, np.bool_]


LEARNER = dtype_of(Learner)
learner_at = row_reader(Learner)


@entry
def take_actions(
    rules_array: Bytes,
    games: Bytes,
    learners: Bytes,
    rows: Integers,
    actions: Integers,
    forgiving: bool,
    moves: Integers,
) -> int:
    """List the unfinished games in `moves[0]`, with a legal action in `moves[1]`, and count them.

    NO_GAME or REFUSED changes nothing. The second lists only the move at fault.
    """
    rules, count = rules_at(rules_array, 0), 0
    for row in rows:
        if not learner_at(learners, row).in_play:
            return NO_GAME
    for index in range(0 if forgiving else len(rows)):
        game = game_at(games, rows[index])
        if game.phase != Phase.OVER.value and not is_legal(rules, game, actions[index]):
            moves[0, 0], moves[1, 0] = rows[index], actions[index]
            return REFUSED
    for index in range(len(rows)):
        game, learner = game_at(games, rows[index]), learner_at(learners, rows[index])
        learner.in_play = False  # if an opponent fails, its seat must not fall to the learner
        if game.phase != Phase.OVER.value:
            action = actions[index]
            learner.illegal_action = learner.played_action = NOT_REPLACED
            if forgiving and not is_legal(rules, game, action):
                learner.illegal_action = action
                learner.played_action = action = random_action(rules, game)
            moves[0, count], moves[1, count], count = rows[index], action, count + 1
    return count


@entry
def add_rows(rewards: Rewards, rows: Integers, owed: Rewards) -> None:
    """`owed[rows] += rewards`, in a fifth of NumPy's time."""
    for index in range(len(rows)):
        for seat in range(owed.shape[1]):
            owed[rows[index], seat] += rewards[index, seat]


@entry
def settle(
    games: Bytes,
    learners: Bytes,
    rows: Integers,
    owed: Rewards,
    most_steps: int,
    rewards: Rewards,
    endings: Flags,
) -> None:
    """Pay each learner what it is owed. `endings` has a row of terminations, then truncations."""
    for index in range(len(rows)):
        row = rows[index]
        game, learner = game_at(games, row), learner_at(learners, row)
        rewards[index] = owed[row, learner.seat]
        for seat in range(owed.shape[1]):
            owed[row, seat] = 0
        learner.earned += rewards[index]
        learner.steps += 1
        learner.total_steps += 1
        learner.winner, is_won = game.winner, game.winner != NOBODY
        is_cut = (game.phase == Phase.OVER.value and not is_won) or learner.steps == most_steps
        endings[0, index], endings[1, index] = is_won, is_cut
        learner.in_play = not (is_won or is_cut)


@entry
def observe_learners(
    rules_array: Bytes,
    games: Bytes,
    learners: Bytes,
    rows: Integers,
    memory: bool,
    observations: Bytes,
    masks: Bytes,
) -> bool:
    """Only the masks, if `observations` is empty. False if a game has not been dealt."""
    rules = rules_at(rules_array, 0)
    for index in range(len(rows)):
        game, learner = game_at(games, rows[index]), learner_at(learners, rows[index])
        if not learner.is_dealt:
            return False
        if len(observations):
            observe(rules, game, learner.seat, memory, observations, index)
        write_mask(rules, game, learner.seat, masks[index])
        # Dealing again would drop a game, and an empty mask would break a trainer's sampling.
        masks[index, PASS] |= learner.in_play and game.phase == Phase.OVER.value
    return True
