"""From what the network wants, to a score for every action and the score to expect.

A square scores what stopping there does, plus its weighted prospects. One that leads to a choice
(an exchange, the lion, the crow, a dog) scores what that choice will. Nothing here is learned.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from tapisserie_env.board import Kind
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import OPPONENTS, Phase
from tapisserie_policies.features.prospects import FIRST_KIND, TARGET_OF_KIND, TARGETS
from tapisserie_training.graph.facts import Facts, RowsLast
from tapisserie_training.graph.inputs import GraphInput

GAIN = 3.0  # logits for a unit of score
_NEGLIGIBLE = -60.0  # a logit so far below the best counts as this, which keeps sums above zero
_LION = TARGET_OF_KIND[Kind.LION]


class Wants(NamedTuple):
    """Rows come last, as in `Facts`."""

    places: Tensor  # [episode, row]: the worth of taking its place card
    zooms: Tensor  # [episode, row]: of laying it
    kinds: Tensor  # [target, row]: of each other kind of square
    asks: Tensor  # [card, episode, opponent, row]
    hits: Tensor  # the same: the chance that the ask gets its card
    crows: Tensor  # [opponent, row]
    dogs: Tensor  # [episode, opponent, row]
    sends: Tensor  # [opponent, row]: of sending it anywhere
    # Weights of the prospects. The channels are: to end the turn on a square, to roll again from
    # it, and to send each opponent there.
    toward_episodes: Tensor  # [prospect, episode, channel, row]
    toward_kinds: Tensor  # [prospect, channel, row]


class Scores(NamedTuple):
    actions: Tensor  # [row, action], legal or not
    expected: Tensor  # [row]: of the observer's move, whether it is made, being made, or to come
    surprise: Tensor  # [row]: how much of that is owed to the die just rolled


class Deck:
    """Between the episodes in play, which the view has, and the deck's, which number actions."""

    def __init__(self, seen: GraphInput) -> None:
        self._in_play, device = seen.in_play[0], seen.in_play.device
        self._places = (self._in_play.cumsum(0).long() - 1).clamp(min=0)
        is_at = self._places == torch.arange(seen.open.shape[1], device=device)[:, None]
        self.numbers = (is_at * self._in_play.long() * torch.arange(EPISODES, device=device)).sum(1)

    def whole(self, by_episode: Tensor) -> Tensor:
        """From [episode in play, ...], with zeros for the others."""
        flags = self._in_play.view(-1, *[1] * (by_episode.ndim - 1))
        return by_episode.index_select(0, self._places) * flags

    def by_card(self, cards: Tensor) -> Tensor:
        """From [card, episode, opponent, row] to [row, opponent, card of the deck]."""
        return self.whole(cards.transpose(0, 1)).flatten(0, 1).permute(2, 1, 0)


def scores_of(wants: Wants, given: Facts, seen: GraphInput, deck: Deck, horizons: Tensor) -> Scores:
    toward = torch.cat(
        [deck.whole(wants.toward_episodes.transpose(0, 1)).flatten(0, 1), wants.toward_kinds]
    )
    by_square = seen.spread((toward * horizons[:, None, None]).permute(2, 1, 0))
    by_square = by_square - by_square.mean(2, keepdim=True)
    ends, again, sends = by_square[:, 0], by_square[:, 1], by_square[:, 2:]
    # What a pawn loses by being sent: to leave it where it stands gains nothing.
    sends = sends + (wants.sends.T - (sends * seen.square[:, 1:]).sum(2))[..., None]

    dogs = (wants.dogs * RowsLast(seen).places[:, 1:]).sum(1)
    worth, goes_on = _targets(
        wants, given, RowsLast(seen), deck, dogs, _expected(sends.flatten(1), 1, 1)
    )
    kinds = seen.kinds
    of_kinds = kinds.new_tensor(TARGET_OF_KIND).expand(kinds.shape[0], -1).gather(1, kinds)
    targets = of_kinds.add(seen.episodes.clamp(min=0), alpha=2)
    stops = worth.T.gather(1, targets) + ends + goes_on.T.gather(1, targets) * again
    is_lion = (targets == _LION).to(stops.dtype)
    jump = _expected(stops, 1 - is_lion, 1) + wants.kinds[_LION - FIRST_KIND] / 10
    moves = stops + is_lion * (jump[:, None] - stops)

    phase = seen.phase * seen.to_act[:, :1]
    is_sending, is_robbing = (phase[:, p.value, None] != 0 for p in (Phase.SEND_WHERE, Phase.CROW))
    squares = torch.where(is_sending, (sends * seen.target[:, 1:, None]).sum(1), moves)
    picks = torch.where(is_robbing, wants.crows.T, (GAIN * sends).logsumexp(2) / GAIN)
    absent = OPPONENTS - picks.shape[1]
    asks = pad(deck.by_card(wants.asks), (0, 0, 0, absent)).flatten(1)
    actions = torch.cat([squares, asks, pad(picks, (0, absent)), deck.whole(dogs).T], 1)

    weights = _weights(moves, 1)
    total, weight = (torch.stack([weights * moves, weights], 1) @ seen.reach.mT).unbind(1)
    by_face = total / weight
    usual = by_face.mean(1)
    surprise = phase[:, Phase.MOVE.value] * ((by_face * seen.die).sum(1) - usual)
    has_moved = phase[:, Phase.ASK.value : Phase.OVER.value].sum(1)
    made = has_moved * ((moves * seen.square[:, 0]).sum(1) - usual)
    return Scores(actions, usual + surprise + made, surprise)


def _targets(
    wants: Wants, given: Facts, seen: RowsLast, deck: Deck, dogs: Tensor, sending: Tensor
) -> tuple[Tensor, Tensor]:
    """[target, row]: the worth of stopping on it, and the chance of then rolling again."""
    has_cards, their_places = seen.hand_size[1:].sign(), seen.places[:, 1:].sum(1)
    may_ask = ((seen.places[:, 0] * (1 - seen.hand))[:, :, None] * has_cards).flatten(0, 2)
    ask_chances = _chances(wants.asks.flatten(0, 2), may_ask, 0)
    asking, hit = ((ask_chances * each.flatten(0, 2)).sum(0) for each in (wants.asks, wants.hits))
    robs_self, always = seen.crow_robs_self, torch.ones_like(hit)
    victim = robs_self * seen.hand_size[0].sign() + (1 - robs_self) * has_cards.amax(0)
    robbing = (1 - robs_self) * _expected(wants.crows, has_cards, 0)
    nothing = torch.zeros_like(hit)
    by_kind = {  # whether it does anything, the choice that follows, and the chance of a new roll
        Kind.EXCHANGE: (may_ask.amax(0), asking, hit),
        Kind.DRAW: (seen.pile_size.sign(), nothing, nothing),
        Kind.CRANE: (always, nothing, always),
        Kind.CROW: (victim, robbing, nothing),
        Kind.WOLF: (always, nothing, nothing),
        Kind.DOG: (their_places.amax(0), _expected(dogs, their_places, 0), nothing),
        Kind.TWO_DOGS: (always, sending, nothing),
    }
    by_target = {TARGET_OF_KIND[kind]: facts for kind, facts in by_kind.items()}
    in_order = [by_target.get(target, (nothing,) * 3) for target in range(FIRST_KIND, TARGETS)]
    acts, sequels, rolls_again = map(torch.stack, zip(*in_order, strict=True))

    worth = torch.stack([wants.places * given.can_take, wants.zooms * given.can_lay], 1)
    lays = torch.stack([torch.zeros_like(given.can_lay), given.can_lay], 1)
    return (
        torch.cat([deck.whole(worth).flatten(0, 1), acts * (wants.kinds + sequels)]),
        torch.cat([deck.whole(lays).flatten(0, 1), rolls_again]),
    )


def _weights(scores: Tensor, axis: int) -> Tensor:
    logits = GAIN * scores.detach()
    return (logits - logits.amax(axis, keepdim=True)).clamp(min=_NEGLIGIBLE).exp()


def _chances(scores: Tensor, allowed: Tensor | int, axis: int) -> Tensor:
    """The policy over a choice that may follow, and zeros if nothing is allowed."""
    weights = _weights(scores, axis) * allowed
    return weights / weights.sum(axis, keepdim=True).clamp(min=1e-30)


def _expected(scores: Tensor, allowed: Tensor | int, axis: int) -> Tensor:
    return (_chances(scores, allowed, axis) * scores).sum(axis)
