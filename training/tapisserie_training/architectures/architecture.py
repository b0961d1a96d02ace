"""All that the league asks of a network's design. It knows none by name or by type."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from tapisserie_training.architectures.critics import Critic
from tapisserie_training.architectures.decisions import Decisions
from tapisserie_training.architectures.interface import sharpen
from tapisserie_training.config import Config

CHANCE_WEIGHT = 0.3
Loss = tuple[Tensor, dict[str, Tensor]]  # and what was measured on the way


@dataclass(frozen=True)
class Lesson:
    """A minibatch of the learner's decisions. Tensors go by decision."""

    decisions: Decisions
    drawn: Tensor  # [draw]: places among the candidates, that of the played one first
    gains: Tensor | None  # [draw]: in the chance of winning over the played one, with lookahead
    weights: Tensor  # which undo the bias of drawing decisions unevenly
    returns: Tensor  # [outlook]: the λ-returns of the played one
    spreads: Tensor  # of the advantages at its table
    holders: Tensor  # [card]: where each truly is, as `Games.holders` says
    is_self_play: Tensor
    cloning: bool
    onlookers: Callable[[], tuple[Decisions, Tensor] | None]
    """What seats saw of self-play, to act or not, and the critic's λ-returns of their wins."""


class Architecture(ABC):
    """An actor, its critic, its side losses, and how it plays once it is trained."""

    name: str
    is_foreign = False  # it may draw random numbers, or keep batch statistics
    bears_bfloat16 = False

    @abstractmethod
    def actor(self, width: int) -> nn.Module: ...

    @abstractmethod
    def critic(self, width: int, actor: nn.Module) -> Critic: ...

    @abstractmethod
    def owns(self, actor: nn.Module) -> bool:
        """Whether the other methods may rely on its parts."""

    @abstractmethod
    def width_of(self, weights: Mapping[str, Tensor]) -> int | None:
        """None unless they are those of its own actor."""

    def study(self, actor: Any, lesson: Lesson) -> tuple[Tensor, list[Loss]]:
        """Each candidate's logit, as when the actor played, and what else it is to learn."""
        return lesson.decisions.scores(actor), []

    def player(self, actor: Any, inverse_temperature: float, untrained: Collection[str]) -> Any:
        """The module to export. It may use up `actor`, and leaves out the `untrained` chances."""
        return sharpen(actor, inverse_temperature)

    def untrained_chances(self, config: Config, iterations: int) -> Collection[str]:
        """A position's is learned from self-play, and then a move's from lookahead."""
        league = config.league
        if iterations <= league.critic_warmup or (
            league.critic_sees_fixed and not league.plays_itself(iterations)
        ):
            return "win_chance", "move_chances"
        only_cloned = iterations <= league.imitation_iterations and config.init is None
        return ("move_chances",) if only_cloned or not league.lookahead else ()


def chance_loss(log_odds: Tensor, wins: Tensor) -> Loss:
    """`wins` are lambda-returns of the win alone, which luck may have taken past 0 or 1."""
    error = (torch.nn.functional.softplus(log_odds) - log_odds * wins.clamp(0, 1)).mean()
    return CHANCE_WEIGHT * error, {
        "win_chance_error": (log_odds.sigmoid() - wins).std(correction=0)
    }
