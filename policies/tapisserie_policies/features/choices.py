"""What the observer may choose, now and after any stop, laid out for `GraphNetwork`'s scores.

Policy files read these arrays, so they never change. A *bar* is added to a score before a softmax:
it is 0 for what may be chosen, and `BARRED` for the rest.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import int64

from tapisserie_env.jit.decorators import inlined
from tapisserie_env.jit.intrinsics import lowest, on_stack
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import FACES, Kind, Phase
from tapisserie_policies.features.facts import can_lay, cards_held, is_on_table, pawn_of
from tapisserie_policies.features.prospects import TARGETS, Planned

BARRED = -1e8
# The bar of an action that wins at once, which no score makes up for. The lion's is half.
WINS = 1e3
# Where crows abound, it pays each side to rob for ever. So robbing stops once a rival has drawn so
# many cards: nothing else in a view shows a game's age.
DEADLOCK = 2 * CARDS
_effects_buffer = on_stack(int64, TARGETS)


class Effect(IntEnum):
    """What a stop does. Taking an episode's place card is its number, and laying it 11 more."""

    ASK = 2 * EPISODES
    ROB = ASK + 1
    FREE_PLACE = ASK + 2
    SEND = ASK + 3
    DRAW = ASK + 4
    PLAY_AGAIN = ASK + 5
    JUMP = ASK + 6
    MISS_TURN = ASK + 7
    LOSE_CARD = ASK + 8
    NOTHING = ASK + 9


class Choices(NamedTuple):
    """Each has a first axis of rows."""

    effects: Integers  # [square]
    lions: Floats  # [square]
    pawns: Integers  # [opponent, 1]
    rolls: Floats  # [7, square]: flags for the ends of each face, and then for the pawn's square
    ask_bars: Floats  # [opponent, card]
    crow_bars: Floats  # [opponent]
    dog_bars: Floats  # [episode]
    action_bars: Floats  # [action]
    # [2, 7]: the weight of each of `rolls` in the move to expect, and in the luck of the die.
    stages: Floats
    movers: Floats  # [1, seat]: a flag for whose pawn a square is chosen for
    is_robbing: Floats  # [1]


def blank_choices(rows: int, opponents: int, squares: int, actions: int) -> Choices:
    return Choices(
        np.empty((rows, squares), np.int64),
        np.empty((rows, squares), np.float32),
        np.empty((rows, opponents, 1), np.int64),
        np.empty((rows, FACES + 1, squares), np.float32),
        np.empty((rows, opponents, CARDS), np.float32),
        np.empty((rows, opponents), np.float32),
        np.empty((rows, EPISODES), np.float32),
        np.empty((rows, actions), np.float32),
        np.empty((rows, 2, FACES + 1), np.float32),
        np.empty((rows, 1, 1 + opponents), np.float32),
        np.empty((rows, 1), np.float32),
    )


@inlined
def lay_out(
    seen: Observation,
    mask: Bytes,
    board: Planned,
    is_last: bool,
    most_drawn: int,
    choices: Choices,
    row: int,
) -> None:
    """`is_last` and `most_drawn` are what `describe` returns."""
    by_target, squares = _effects_buffer(), len(board.targets)
    _find_effects(seen, most_drawn >= DEADLOCK, by_target, choices, row)
    effects, bars, has_lay = choices.effects[row], choices.action_bars[row], False
    for square in range(squares):
        effects[square] = by_target[board.targets[square]]
    for square in range(squares):
        choices.lions[row, square] = effects[square] == Effect.JUMP.value
        has_lay |= EPISODES <= effects[square] < 2 * EPISODES
    for action in range(len(bars)):
        bars[action] = np.float32(BARRED) * np.float32(mask[action] == 0)
    if is_last and has_lay and not seen.phase[Phase.SEND_WHERE.value]:
        for square in range(squares):
            lays = EPISODES <= effects[square] < 2 * EPISODES
            bars[square] += WINS * (lays + choices.lions[row, square] / 2)

    here, rolls, words = pawn_of(seen, 0, board), choices.rolls[row], (squares + 63) // 64
    for roll in range(FACES + 1):
        for square in range(squares):
            rolls[roll, square] = 0
    for face in range(FACES):
        for word in range(words):
            ends = board.walks[(FACES * here + face) * words + word]
            while ends:
                rolls[face, 64 * word + lowest(ends)], ends = 1, ends & ends - 1
    rolls[FACES, here] = 1
    _stage(seen, board, choices, row)


@inlined
def _find_effects(
    seen: Observation, is_deadlocked: bool, found: Integers, choices: Choices, row: int
) -> None:
    """That of a stop on each target. It also bars the asks, crows and dogs that could follow."""
    nothing = Effect.NOTHING.value
    has_victim = has_place = may_ask = may_take = may_free = False
    for opponent in range(choices.crow_bars.shape[1]):
        has_cards = seen.hand_size[1 + opponent] != 0
        choices.crow_bars[row, opponent] = BARRED * (not has_cards)
        has_victim |= has_cards
        for episode in range(EPISODES):
            is_open_to_asks = has_cards & (seen.places[0, episode] != 0)
            for card in range(EPISODE_SIZE * episode, EPISODE_SIZE * (episode + 1)):
                is_legal = is_open_to_asks & (seen.hand[card] == 0)
                choices.ask_bars[row, opponent, card] = BARRED * (not is_legal)
                may_ask |= is_legal
    for episode in range(EPISODES):
        is_free, is_mine = is_on_table(seen, episode), seen.places[0, episode] != 0
        takes = is_free and cards_held(seen, episode) > 0
        is_theirs = seen.open[episode] != 0 and not is_free and not is_mine
        found[2 * episode] = episode if takes else nothing
        found[2 * episode + 1] = EPISODES + episode if can_lay(seen, episode) else nothing
        choices.dog_bars[row, episode] = BARRED * (not is_theirs)
        has_place, may_take, may_free = has_place | is_mine, may_take | takes, may_free | is_theirs

    must_wait = seen.draw_needs_place != 0 and may_take and not has_place
    crow = Effect.ROB.value if has_victim and not is_deadlocked else nothing
    if seen.crow_robs_self:
        crow = Effect.LOSE_CARD.value if seen.hand_size[0] else nothing
    at = 2 * EPISODES - Kind.EXCHANGE.value
    found[at + Kind.EXCHANGE.value] = Effect.ASK.value if may_ask else nothing
    found[at + Kind.DRAW.value] = Effect.DRAW.value if seen.pile_size and not must_wait else nothing
    found[at + Kind.CRANE.value] = Effect.PLAY_AGAIN.value
    found[at + Kind.LION.value] = Effect.JUMP.value
    found[at + Kind.CROW.value] = crow
    found[at + Kind.WOLF.value] = Effect.MISS_TURN.value
    found[at + Kind.DOG.value] = Effect.FREE_PLACE.value if may_free else nothing
    found[at + Kind.TWO_DOGS.value] = Effect.SEND.value
    found[at + Kind.TWO_DOGS.value + 1] = nothing  # the start


@inlined
def _stage(seen: Observation, board: Planned, choices: Choices, row: int) -> None:
    """The observer's move is to come, being made, or made."""
    acts = seen.to_act[0] != 0 and not seen.phase[Phase.OVER.value]
    has_rolled = acts and seen.phase[Phase.MOVE.value] != 0
    stages = choices.stages[row]
    for face in range(FACES):
        is_rolled = has_rolled and seen.die == face + 1
        stages[0, face] = is_rolled + (not acts) / FACES
        stages[1, face] = is_rolled - has_rolled / FACES
    stages[0, FACES], stages[1, FACES] = acts and not has_rolled, 0

    is_sending = acts and seen.phase[Phase.SEND_WHERE.value] != 0
    choices.movers[row, 0, 0] = not is_sending
    for seat in range(1, choices.movers.shape[2]):
        choices.movers[row, 0, seat] = is_sending and seen.target[seat] != 0
        choices.pawns[row, seat - 1, 0] = pawn_of(seen, seat, board)
    choices.is_robbing[row, 0] = seen.phase[Phase.CROW.value]
