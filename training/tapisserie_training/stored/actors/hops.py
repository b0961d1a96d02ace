"""The `GraphNetwork` of release 0.3.0, which plans on the board at every call."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from tapisserie_env.board import Kind
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.kernel.state import OPPONENTS, Phase
from tapisserie_env.utils.arguments import flag, whole_number
from tapisserie_env.utils.errors import InputError
from tapisserie_training.graph import GraphInput, Judgement
from tapisserie_training.graph.network import ILLEGAL
from tapisserie_training.stored.actors.planning import CHANNELS, GAIN, plan

MAX_HOPS = 64
_COUNTS = EPISODE_SIZE + 1


class HopNetwork(nn.Module):
    """`forward(GraphInput) -> Judgement`. With `hops=0` it knows nothing of the passages.

    With `notes`, `forward` also takes so many numbers for each card: [row, episode, card, note].
    """

    reads = "graph"

    def __init__(self, width: int = 32, hops: int = 3, memory: bool = True, notes: int = 0) -> None:
        super().__init__()
        width, wide = whole_number(width, "width", 1, 4096), 3 * width
        self.hops, self.memory = whole_number(hops, "hops", 0, MAX_HOPS), flag(memory, "memory")
        facts, bounds = (5, 2 * _COUNTS) if memory else (3, 0)  # of a card; of an episode
        self.notes = whole_number(notes, "notes", 0, 4096)
        facts, mine, seat = facts + self.notes, _COUNTS + 4, 7
        self.rival = nn.Linear(facts + bounds + 3 + mine + seat, width)
        self.episode = nn.Linear(width + mine, width)
        self.summary = _layers(width + 2 * seat + len(Phase) + 7, wide, wide)
        self.hand_back = nn.Linear(wide, width)
        self.second_look = nn.Linear(width, width)

        self.on_episode_squares = nn.Linear(width, 2 * 2 * CHANNELS)
        self.on_other_squares = nn.Linear(wide, len(Kind) * 2 * CHANNELS)
        self.mix = nn.Linear(wide, 3 * CHANNELS)
        self.ask = nn.Linear(width, facts + 1)
        self.pick = nn.Linear(width + CHANNELS, 2)
        self.dog = nn.Linear(width, 1)
        self.value = nn.Sequential(_layers(wide + 2 * CHANNELS, wide), nn.Linear(wide, 1))
        # Sums over five cards, or over facts, are far quicker as products with these.
        self.by_fact = nn.Buffer(
            torch.eye(facts).repeat_interleave(EPISODE_SIZE, 0) / 2, persistent=False
        )
        self.by_card = nn.Buffer(2 * torch.eye(EPISODE_SIZE).repeat(facts, 1), persistent=False)
        for layer in (self.rival, self.episode, self.second_look):
            nn.init.kaiming_normal_(layer.weight)
        for head in (self.mix, self.ask, self.pick, self.dog, self.value[1]):
            for weights in head.parameters():
                nn.init.zeros_(weights)
        nn.init.constant_(self.mix.bias[:CHANNELS], 1 / CHANNELS)

    def forward(self, seen: GraphInput, notes: Tensor | None = None) -> Judgement:
        cards = self._card_facts(seen)
        if (0 if notes is None else notes.shape[-1]) != self.notes:
            raise InputError(f"this GraphNetwork takes {self.notes} notes for each card")
        if notes is not None:
            by_note = notes.transpose(2, 3).flatten(2)[:, None]
            cards = torch.cat([cards, by_note.expand(*cards.shape[:3], -1)], 3)
        rivals, episodes, summary = self._read(seen, cards)
        slots = (seen.in_play.cumsum(1).long() - 1).clamp(min=0)  # by episode: its place in fields
        rows, squares = summary.shape[0], seen.kinds.shape[1]
        heads = self.on_other_squares(summary), self.on_episode_squares(episodes).flatten(1)
        table = torch.cat(heads, 1).reshape(rows, -1, 2, CHANNELS)
        mix = self.mix(summary).reshape(rows, 3, CHANNELS)
        has_rolled = _has_rolled(seen)
        ends = torch.where(has_rolled[:, None], seen.action_mask[:, :squares], 1).to(table.dtype)
        planned = plan(seen, table, _labels(seen, slots), mix[:, :2], ends, self.hops)
        under_pawns = planned.under_pawns / GAIN

        rivals = (rivals + episodes[:, None]).relu_()
        logits = torch.cat(
            [
                planned.by_square,
                self._asks(rivals, cards, slots),
                self._picks(seen, rivals, under_pawns),
                self.dog(episodes)[..., 0].gather(1, slots),
            ],
            dim=1,
        )
        # What lies ahead of my pawn is a mean over the faces, and the mask shows this face.
        surprise = planned.this_roll / GAIN - under_pawns[:, 0]
        luck = has_rolled * (surprise * mix[:, 2]).sum(1) / GAIN
        value = self.value(torch.cat([summary, under_pawns[:, 0], under_pawns[:, 1:].mean(1)], 1))
        return Judgement(
            torch.where(seen.action_mask != 0, logits, ILLEGAL), value[:, 0] + luck, luck
        )

    appraise = forward  # for a module of the user's that holds one

    def _card_facts(self, seen: GraphInput) -> Tensor:
        """[row, opponent, episode, fact and card]."""
        if hasattr(seen, "may_hold") != self.memory:
            raise InputError(f"this GraphNetwork reads the view of memory={self.memory}")
        if not self.memory:
            return torch.cat([seen.asked_for, seen.shown_held, seen.shown_lacking], 3)[:, 1:]
        in_pile = seen.may_be_in_pile[:, None].expand_as(seen.may_hold)
        elsewhere = seen.may_hold.sum(1, keepdim=True) - seen.may_hold
        return torch.cat([seen.may_hold, in_pile, elsewhere, seen.clues, seen.shown_held], 3)

    def _read(self, seen: GraphInput, cards: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A vector for each opponent and episode, one for each episode, and one for the table."""
        holdings = torch.stack([seen.places, seen.taken, seen.laid], 3)
        mine = torch.cat([seen.count, seen.open[..., None], holdings[:, 0]], 2)
        scores, turn_order = seen.laid.sum(2) / 4, 1 / torch.ones_like(seen.skips).cumsum(1)
        by_seat = seen.to_act, seen.target, seen.leader, seen.skips, seen.hand_size
        seats = torch.stack([*by_seat, scores, turn_order], 2)

        known = [cards @ self.by_fact, holdings[:, 1:]]
        known += [seen.at_least, seen.at_most] if self.memory else []
        shared = mine[:, None], seats[:, 1:, None]
        known += [part.expand(*cards.shape[:3], -1) for part in shared]
        rivals = self.rival(torch.cat(known, 3)).relu_()
        episodes = self.episode(torch.cat([rivals.mean(1), mine], 2)).relu_()

        target = seen.episodes_to_win.cumsum(1).sum(1) / 8
        rules = seen.exact_roll, seen.draw_needs_place, seen.crow_robs_self, target
        sizes = seen.pile_size, seen.open.sum(1) / 8, turn_order[:, -1]
        table = seats[:, 0], seats[:, 1:].mean(1), seen.phase, torch.stack([*rules, *sizes], 1)
        summary = self.summary(torch.cat([episodes.sum(1) / 4, *table], 1))
        episodes = (self.second_look(episodes) + self.hand_back(summary)[:, None]).relu_()
        return rivals, episodes, summary

    def _asks(self, rivals: Tensor, cards: Tensor, slots: Tensor) -> Tensor:
        weights = self.ask(rivals)
        scores = (weights[..., 1:] @ self.by_fact.T * cards) @ self.by_card + weights[..., :1]
        by_id = scores.gather(
            2, slots[:, None, :, None].expand(-1, scores.shape[1], -1, EPISODE_SIZE)
        )
        return pad(by_id.flatten(2), (0, 0, 0, OPPONENTS - scores.shape[1])).flatten(1)

    def _picks(self, seen: GraphInput, rivals: Tensor, under_pawns: Tensor) -> Tensor:
        both = self.pick(torch.cat([rivals.mean(2), under_pawns[:, 1:]], 2))
        scores = torch.where(seen.phase[:, Phase.CROW.value, None] != 0, both[..., 0], both[..., 1])
        return pad(scores, (0, OPPONENTS - scores.shape[1]))


def _labels(seen: GraphInput, slots: Tensor) -> Tensor:
    """[row, square]: its kind, or a label of its own for each episode's place and zoom."""
    shifts = len(Kind) - Kind.PLACE.value + 2 * slots
    # The squares of an episode that is not in the game do nothing, like the start.
    shifts = pad(torch.where(seen.in_play != 0, shifts, -len(Kind)), (1, 0))
    return (seen.kinds + shifts.gather(1, seen.episodes + 1)).clamp(min=Kind.START.value)


def _has_rolled(seen: GraphInput) -> Tensor:
    """A pawn that was sent to a lion walks from there, which a hop does not foresee."""
    on_lion = (seen.square[:, 0] * seen.kinds).sum(1) == Kind.LION.value
    return (seen.phase[:, Phase.MOVE.value] * seen.to_act[:, 0] != 0) & ~on_lion


def _layers(*sizes: int) -> nn.Sequential:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in itertools.pairwise(sizes)]
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU(inplace=True))))
