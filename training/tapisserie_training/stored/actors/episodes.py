"""The actor of `champion-2`, on `features_v2`. It weighs each episode, then each way to serve one.

1. One layer reads each episode, and another each opponent. Their summary is handed back.
2. From each episode it learns what its place and its zoom are worth, and from the summary the
   other kinds of square: to stop on now, to roll onto next, and to be near.
3. A move is worth its square, plus the mean over the die's faces of a soft maximum over what each
   allows from there. An ask, a dog or a pick is scored from its columns, episode and opponent.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import FACES, OPPONENTS
from tapisserie_policies.stored.features_v2 import COLUMNS, VERSION, Features
from tapisserie_policies.stored.v2.layout import FIRST_KIND, TARGETS, Sequel
from tapisserie_policies.stored.v2.scoring import WINNING_SCORE, Worth

_TABLE, _SEAT, _EPISODE, _MOVE, _, _INTERACTION, _ = map(len, COLUMNS.values())
_SEQUELS = len(Sequel)
_LARGEST_WORTH = 12.0  # of a landing, which is raised to an exponent
_SCORE_SCALE = 4.0


class Reading(NamedTuple):
    """What the network makes of a position, before it looks at any action."""

    summary: Tensor  # [decision, 2 * width]
    episodes: Tensor  # [decision, episode, unit]
    opponents: Tensor  # [opponent, decision, unit]


class EpisodeScorer(nn.Module):
    """`features -> scores`. Weights are shared across squares, episodes and seats."""

    reads = VERSION

    def __init__(self, width: int) -> None:
        super().__init__()
        summary, episode, rival = 2 * width, 3 * width // 4, width // 2
        self.rival = nn.Linear(_SEAT, rival, bias=False)  # so that an empty seat stays zeros
        self.episode = nn.Linear(_EPISODE, episode, bias=False)  # and a laid episode
        self.summary = nn.Linear(_TABLE + _SEAT + 2 * rival + episode, summary)
        self.deeper = nn.Linear(summary, summary)
        self.context = nn.Linear(summary, episode)
        self.informed = nn.Linear(episode, episode, bias=False)
        self.moves = _MoveHead(summary, episode)
        self.interactions = _InteractionHead(episode, rival)
        self.stakes = nn.Linear(summary, 1)
        self.chance = nn.Sequential(nn.Linear(summary, rival), nn.ReLU(), nn.Linear(rival, 2))

    def forward(self, features: Features[Tensor]) -> Tensor:
        return taking_wins(self.score(features, self.read(features)), features)

    def read(self, features: Features[Tensor]) -> Reading:
        table, seats = features.table, features.seats
        # With seats first, pooling is several times quicker.
        opponents = self.rival(seats[:, 1:].transpose(0, 1).contiguous()).relu_()
        mean = opponents.sum(0) / seats[:, 1:, :1].sum(1).clamp(min=1)
        episodes = self.episode(features.episodes).relu_()
        pooled = [table, seats[:, 0], mean, opponents.amax(0), 0.3 * episodes.sum(1)]
        summary = self.summary(torch.cat(pooled, dim=1)).relu_()
        return Reading(summary + self.deeper(summary).relu_(), episodes, opponents)

    def score(self, features: Features[Tensor], reading: Reading) -> Tensor:
        """What is learned of each candidate, with no regard for a move that wins at once."""
        worth, interactions = self.weigh(features, reading)
        return torch.cat([_score_moves(features, worth), interactions])

    def weigh(self, features: Features[Tensor], reading: Reading) -> tuple[Worth[Tensor], Tensor]:
        """What moves are worth, and the scores of the interactions."""
        context = self.context(reading.summary)
        episodes = self.informed(reading.episodes).add_(context[:, None]).relu_()
        scale = _SCORE_SCALE * self.stakes(reading.summary).flatten().float().sigmoid()
        rows = features.rows[features.moves.shape[0] :]
        interactions = self.interactions(features, rows, context, episodes, reading.opponents)
        worth: Worth[Tensor] = Worth._make([*self.moves(reading.summary, episodes), scale])
        return worth, 2 * interactions * scale.index_select(0, rows)


def taking_wins(scores: Tensor, features: Features[Tensor]) -> Tensor:
    ranks = nn.functional.pad(features.move_links[:, 2], (0, features.interactions.shape[0]))
    return torch.where(ranks > 0, WINNING_SCORE * ranks, scores)


def _score_moves(features: Features[Tensor], worth: Worth[Tensor]) -> Tensor:
    rows, (target, sequel, _) = (
        features.rows[: features.moves.shape[0]],
        features.move_links.unbind(1),
    )
    appeal, near, columns = (
        embedding(rows * _SEQUELS + sequel, each.flatten(0, 1)) for each in worth[1:4]
    )
    by_face = torch.bmm(appeal[:, None], features.faces.float().transpose(1, 2))
    onward = (by_face + 1).log().sum((1, 2)) / FACES
    onward = torch.where(sequel == Sequel.SEND.value, -onward, onward)
    landing = worth.landings.flatten().index_select(0, rows * TARGETS + target)
    nearby, own = (near * features.nearness).sum(1), (columns * features.moves).sum(1)
    return (landing + onward + nearby + own) * worth.scale.index_select(0, rows)


class _MoveHead(nn.Module):
    """A square is worth what it does, plus where the next roll may lead from there.

    What a target is worth next depends on the move's sequel: after taking a place, say, a pawn
    wants an exchange.
    """

    def __init__(self, summary: int, episode: int) -> None:
        super().__init__()
        self.uses = 1 + 2 * _SEQUELS  # of a target: to land on now, to roll onto, and to be near
        self.of_episodes = nn.Linear(episode, self.uses * 2)  # its place, and its zoom
        self.of_kinds = nn.Linear(summary + episode, self.uses * (TARGETS - FIRST_KIND))
        self.of_columns = nn.Linear(summary, _SEQUELS * _MOVE)

    def forward(self, summary: Tensor, episodes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        of_episodes = self.of_episodes(episodes).transpose(1, 2).reshape(-1, self.uses, FIRST_KIND)
        of_kinds = self.of_kinds(torch.cat([summary, 0.3 * episodes.sum(1)], dim=1))
        worth = torch.cat([of_episodes, of_kinds.unflatten(1, (self.uses, -1))], dim=2).float()
        now, rolled, near = worth.split([1, _SEQUELS, _SEQUELS], dim=1)
        columns = self.of_columns(summary).float().unflatten(1, (_SEQUELS, _MOVE))
        return 2 * now.flatten(1), (4 * rolled).clamp(max=_LARGEST_WORTH).exp(), near, columns


class _InteractionHead(nn.Module):
    def __init__(self, episode: int, rival: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(_INTERACTION + episode + rival, episode)
        self.score = nn.Linear(episode, 1, bias=False)

    def forward(
        self,
        features: Features[Tensor],
        rows: Tensor,
        context: Tensor,
        episodes: Tensor,
        opponents: Tensor,
    ) -> Tensor:
        columns = features.interactions
        episode, seat = features.interaction_links.unbind(1)
        opponent = (seat - 1).clamp(0, OPPONENTS - 1)
        names_episode = columns[:, :2].sum(1, keepdim=True)
        its_episode = embedding(rows * EPISODES + episode, episodes.flatten(0, 1)) * names_episode
        its_seat = embedding(opponent * opponents.shape[1] + rows, opponents.flatten(0, 1))
        hidden = self.hidden(torch.cat([columns, its_episode, its_seat], dim=1))
        hidden = hidden.add_(embedding(rows, context)).relu_()
        scores: Tensor = self.score(hidden).flatten()
        return scores
