"""What the network is shown: the view's own numbers, by episode, opponent and card.

They leave out the phase, the die and the observer's own pawn. So all the choices within one roll
share one reading, and their values agree.

Facts go on the first axis and rows on the last. Torch vectorises along the last axis, and would
be three times as slow along a card's five numbers.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tapisserie_env.compact.amounts import HALF_WAY
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_policies.features.prospects import FIRST_KIND, HORIZONS, TARGETS
from tapisserie_training.graph.inputs import GraphInput

BY_EPISODE, BY_KIND = 2 * HORIZONS, (TARGETS - FIRST_KIND) * HORIZONS  # prospects
OF_AN_EPISODE, OF_A_PAIR, OF_A_CARD, OF_A_RIVAL, OF_THE_TABLE = (
    12,
    2 + BY_EPISODE,
    6,
    7 + BY_KIND,
    14,
)
BOUNDS = EPISODE_SIZE + 2  # more facts of a pair, with memory
_FAINT, _CERTAIN = 0.3, 200.0  # the odds of a card with no clue, and of one that was shown
_USUAL_PROSPECT = 0.3


class RowsLast:
    """The fields of a `GraphInput` with their axes reversed, such as [card, episode, seat, row]
    for [row, seat, episode, card]."""

    def __init__(self, seen: GraphInput) -> None:
        self._seen = seen

    def __getattr__(self, name: str) -> Tensor:
        field: Tensor = getattr(self._seen, name)
        return field.permute(*reversed(range(field.ndim)))


class Facts(NamedTuple):
    episodes: Tensor  # [fact, episode, row]
    pairs: Tensor  # [fact, episode, opponent, row]
    cards: Tensor  # [fact, card, episode, opponent, row]
    rivals: Tensor  # [fact, opponent, row]
    table: Tensor  # [fact, row]
    can_take: Tensor  # [episode, row]: its place card, by stopping there
    can_lay: Tensor
    odds: Tensor  # [card, episode, opponent, row]: a first guess, by counting, of who holds it
    pile_odds: Tensor  # [card, episode, 1, row]


def facts_of(seen: RowsLast, in_deck: Tensor, horizons: Tensor, notes: Tensor | None) -> Facts:
    """`in_deck` numbers each episode in play. `horizons` has a flag for each prospect shown."""
    count, is_open, places, taken = seen.count, seen.open, seen.places, seen.taken
    is_free = is_open - places.sum(1)
    can_take, can_lay = is_free * (1 - count[0]), count[-1] * taken[:, 0]
    own = torch.stack([places[:, 0], taken[:, 0], is_free, can_take, can_lay, is_open])

    nearby = (seen.nearby[:, 1:].contiguous() - _USUAL_PROSPECT) * horizons[:, None, None]
    near_episodes, near_kinds = nearby.split([EPISODES * BY_EPISODE, BY_KIND])
    near_episodes = near_episodes.unflatten(0, (EPISODES, -1)).index_select(0, in_deck)
    pairs = [places[None, :, 1:], taken[None, :, 1:], near_episodes.transpose(0, 1)]
    if hasattr(seen, "at_least"):
        pairs += [seen.at_least, seen.at_most.cumsum(0).mean(0, keepdim=True)]

    sizes, pile = _amount(seen.hand_size), _amount(seen.pile_size)
    odds, pile_odds, clues = _counting(seen, sizes[1:], pile)
    counted = shares(odds, pile_odds)
    cards = torch.stack([counted, counted * counted, *clues])
    if notes is not None:
        by_note = notes.permute(3, 2, 1, 0)[:, :, :, None]
        cards = torch.cat([cards, by_note.expand(-1, *cards.shape[1:])])

    scores, still_open = seen.laid.sum(0), is_open.sum(0)
    leads, order = scores[1:] - scores[0], 1 / torch.ones_like(scores[1:]).cumsum(0)
    ending = 1 / (1 + still_open)
    standing = leads / 2, leads * ending, seen.leader[1:], seen.skips[1:], order
    rivals = torch.cat([torch.stack([sizes[1:] / 15, sizes[1:].sign(), *standing]), near_kinds])

    needed = EPISODES - seen.episodes_to_win.cumsum(0)[:-1].sum(0) - scores.amax(0)
    mine = sizes[0] / 15, scores[0] / 4, seen.leader[0], seen.skips[0]
    race = still_open / 6, ending, 1 / needed.clamp(min=1), order[-1]
    rules = seen.exact_roll - 1, seen.draw_needs_place, seen.crow_robs_self
    table = torch.stack([pile / 20, pile.sign(), 1 / (1 + pile), *mine, *race, *rules])
    episodes = torch.cat([count, own])
    return Facts(
        episodes, torch.cat(pairs), cards, rivals, table, can_take, can_lay, odds, pile_odds
    )


def shares(odds: Tensor, pile_odds: Tensor) -> Tensor:
    """Each card, shared among the opponents and the pile."""
    return odds / (odds.sum(2, keepdim=True) + pile_odds).clamp(min=1e-6)


def _counting(seen: RowsLast, sizes: Tensor, pile: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The odds of each opponent and of the pile, and four more facts of each card."""
    if hasattr(seen, "may_hold"):
        may_hold, held, in_pile = seen.may_hold, seen.shown_held, seen.may_be_in_pile[:, :, None]
        unseen = torch.minimum(_amount(seen.clues), sizes)
        clues = [seen.clues * may_hold, in_pile * may_hold]
    else:
        held, lacking = seen.shown_held[:, :, 1:], seen.shown_lacking[:, :, 1:]
        in_pile = (seen.open - seen.hand)[:, :, None]
        may_hold, unseen = in_pile * sizes.sign(), sizes * (1 - lacking)
        clues = [seen.asked_for[:, :, 1:], lacking]
    odds = may_hold * (unseen + _FAINT + _CERTAIN * held)
    return odds, in_pile * pile, [may_hold, held, *clues]


def _amount(squashed: Tensor) -> Tensor:
    """The number of cards that the compact view writes so."""
    return float(HALF_WAY) * squashed / (1 - squashed)
