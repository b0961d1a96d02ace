"""A small network that says what it wants. The board's prospects say where that lies.

1. It reads each episode beside each opponent, sums up the table, and looks at each again.
2. It gives each target a worth, and a weight for each of its prospects.
3. `scoring.py` turns those into a score for each action, which is its logit.
4. Scores are values too: the position is worth a level, plus a slope times the score to expect.

No weight belongs to one square, episode, card or seat, so one network plays any game.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from tapisserie_env.utils.arguments import flag, whole_number
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features.prospects import FIRST_KIND, HORIZONS, TARGETS
from tapisserie_training.graph import facts
from tapisserie_training.graph.facts import BY_EPISODE, BY_KIND, Facts, RowsLast, facts_of, shares
from tapisserie_training.graph.inputs import GraphInput
from tapisserie_training.graph.scoring import GAIN, Deck, Wants, scores_of

ILLEGAL = -1e8  # the logit of an action that the mask forbids
_PROSPECT_SCALE = 3.0  # so that a prospect's weight learns as quickly as a target's worth
_KINDS = TARGETS - FIRST_KIND


class Judgement(NamedTuple):
    logits: Tensor  # [row, action]
    value: Tensor  # [row]: for the observing seat
    luck: Tensor  # [row]: what the die that was just rolled adds to it; its mean over faces is 0


class Appraisal(NamedTuple):
    """A judgement, and two more things that a trainer can teach."""

    logits: Tensor
    value: Tensor
    luck: Tensor
    worths: Tensor  # [row, action]: less their mean under the policy, what each adds to the value
    beliefs: Tensor  # [row, opponent, card]: the chance that it holds the card


class _Reading(NamedTuple):
    pairs: Tensor  # [unit, episode, opponent, row]
    episodes: Tensor  # [unit, episode, row]
    rivals: Tensor  # [unit, opponent, row]
    summary: Tensor  # [unit, row]


class _Layer(nn.Linear):
    """Along the first axis, since rows come last."""

    def forward(self, given: Tensor) -> Tensor:
        found = self.weight @ given.flatten(1)
        found = found if self.bias is None else found.add_(self.bias[:, None])
        return found.view(-1, *given.shape[1:])


class GraphNetwork(nn.Module):
    """`forward(GraphInput) -> Judgement`. It is shown `hops` of the board's three horizons.

    With `notes`, `forward` also takes so many numbers for each card: [row, episode, card, note].
    """

    reads = "graph"

    def __init__(self, width: int = 32, hops: int = 3, memory: bool = True, notes: int = 0) -> None:
        super().__init__()
        width, wide = whole_number(width, "width", 1, 4096), 3 * width
        self.hops, self.memory = whole_number(hops, "hops", 0, HORIZONS), flag(memory, "memory")
        self.notes = whole_number(notes, "notes", 0, 4096)
        of_a_card = facts.OF_A_CARD + self.notes
        of_a_pair = facts.OF_A_PAIR + facts.BOUNDS * memory + of_a_card
        self.own_episodes = _Layer(facts.OF_AN_EPISODE, 2 * width)
        self.their_episodes = _Layer(of_a_pair, width, bias=False)
        self.pairs_to_episodes = _Layer(width, width, bias=False)
        self.rivals = _Layer(facts.OF_A_RIVAL + width, width)
        self.summary = _Layer(facts.OF_THE_TABLE + 3 * width, wide)
        self.deeper = _Layer(wide, wide)
        self.hand_back = _Layer(wide, 2 * width)
        self.second_look = _Layer(width, width, bias=False)
        self.rivals_to_pairs = _Layer(width, width, bias=False)

        self.of_episodes = _Layer(width, 4 + 2 * BY_EPISODE)
        self.of_pairs = _Layer(width, 2 + BY_EPISODE + of_a_card)
        self.of_rivals = _Layer(width, 2 + BY_KIND)
        self.of_table = _Layer(wide, 2 + _KINDS + 2 * BY_KIND)
        with torch.no_grad():
            for head in (self.of_episodes, self.of_pairs, self.of_rivals, self.of_table):
                head.weight.mul_(0.1)
                head.bias.zero_()
        shown = (torch.arange(HORIZONS) < hops).float().repeat(TARGETS)
        self.horizons = nn.Buffer(shown, persistent=False)

    @classmethod
    def shaped_like(cls, weights: Mapping[str, Tensor], hops: int) -> Self | None:
        """A new one that these weights fit, if they are of such a network at all."""
        if not weights.keys() >= {"their_episodes.weight", "of_pairs.weight"}:
            return None
        width, of_a_pair = weights["their_episodes.weight"].shape
        of_a_card = len(weights["of_pairs.weight"]) - 2 - BY_EPISODE
        memory = of_a_pair > facts.OF_A_PAIR + of_a_card
        return cls(width, hops, memory, notes=of_a_card - facts.OF_A_CARD)

    def forward(self, seen: GraphInput, notes: Tensor | None = None) -> Judgement:
        return Judgement(*self.appraise(seen, notes)[:3])

    def appraise(self, seen: GraphInput, notes: Tensor | None = None) -> Appraisal:
        if hasattr(seen, "may_hold") != self.memory:
            raise InputError(f"this GraphNetwork reads the view of memory={self.memory}")
        if (0 if notes is None else notes.shape[-1]) != self.notes:
            raise InputError(f"this GraphNetwork takes {self.notes} notes for each card")
        deck = Deck(seen)
        given = facts_of(RowsLast(seen), deck.numbers, self.horizons, notes)
        read, is_open = self._read(given), given.episodes[-1]

        # The constants start it off with sense: to lay is better than to take a place card.
        of_episodes = self.of_episodes(read.episodes) * is_open
        (place, zoom, to_ask, appetite), toward_episodes = of_episodes.tensor_split([4])
        of_pairs = self.of_pairs(read.pairs) * is_open[:, None]
        (rivalry, dogs), away_from_episodes, leanings = of_pairs.tensor_split([2, 2 + BY_EPISODE])
        (crows, sends), away_from_kinds = self.of_rivals(read.rivals).tensor_split([2])
        (level, slope), kinds, toward_kinds = self.of_table(read.summary).tensor_split(
            [2, 2 + _KINDS]
        )

        leaning = (leanings[:, None] * given.cards).sum(0)
        beliefs = shares(given.odds * (2 * leaning).clamp(-8, 8).exp(), given.pile_odds)
        hits = beliefs.detach()  # they learn from the true hands alone
        own = (
            toward_episodes.unflatten(0, (-1, 2)).transpose(1, 2),
            toward_kinds.unflatten(0, (-1, 2)),
        )
        wants = Wants(
            places=1 + 2 * place,
            zooms=3 + 4 * zoom,
            kinds=2 * kinds,
            asks=to_ask[:, None] + hits * (2 + 2 * appetite[:, None] + rivalry),
            hits=hits,
            crows=crows,
            dogs=dogs,
            sends=sends,
            toward_episodes=_PROSPECT_SCALE * torch.cat([own[0], away_from_episodes], 2),
            toward_kinds=_PROSPECT_SCALE * torch.cat([own[1], away_from_kinds], 1),
        )
        scores = scores_of(wants, given, seen, deck, self.horizons)
        slope = 0.01 * slope.clamp(-5, 3).exp()
        return Appraisal(
            logits=torch.add(
                ILLEGAL * (1 - seen.action_mask.to(level)), scores.actions, alpha=GAIN
            ),
            value=0.4 + 0.5 * level + slope * scores.expected,
            luck=slope * scores.surprise,
            worths=slope[:, None] * scores.actions,
            beliefs=deck.by_card(beliefs),
        )

    def _read(self, given: Facts) -> _Reading:
        is_open = given.episodes[-1]
        for_pairs, alone = self.own_episodes(given.episodes).chunk(2)
        theirs = self.their_episodes(torch.cat([given.pairs, given.cards.sum(1) / 2]))
        pairs = theirs.add_(for_pairs[:, :, None]).mul_(is_open[:, None]).relu_()
        episodes = self.pairs_to_episodes(pairs.mean(2)).add_(alone).mul_(is_open).relu_()
        rivals = self.rivals(torch.cat([given.rivals, 0.3 * pairs.sum(1)])).relu_()
        pooled = 0.3 * episodes.sum(1), episodes.amax(1), rivals.mean(1)
        summary = self.summary(torch.cat([given.table, *pooled])).relu_()
        summary = summary + self.deeper(summary).relu_()

        to_episodes, to_rivals = self.hand_back(summary)[:, None].chunk(2)
        episodes = episodes + self.second_look(episodes).add_(to_episodes).relu_()
        rivals = (rivals + to_rivals).relu_()
        pairs = (pairs + self.rivals_to_pairs(rivals)[:, None]).relu_()
        return _Reading(pairs, episodes, rivals, summary)


def logits_of(returned: Any) -> Any:
    return returned.logits if isinstance(returned, Judgement | Appraisal) else returned
