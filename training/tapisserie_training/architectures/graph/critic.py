"""The network's own values: as a critic gives them, and as a decision unfolds."""

import numpy as np
import torch
from torch import Tensor

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.cards import CARDS
from tapisserie_env.kernel.state import FACES, Phase
from tapisserie_training.architectures.critics import ActorAsCritic, FixedSeats, OwnValues, Values
from tapisserie_training.architectures.decisions import Decisions, log_softmax
from tapisserie_training.architectures.graph.network import Appraisal, ValueNetwork
from tapisserie_training.architectures.graph.scoring import WINNING
from tapisserie_training.architectures.graph_decisions import GraphDecisions
from tapisserie_training.architectures.interface import device_of
from tapisserie_training.graph import GraphInput

LEAST_BELIEF = 1e-4


class ValueCritic(ActorAsCritic):
    actor: ValueNetwork

    def appraise(self, decisions: Decisions) -> "Appraised":
        assert isinstance(decisions, GraphDecisions)
        return Appraised(self.actor, decisions)

    def assess(self, games: Games, fixed_seats: FixedSeats) -> Values:
        players, board = games.options.players, games.options.board
        rows, seats = np.divmod(np.arange(len(games) * players), players)
        decisions = GraphDecisions.read(*games.observe(rows, seats), board, every_episode=True)
        ((seen, *_),) = decisions.to(device_of(self.actor)).parts
        found = self.actor.appraise(seen)
        best = best_score(seen, found)
        after = found.curves.values(best)[:, 0]
        before = after - luck_of_the_roll(seen, found, best)
        return Values(*(each.unflatten(0, (-1, players)) for each in (before, after)))


class Appraised:
    """Decisions, and what the network makes of each part of them."""

    def __init__(self, actor: ValueNetwork, decisions: GraphDecisions) -> None:
        self.decisions = decisions
        self.found = [actor.appraise(part.seen) for part in decisions.parts]
        self.scores = decisions.of_candidates([each.scores for each in self.found])
        gains = self.in_order([each.curves.gain[:, 0] for each in self.found])
        self.logits = self.scores * gains.index_select(0, decisions.rows)

    def in_order(self, by_part: list[Tensor]) -> Tensor:
        places = torch.cat([part.places for part in self.decisions.parts])
        return torch.cat(by_part).index_select(0, places.argsort())

    def values(self, actions: Integers, holders: Bytes) -> OwnValues:
        decisions, by_part = self.decisions, []
        probs = log_softmax(self.logits, decisions.rows, decisions.size).exp()
        means = probs.new_zeros(decisions.size).index_add_(0, decisions.rows, probs * self.scores)
        played, truth = (torch.from_numpy(each).to(probs.device) for each in (actions, holders))
        for (seen, places, _), found in zip(decisions.parts, self.found, strict=True):
            outcome = outcome_of(seen, found, played[places], truth[places])
            mean, chosen, answered = found.curves.values(
                torch.cat([means[places, None], *outcome], 1)
            ).unbind(1)
            luck = luck_of_the_roll(seen, found, best_score(seen, found))
            by_part.append(torch.stack([mean - luck, mean, chosen, answered], 1))
        return OwnValues(*self.in_order(by_part).transpose(0, 1).cpu().numpy())


def best_score(seen: GraphInput, found: Appraisal) -> Tensor:
    """[row, 1]: that of the position."""
    best = torch.where(seen.action_mask != 0, found.scores, -WINNING).amax(1, keepdim=True)
    return torch.where(best > -WINNING, best, found.waiting)


def luck_of_the_roll(seen: GraphInput, found: Appraisal, best: Tensor) -> Tensor:
    """[row, outlook]: the value of the best move, less its mean over the faces."""
    assert seen._graph is not None
    ends = seen._graph.ends_from(seen.square[:, 0].argmax(1).cpu().numpy())
    barred = torch.from_numpy(~ends).to(best.device)
    by_face = found.landings[:, None].add(barred, alpha=-4 * WINNING).amax(2)
    values = found.curves.values(torch.cat([by_face, best], 1))
    has_rolled = seen.phase[:, Phase.MOVE.value] * seen.to_act[:, 0]
    return has_rolled[:, None] * (values[:, FACES] - values[:, :FACES].mean(1))


def outcome_of(
    seen: GraphInput, found: Appraisal, actions: Tensor, holders: Tensor
) -> tuple[Tensor, Tensor]:
    """[row, 1]: the score of each action, and the same once it is known whether an ask hit."""
    acts = seen.to_act[:, :1] != 0
    chosen = torch.where(acts, found.scores.gather(1, actions[:, None]), found.waiting)
    ask = (actions[:, None] - seen.kinds.shape[1]).clamp(0, found.beliefs.shape[1] * CARDS - 1)
    hit = holders.gather(1, ask % CARDS) == 1 + ask // CARDS
    belief = found.beliefs.detach().flatten(1).gather(1, ask).clamp(min=LEAST_BELIEF)
    answered = found.here + hit * (chosen - found.here) / belief
    is_ask = acts & (seen.phase[:, Phase.ASK.value, None] != 0)
    return chosen, torch.where(is_ask, answered, chosen)
