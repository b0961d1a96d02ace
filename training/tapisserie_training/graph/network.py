"""A small network that says what it wants. The board's prospects say where that lies.

1. It guesses who holds each card, and from that who will lay each episode.
2. It reads each episode beside each opponent, sums up the table, and looks at each again.
3. It gives each effect of a stop a worth, and each prospect a weight.
4. `scoring.py` turns those into a score for each action, which is its logit.
5. Scores are values too: the position is worth a level, plus a slope times the score to expect.

No weight belongs to one square, episode, card or seat, so one network plays any game.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.utils.arguments import flag, whole_number
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features import facts
from tapisserie_policies.features.choices import BARRED, Effect
from tapisserie_policies.features.prospects import FIRST_KIND, HORIZONS, TARGETS
from tapisserie_training.graph.inputs import GraphInput
from tapisserie_training.graph.scoring import EFFECTS, PLANS, Wants, scores_of

_BY_EPISODE, _BY_KIND = 2 * HORIZONS, (TARGETS - FIRST_KIND) * HORIZONS  # prospects
ILLEGAL = BARRED  # the logit of an action that the mask forbids
OWN_STRENGTH = 3  # the output of `of_table` that moves the chance of winning, and no score
_OF_BELIEFS, _ASK_TERMS = 3, 5
_FITTING = 1.5  # above 1, so that one step does what several of proportional fitting would
_EPISODES_WANTS = [2 * (1 + PLANS), PLANS * _BY_EPISODE]
_TABLES_WANTS = [len(Effect) * (1 + PLANS), PLANS * _BY_KIND]
# Logits for a unit of a layer's output, so that each kind of score learns as quickly as the others.
_OF_A_PLACE, _OF_A_LAY, _OF_A_STOP, _OF_A_PROSPECT, _OF_A_CHOICE = 6.0, 12.0, 6.0, 9.0, 3.0


class Judgement(NamedTuple):
    """What a network returns if it is its own critic."""

    logits: Tensor  #: [row, action]
    value: Tensor  #: [row]: the return that the observing seat can expect
    luck: Tensor  #: [row]: what the die just rolled adds to the value; zeros will do


class Appraisal(NamedTuple):
    """A judgement, and what else a trainer can teach."""

    logits: Tensor
    value: Tensor
    luck: Tensor
    worths: Tensor  #: [row, action]: less their mean under the policy, what each adds to the value
    beliefs: Tensor  #: [row, holder, card]: the holders are the pile, and then the opponents
    claims: Tensor  #: [row, seat, episode]: the chance that the seat lays it, or has
    win_odds: Tensor  #: [row]: the log-odds that the observing seat wins
    odds_slope: Tensor  #: [row]: what a logit adds to them
    threats: Tensor  #: [row, opponent]: the chance that it wins, if the observer does not
    stakes: Tensor  #: [row]: the size of the error to expect in the value


class _Reading(NamedTuple):
    pairs: Tensor  # [row, opponent, episode, unit]
    episodes: Tensor  # [row, 1, episode, unit]
    rivals: Tensor  # [row, opponent, unit]
    summary: Tensor  # [row, unit]
    claims: Tensor
    leads: Tensor  # [row, opponent, 1]: over the observer, in episodes, as it expects to end


class GraphNetwork(nn.Module):
    """Our network, which plays any game: `forward(GraphInput)` returns a `Judgement`.

    `width` is the number of units in a layer, and `hops` is how many of the board's three horizons
    it is shown. `memory` says which observation it reads. With `notes`, `forward` also takes that
    many numbers for each card, as [row, episode, card, note].
    """

    reads = "graph"

    def __init__(self, width: int = 32, hops: int = 3, memory: bool = True, notes: int = 0) -> None:
        super().__init__()
        width, wide = whole_number(width, "width", 1, 4096), 3 * width
        self.width = width
        self.hops, self.memory = whole_number(hops, "hops", 0, HORIZONS), flag(memory, "memory")
        self.notes = whole_number(notes, "notes", 0, 4096)
        self.leanings = nn.Parameter(torch.zeros(facts.SITUATIONS))
        self.of_notes = nn.Linear(self.notes, 1, bias=False) if self.notes else None

        self.own_episodes = nn.Linear(facts.OF_AN_EPISODE + _OF_BELIEFS, 2 * width, bias=False)
        self.their_episodes = nn.Linear(facts.OF_A_PAIR + _OF_BELIEFS, width, bias=False)
        self.pairs_to_episodes = nn.Linear(width, width, bias=False)
        self.own_claims = nn.Linear(width, 1, bias=False)
        self.their_claims = nn.Linear(width, 1, bias=False)
        self.rivals = nn.Linear(facts.OF_A_RIVAL + 2 + width, width)
        self.summary = nn.Linear(facts.OF_THE_TABLE + 1 + 4 * width, wide)
        self.deeper = nn.Linear(wide, wide)
        self.hand_back = nn.Linear(wide, 2 * width)
        self.second_look = nn.Linear(width, width, bias=False)
        self.rivals_again = nn.Linear(width, width, bias=False)
        self.rivals_to_pairs = nn.Linear(width, width, bias=False)
        self.episodes_to_pairs = nn.Linear(width, width, bias=False)

        self.of_episodes = nn.Linear(width, sum(_EPISODES_WANTS))
        self.of_pairs = nn.Linear(width, 2 + _BY_EPISODE)
        self.of_asks = nn.Linear(width, _ASK_TERMS)
        self.of_rivals = nn.Linear(width, 3 + _BY_KIND)
        self.of_table = nn.Linear(wide, 5 + sum(_TABLES_WANTS))
        self.of_odds = nn.Linear(wide, 1)
        with torch.no_grad():
            heads = self.of_episodes, self.of_pairs, self.of_asks, self.of_rivals, self.of_table
            for head in heads:
                head.weight.mul_(0.1)
                head.bias.zero_()
            self.of_asks.bias[1] = 1  # it starts by liking a hit
            self.of_odds.weight.zero_()
            self.of_odds.bias.zero_()
        self.sees = nn.Buffer(torch.tensor([self.hops, self.memory]))  # which no shape tells
        shown = (torch.arange(HORIZONS) < hops).float().repeat(TARGETS)
        self.horizons = nn.Buffer(_OF_A_PROSPECT * shown, persistent=False)
        scales, usual = _stops_at_first()
        self.scales = nn.Buffer(scales, persistent=False)
        self.usual = nn.Buffer(usual, persistent=False)

    @classmethod
    def shaped_like(cls, weights: Mapping[str, Tensor]) -> Self | None:
        """For our own code: a new one that these weights fit, if any does."""
        if not weights.keys() >= {"second_look.weight", "leanings", "sees"}:
            return None
        (hops, memory), notes = weights["sees"].tolist(), weights.get("of_notes.weight")
        width = len(weights["second_look.weight"])
        return cls(width, hops, bool(memory), 0 if notes is None else notes.numel())

    @property
    def knows_its_chances(self) -> bool:
        """For our own code. Only a trainer that teaches `win_odds` moves these weights."""
        return bool(self.of_odds.weight.any())

    def forward(self, seen: GraphInput, notes: Tensor | None = None) -> Judgement:
        return Judgement(*self.appraise(seen, notes)[:3])

    def appraise(self, seen: GraphInput, notes: Tensor | None = None) -> Appraisal:
        """What `forward` returns, with each action's worth and the network's forecasts."""
        if seen.shows_memory not in (None, self.memory):
            raise InputError(f"this GraphNetwork reads the view of memory={self.memory}")
        if (0 if notes is None else notes.shape[-1]) != self.notes:
            raise InputError(f"this GraphNetwork takes {self.notes} notes for each card")
        beliefs = self._beliefs(seen, notes)
        # Only the true hands teach them.
        by_card = beliefs.detach().reshape(*beliefs.shape[:2], EPISODES, EPISODE_SIZE)
        read = self._read(seen, by_card)

        outlook = self.of_table(read.summary).split([1, 1, 1, 1, 1, *_TABLES_WANTS], 1)
        level, slope, stakes, own_strength, certainty, *of_table = outlook
        strength, enmity, of_rivals = self.of_rivals(read.rivals).split([1, 1, 1 + _BY_KIND], 2)
        strengths = strength + certainty.clamp(-3, 3).exp()[:, None] * read.leads
        threats, odds = strengths.softmax(1), own_strength - strengths.logsumexp(1)
        # To hinder a rival is worth more the likelier it is to win.
        enmity = (2 * enmity).sigmoid() * (0.5 + 3 * threats)
        wants = self._wants(seen, read, by_card[:, 1:], of_table, enmity * of_rivals, enmity)
        scores = scores_of(wants, seen)

        chance, odds_slope = odds.sigmoid(), 0.01 * self.of_odds(read.summary).exp()
        in_doubt = 0.1 + chance * (1 - chance)
        slope = 0.01 * slope.clamp(-5, 3).exp() * in_doubt
        return Appraisal(
            logits=scores.actions + seen.action_bars,
            value=(chance + 0.3 * level + slope * scores.expected)[:, 0],
            luck=(slope * scores.surprise)[:, 0],
            worths=slope * scores.actions,
            beliefs=beliefs,
            claims=read.claims,
            win_odds=(odds + odds_slope * scores.expected.detach())[:, 0],
            odds_slope=odds_slope[:, 0],
            threats=threats.flatten(1),
            stakes=(0.15 * stakes.clamp(-3, 3).exp() * in_doubt.detach())[:, 0],
        )

    def _wants(
        self,
        seen: GraphInput,
        read: _Reading,
        hits: Tensor,
        of_table: list[Tensor],
        of_rivals: Tensor,
        enmity: Tensor,
    ) -> Wants:
        of_episodes = self.of_episodes(read.episodes) * seen.is_open[..., None]
        places_and_lays, toward_episodes = of_episodes.split(_EPISODES_WANTS, 3)
        of_pairs, *of_asks = _outputs_first(read.pairs, self.of_pairs, self.of_asks).split(
            [2 + _BY_EPISODE] + [1] * _ASK_TERMS
        )
        rivalry, dogs, away = (of_pairs * (enmity * seen.is_open)).split([1, 1, _BY_EPISODE])
        crows, away_from_kinds = of_rivals.split([1, _BY_KIND], 2)
        other_stops, toward_kinds = of_table

        # An ask is worth a curve in its chance of a hit, and what a miss would bring to light.
        to_ask, appetite, bend, if_held, if_known = of_asks
        hit = _last_first(hits)  # [card, row, opponent, episode]
        asks = to_ask + hit * (2 * appetite + rivalry + bend * hit)
        held, known = (_last_first(each.sum(1, keepdim=True)) for each in (hits, hits * hits))
        asks += if_held * held + if_known * known
        places_and_lays = places_and_lays.transpose(2, 3).reshape(-1, 1 + PLANS, 2 * EPISODES)
        stops = torch.cat([places_and_lays, other_stops.reshape(-1, 1 + PLANS, len(Effect))], 2)
        effects, blends = (self.usual + self.scales * stops).split([1, PLANS], 1)
        toward_episodes = toward_episodes.reshape(-1, EPISODES, PLANS, _BY_EPISODE).transpose(1, 2)
        by_episode = torch.cat([toward_episodes, away.permute(1, 2, 3, 0)], 1)
        by_kind = torch.cat([toward_kinds.reshape(-1, PLANS, _BY_KIND), away_from_kinds], 1)
        toward = torch.cat([by_episode.reshape(*by_episode.shape[:2], -1), by_kind], 2)
        holds_place = seen.pair_facts[..., 0]
        return Wants(
            effects=effects.flatten(1),
            blends=blends,
            asks=_OF_A_CHOICE * asks.permute(1, 2, 3, 0).flatten(1),
            hits=hits.flatten(1),
            crows=_OF_A_CHOICE * crows.flatten(1),
            dogs=_OF_A_CHOICE * (dogs * holds_place).sum((0, 2)),
            toward=toward * self.horizons,
        )

    def _beliefs(self, seen: GraphInput, notes: Tensor | None) -> Tensor:
        situations = seen.card_situations
        leanings = (2 * self.leanings).exp().gather(0, situations.reshape(-1))
        odds = seen.card_odds * leanings.view_as(situations)
        if self.of_notes is not None and notes is not None:
            places = (seen.in_play[0].cumsum(0).long() - 1).clamp(min=0)  # notes skip the others
            noted = self.of_notes(notes).index_select(1, places).flatten(1)[:, None]
            odds = torch.cat([odds[:, :1], odds[:, 1:] * (4 * noted).clamp(-8, 8).exp()], 1)
        # Each card has one holder, and each holder has so many cards.
        guess = _shared_among_holders(odds)
        misfit = (seen.card_counts + 0.01) / (guess.sum(2, keepdim=True) + 0.01)
        return _shared_among_holders(guess * misfit**_FITTING)

    def _read(self, seen: GraphInput, beliefs: Tensor) -> _Reading:
        held = beliefs.sum(3, keepdim=True), (beliefs * beliefs).sum(3, keepdim=True)
        summed = torch.cat([*held, beliefs.amax(3, keepdim=True)], 3)
        own = torch.cat([seen.episode_facts[:, None], summed[:, :1]], 3)
        width = self.width
        for_pairs, alone = (own @ half.T for half in self.own_episodes.weight.split(width))
        theirs = self.their_episodes(torch.cat([seen.pair_facts, summed[:, 1:]], 3))
        pairs = theirs.add_(for_pairs).relu_()
        episodes = self.pairs_to_episodes(pairs.sum(1, keepdim=True)).add_(alone).relu_()

        claims = torch.cat([self.own_claims(episodes), self.their_claims(pairs)], 1).squeeze(3)
        claims = (2 * claims).softmax(1) * seen.is_open + seen.has_laid
        forecasts = claims.sum(2, keepdim=True)
        leads = forecasts[:, 1:] - (own_forecast := forecasts[:, :1])
        of_rivals = seen.rival_facts, leads / 2, (2 * forecasts).softmax(1)[:, 1:]
        rivals = self.rivals(torch.cat([*of_rivals, 0.3 * pairs.sum(2)], 2)).relu_()
        pooled = [
            *(seen.table_facts, own_forecast.flatten(1) / 3),
            *(0.3 * episodes.sum((1, 2)), episodes.amax((1, 2))),
            *(rivals.mean(1), rivals.amax(1)),
        ]
        summary = self.summary(torch.cat(pooled, 1)).relu_()
        summary = summary + self.deeper(summary).relu_()

        to_episodes, to_rivals = self.hand_back(summary)[:, None].split(width, 2)
        episodes = episodes + self.second_look(episodes).add_(to_episodes[:, None]).relu_()
        rivals = rivals + self.rivals_again(rivals).add_(to_rivals).relu_()
        pairs = pairs + self.rivals_to_pairs(rivals)[:, :, None]
        pairs = pairs.add_(self.episodes_to_pairs(episodes)).relu_()
        return _Reading(pairs, episodes, rivals, summary, claims, leads)


def _shared_among_holders(odds: Tensor) -> Tensor:
    """A card that none of them may hold has zeros."""
    return odds / odds.sum(1, keepdim=True).clamp(min=1e-9)


def _last_first(numbers: Tensor) -> Tensor:
    """Arithmetic is several times slower where the last axis is as short as an episode."""
    return numbers.permute(3, 0, 1, 2).contiguous()


def _outputs_first(pairs: Tensor, *layers: nn.Linear) -> Tensor:
    """Several small layers as one product: [output, row, opponent, episode]."""
    weights, biases = (torch.cat([getattr(x, part) for x in layers]) for part in ("weight", "bias"))
    return _last_first(pairs @ weights.T) + biases[:, None, None, None]


def _stops_at_first() -> tuple[Tensor, Tensor]:
    """A scale for the heads, and what they are added to.

    Each has a column for each effect, and a row for its worth and then for the blend of each plan.
    Before training, the plans are for any stop, for a stop that rolls again, and for an ask.
    """
    scales, usual = (torch.zeros(1 + PLANS, EFFECTS) for _ in range(2))
    places, lays = slice(EPISODES), slice(EPISODES, 2 * EPISODES)
    scales[0], scales[1:] = _OF_A_STOP, 1
    scales[0, places], scales[0, lays] = _OF_A_PLACE, _OF_A_LAY
    # It starts with some sense: a place card is good, and to lay is better.
    usual[0, places], usual[0, lays] = 3, 9
    usual[1] = usual[2, lays] = usual[2, Effect.PLAY_AGAIN] = 1
    scales[1:, Effect.JUMP] = usual[1:, Effect.JUMP] = 0  # no pawn stays on the lion
    return scales, usual


def chances_of(found: Appraisal, seen: GraphInput) -> tuple[Tensor, Tensor]:
    """That the observer wins, and that it does after each action. The best has the position's."""
    wins = seen.action_bars.relu()
    scores = found.logits - wins
    fall = found.odds_slope[:, None] * (scores - scores.amax(1, keepdim=True))
    odds, after = found.win_odds + wins.amax(1), found.win_odds[:, None] + fall + wins
    return odds.sigmoid(), after.sigmoid()


def logits_of(returned: Any) -> Any:
    return returned.logits if isinstance(returned, Judgement | Appraisal) else returned
