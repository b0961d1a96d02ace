"""How well each seat knows where the cards are, for all the seats of a game at once.

It weighs holders as `features/beliefs.py` does before its fit to the counts, which would cost
more than the critic itself.
"""

from typing import Annotated, Any

import numpy as np

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.intrinsics import count
from tapisserie_env.jit.structs import Row, dtype_of, row_reader
from tapisserie_env.kernel.cards import CARDS, EPISODES
from tapisserie_env.kernel.state import HELD, PILE, SEATS, Game
from tapisserie_policies.features.beliefs import FAINT_CLUE

_LANES = CARDS + 1  # whole vectors


class Knowledge:
    weights: Annotated[Any, np.float32, SEATS, _LANES]  # of each seat as a card's holder
    true_weight: Annotated[Any, np.float32, _LANES]  # that of its true holder, if a seat is
    all_weights: Annotated[Any, np.float32, _LANES]
    ease: Annotated[Any, np.float32, SEATS, _LANES]  # each seat's belief in the true holder
    sure: Annotated[Row, np.int64, SEATS]  # the cards that each seat can place
    ranks: Annotated[Row, np.int64, EPISODES]  # scratch space, to sort a seat's holdings


KNOWLEDGE = dtype_of(Knowledge)
knowledge_at = row_reader(Knowledge)


@compiled
def work_out_knowledge(game: Game, players: int, known: Knowledge) -> None:
    pile, in_pile, one = np.float32(count(game.cards[PILE])), -1, np.float32(1)
    for seat in range(players):
        in_pile &= game.may_hold[seat, PILE] | game.cards[seat]
    for card in range(_LANES):
        known.true_weight[card] = 0
        known.all_weights[card] = pile * np.float32(in_pile >> card & 1)
    for seat in range(players):
        cards, hand = game.cards[seat], np.float32(count(game.cards[seat]))
        shown = np.float32(4) * (hand + pile)
        for card in range(_LANES):
            clue = np.float32(game.clues[seat, card])
            weight = (shown if clue == HELD else min(clue, hand)) + np.float32(FAINT_CLUE)
            known.weights[seat, card] = weight
            known.all_weights[card] += weight
            known.true_weight[card] += weight * np.float32(cards >> card & 1)
    for seat in range(players):
        seen, in_doubt = game.may_hold[seat, PILE], 0
        for other in range(players):
            in_doubt |= seen & game.may_hold[seat, other]
            seen |= game.may_hold[seat, other]
        known.sure[seat] = ~in_doubt
        for card in range(_LANES):
            belief = known.true_weight[card] / (known.all_weights[card] - known.weights[seat, card])
            known.ease[seat, card] = min(belief, one) if in_doubt >> card & 1 else one
