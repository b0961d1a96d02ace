"""A user's network in the league. Three optional methods give it what ours have.

`win_log_odds(*inputs)` learns the observer's chance of winning, `side_losses(*inputs, holders)`
returns more to minimise, by name, and `make_critic()` returns a module from states to values.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.layout import STATE
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_training.architectures.architecture import Architecture, Lesson, Loss, chance_loss
from tapisserie_training.architectures.critics import Critic, FixedSeats, Values
from tapisserie_training.architectures.interface import NamedOutputs, interface_of, sharpen
from tapisserie_training.graph.network import logits_of


class OwnArchitecture(Architecture):
    """Unless it makes its own, it borrows the critic of `lender`."""

    is_foreign = True

    def __init__(self, lender: Architecture) -> None:
        self.lender, self.name = lender, lender.name

    def actor(self, width: int) -> nn.Module:
        return self.lender.actor(width)

    def critic(self, width: int, actor: Any) -> Critic:
        if hasattr(actor, "make_critic"):
            return OwnCritic(actor.make_critic())
        critic = self.lender.critic(width, actor)
        owner = type(actor).__name__
        if hasattr(actor, "win_log_odds") and critic.outlooks < OwnCritic.outlooks:
            raise InputError(
                f'the critic of architecture = "{self.name}" learns no chance of winning to teach '
                f"{owner}.win_log_odds: choose another, or give the network a make_critic"
            )
        return critic

    def owns(self, actor: nn.Module) -> bool:
        return True

    def width_of(self, weights: Mapping[str, Tensor]) -> int | None:
        return None

    def study(self, actor: Any, lesson: Lesson) -> tuple[Tensor, list[Loss]]:
        scores, losses = super().study(actor, lesson)
        if hasattr(actor, "win_log_odds") and (onlookers := lesson.onlookers()):
            decisions, wins = onlookers
            pairs = [(actor.win_log_odds(*each), wins[its]) for each, its in decisions.calls()]
            losses.append(chance_loss(*map(torch.cat, zip(*pairs, strict=True))))
        for inputs, rows in lesson.decisions.calls() if hasattr(actor, "side_losses") else ():
            holders = lesson.holders[rows]
            named = _checked_losses(actor.side_losses(*inputs, holders))
            share = len(holders) / len(lesson.holders)
            losses += [(share * loss, {name: share * loss}) for name, loss in named.items()]
        return scores, losses

    def player(self, actor: Any, inverse_temperature: float, untrained: Collection[str]) -> Any:
        if hasattr(actor, "win_log_odds") and "win_chance" not in untrained:
            return _WithChance(actor, inverse_temperature)
        return sharpen(actor, inverse_temperature)


class OwnCritic(Critic):
    """Around a module from `env.state()` rows, without any maze, to [game, 6 seats, 2 outlooks]."""

    outlooks = 2

    def __init__(self, module: object) -> None:
        super().__init__()
        if not isinstance(module, nn.Module):
            raise InputError(f"make_critic must give a torch module, not {quoted(module)}")
        self.module = module

    @staticmethod
    def read(games: Games, fixed_seats: FixedSeats) -> Sequence[Bytes]:
        seats = np.ones((len(games), games.options.players), np.int8)
        return np.ascontiguousarray(games.state(games.rows)[:, : STATE.itemsize]), seats

    def forward(self, states: Tensor, seats: Tensor) -> Values:
        values, shape = self.module(states), (len(states), SEATS, self.outlooks)
        if not isinstance(values, Tensor) or values.shape != shape:
            found = tuple(values.shape) if isinstance(values, Tensor) else type(values).__name__
            raise InputError(f"the critic must return values of shape {shape}, not {found}")
        return Values(*2 * [values[:, : seats.shape[1]].float()])


class _WithChance(NamedOutputs):
    def __init__(self, actor: Any, inverse_temperature: float) -> None:
        interface = interface_of(actor)
        super().__init__(["scores" if interface.features else "logits", "win_chance"])
        self.actor, self.inverse_temperature, self.interface = actor, inverse_temperature, interface

    def forward(self, *inputs: Any) -> dict[str, Tensor]:
        return {
            self.outputs[0]: self.inverse_temperature * logits_of(self.actor(*inputs)),
            "win_chance": self.actor.win_log_odds(*inputs).sigmoid(),
        }


def _checked_losses(given: Any) -> Mapping[str, Tensor]:
    if not isinstance(given, Mapping) or not all(
        isinstance(name, str) and isinstance(loss, Tensor) and not loss.ndim
        for name, loss in given.items()
    ):
        raise InputError(f"side_losses must give one number for each name, not {quoted(given)}")
    return given
