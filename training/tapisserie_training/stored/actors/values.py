"""The actor of `champion-3`. It values each move by planning on the board.

1. It reads each opponent and episode, and sums them up.
2. From those it says what each square is worth, and plans some rolls ahead: one for each opponent.
3. To stop on a square scores what the square does, and what lies ahead of it. Where the seat would
   choose again (an exchange, the lion, the crow, a dog), the best of those choices is added.
4. A factor turns a score into a logit.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from tapisserie_training.graph import GraphInput
from tapisserie_training.stored.actors import values_reading as reading
from tapisserie_training.stored.actors.planning import CHANNELS, GAIN, Plan, one_roll, plan
from tapisserie_training.stored.actors.values_reading import KINDS, Shown, shown
from tapisserie_training.stored.actors.values_scoring import Choices, scores_of

HOPS = 3
_TINY = 1e-4
_TERMS = 1 + CHANNELS  # of a landing's score: a constant, and a weight for each channel


class _Reading(NamedTuple):
    pairs: Tensor  # [row, opponent, episode, unit]
    episodes: Tensor  # [row, episode, unit]
    rivals: Tensor  # [row, opponent, unit]
    summary: Tensor  # [row, unit]


class ValueNetwork(nn.Module):
    """`forward(GraphInput) -> logits`. No weight belongs to one square, episode, card or seat."""

    reads, memory = "graph", True

    def __init__(self, width: int) -> None:
        super().__init__()
        wide = 3 * width
        self.pair = nn.Linear(reading.OF_A_PAIR, width, bias=False)
        self.own_episode = nn.Linear(reading.OF_AN_EPISODE, 2 * width)
        self.seat = nn.Linear(reading.OF_A_SEAT, 2 * width)
        self.episode = nn.Linear(2 * width, width, bias=False)
        self.rival = nn.Linear(width, width, bias=False)
        self.summary = nn.Linear(3 * width + reading.OF_A_SEAT + reading.OF_THE_TABLE, wide)
        self.deeper = nn.Linear(wide, wide)
        self.hand_back = nn.Linear(wide, 2 * width)
        self.second_look = nn.Linear(width, width, bias=False)

        self.plan_kinds = nn.Linear(wide, (KINDS + 1) * 2 * CHANNELS)
        self.plan_episodes = nn.Linear(width, 2 * 2 * CHANNELS)
        self.plan_rivals = nn.Linear(width, KINDS)
        self.under_rival = nn.Linear(width + CHANNELS, width)
        self.informed = nn.Linear(wide + width + CHANNELS, wide)
        self.episode_to_pair = nn.Linear(width, width, bias=False)
        self.rival_to_pair = nn.Linear(width, width, bias=False)

        self.of_kinds = nn.Linear(wide, (KINDS + 1) * _TERMS)
        self.of_episodes = nn.Linear(width, 3 * _TERMS)
        self.of_pairs = nn.Linear(width, 8)
        self.of_rivals = nn.Linear(width, 2 + CHANNELS)
        self.curves = nn.Linear(wide, 3)

    def forward(self, seen: GraphInput) -> Tensor:
        given = shown(seen)
        read = self._read(given, seen.open[..., None])
        planned = self._plan(seen, given.labels, read)
        usual = planned.ahead.mean(1, keepdim=True)
        # [row, term, square]: a constant, and how each channel's plan differs from its mean.
        basis = pad((planned.ahead - usual).transpose(1, 2) / GAIN, (0, 0, 1, 0), value=1.0)
        under_pawns = seen.square @ basis.transpose(1, 2)

        rivals = self.under_rival(torch.cat([read.rivals, under_pawns[:, 1:, 1:]], 2)).relu_()
        found = torch.cat([read.summary, rivals.mean(1), usual[:, 0] / (2 * GAIN)], 1)
        summary = read.summary + self.informed(found).relu()
        of_kinds = self.of_kinds(summary)[:, _TERMS:]
        own, asking = self.of_episodes(read.episodes).split([2 * _TERMS, _TERMS], 2)
        by_label = torch.cat([of_kinds, own.flatten(1)], 1).unflatten(1, (-1, _TERMS))
        stops = (by_label @ basis).gather(1, given.labels[:, None])[:, 0]
        stops = stops + (planned.by_square - planned.by_square.mean(1, keepdim=True))

        pairs = read.pairs + self.episode_to_pair(read.episodes)[:, None]
        pairs = pairs.add_(self.rival_to_pair(rivals)[:, :, None]).relu_()
        of_pairs = self.of_pairs(pairs).split([1, 1, 1, 1, 1, 1, 2], 3)
        leaning, sharpening, appetite, by_belief, by_proof, dogs, wanted = of_pairs
        held = given.counted * (leaning + sharpening * given.counted).clamp(-8, 8).exp()
        beliefs = held / (1 + _TINY + (held - given.counted).sum(1, keepdim=True))
        # A card that is sure to be there is half won already, so its hit may gain less.
        likely = beliefs.detach()
        gains = 4 * softplus(appetite + by_belief * (3 * likely) + by_proof * (3 * seen.shown_held))
        crows, spite, sending = self.of_rivals(rivals).split([1, 1, CHANNELS], 2)
        wishes = torch.cat([self.plan_rivals(rivals), wanted.flatten(2)], 2)
        prospects = one_roll(seen, wishes, given.labels) / GAIN
        sends = sending @ basis[:, 1:] - softplus(spite) * prospects
        choices = Choices(
            stops=stops,
            asks=likely * gains,
            askings=(asking @ basis).sigmoid(),
            crows=softplus(crows[:, :, 0]),
            dogs=softplus(dogs[..., 0]),
            sends=sends - (sends * seen.square[:, 1:]).sum(2, keepdim=True),
        )
        gain = 3 * (softplus(self.curves(summary)[:, :1]) + 0.1)
        return gain * scores_of(choices, seen, given)

    def _plan(self, seen: GraphInput, labels: Tensor, read: _Reading) -> Plan:
        heads = self.plan_kinds(read.summary), self.plan_episodes(read.episodes).flatten(1)
        both = torch.cat(heads, 1).unflatten(1, (-1, 2, CHANNELS))
        mix, no_roll = (both[:, 0] + 1) / (CHANNELS * GAIN), seen.square[:, 0]
        return plan(seen, both[:, 1:], labels, mix, no_roll, HOPS)

    def _read(self, given: Shown, is_open: Tensor) -> _Reading:
        for_pairs, alone = self.own_episode(given.episodes).chunk(2, 2)
        of_rivals, seats = self.seat(given.seats[:, 1:]).chunk(2, 2)
        pairs = self.pair(given.pairs).add_(for_pairs[:, None]).add_(of_rivals[:, :, None]).relu_()
        of_anyone = torch.cat([pairs.mean(1), pairs.amax(1)], 2)
        episodes = self.episode(of_anyone).add_(alone).relu_() * is_open
        weights = is_open.transpose(1, 2) / 4
        rivals = (self.rival((weights[:, None] @ pairs)[:, :, 0]) + seats).relu_()
        pooled = (weights @ episodes)[:, 0], rivals.mean(1), rivals.amax(1)
        summary = self.summary(torch.cat([*pooled, given.seats[:, 0], given.table], 1)).relu_()
        summary = summary + self.deeper(summary).relu_()
        to_episodes, to_rivals = self.hand_back(summary)[:, None].chunk(2, 2)
        episodes = self.second_look(episodes).add_(to_episodes).relu_()
        return _Reading(pairs, episodes, (rivals + to_rivals).relu_(), summary)
