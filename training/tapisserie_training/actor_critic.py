"""Any module, as the algorithm needs it: with a value, and with a state for each seat."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv, fields
from tapisserie_env.kernel.cards import CARDS, EPISODES
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError
from tapisserie_training.graph import Appraisal, GraphNetwork
from tapisserie_training.graph.network import ILLEGAL
from tapisserie_training.modules import (
    NetworkPolicy,
    device_of,
    interface_of,
    uncompiled,
    weights_of,
)
from tapisserie_training.states import call_with_state, first_state, next_state

__all__ = ["ActorCritic", "SeatStates"]

_UNSTEADY = nn.modules.dropout._DropoutNd, nn.modules.batchnorm._BatchNorm


class ActorCritic(nn.Module):
    """The network that an algorithm trains, in one form whatever module it wraps.

    `forward(observations, masks, state)` takes standard observations, and returns an `Appraisal` on
    the CPU and the next state. `actor` is the module. If that gives only logits, `critic` is a
    `GraphNetwork`, and otherwise None. `gives_chances` says whether the actor learns its chance of
    winning.
    """

    def __init__(self, actor: nn.Module, options: Options, memory: bool) -> None:
        super().__init__()
        self.actor, self.interface = actor, interface_of(actor, memory)
        _check_it_can_learn(actor, options, memory)
        step = BatchEnv(2, memory=memory, **options.keywords()).reset(seed=0)
        with torch.no_grad():
            judged, _ = self._act(step.observation, step.action_mask, self.first_states(2))
        self.gives_chances = type(uncompiled(actor)) is GraphNetwork
        self.critic = GraphNetwork(memory=memory) if isinstance(judged, Tensor) else None

    def forward(self, observations: Any, masks: Any, state: Tensor | None) -> tuple[Appraisal, Any]:
        judged, after = self._act(observations, masks, state)
        if isinstance(judged, Appraisal):
            return Appraisal(*(part.cpu() for part in judged)), after
        if self.critic is not None:
            on_the_graph = self.interface._replace(reads="graph")
            found = self.critic.appraise(*on_the_graph.inputs(observations, masks, device_of(self)))
            logits, rest = judged, [*found[1:]]
        else:
            logits, rest = judged[0], [*judged[1:], *_untaught(judged.logits, observations)]
        logits = logits.float().cpu().masked_fill(torch.as_tensor(masks) == 0, ILLEGAL)
        return Appraisal(logits, *(part.cpu() for part in rest)), after

    def first_states(self, *shape: int) -> Tensor | None:
        if not self.interface.stateful:
            return None
        first = first_state(self.actor).detach().float().to(device_of(self))
        return first.expand(*shape, *first.shape).clone()

    def _act(self, observations: Any, masks: Any, state: Tensor | None) -> tuple[Any, Any]:
        inputs = self.interface.inputs(observations, masks, device_of(self))
        if state is not None:
            return call_with_state(self.actor, inputs, state)
        actor: Any = self.actor
        is_ours = type(uncompiled(actor)).forward is GraphNetwork.forward
        return (actor.appraise if is_ours else actor)(*inputs), None


def _untaught(logits: Tensor, observations: Any) -> list[Tensor]:
    """The rest of an `Appraisal`, for a module that has none of it."""
    rows, seats = len(logits), int(fields(observations[:1])["seated"].sum())
    shapes = logits.shape, (rows, seats, CARDS), (rows, seats, EPISODES), (rows,), (rows,)
    threats = torch.full((rows, seats - 1), 1 / (seats - 1))
    return [*map(torch.zeros, shapes), threats, torch.ones(rows)]


class SeatStates:
    """The actor's state in each seat of each game. For an actor with none, each is None."""

    def __init__(self, model: ActorCritic, env: BatchEnv) -> None:
        self._model, self._env = model, env
        self._now = self._first = model.first_states(len(env), env.options.players)
        self._steps: list[list[Tensor]] = []

    def begin_rollout(self) -> None:
        """Call it before the first step of a rollout."""
        self._first, self._steps = self._now, []

    def of(self, movers: Any) -> Tensor | None:
        """The state of the seat to act in each game. Call it before each step."""
        if self._now is None:
            return None
        self._steps.append([*map(torch.as_tensor, (*self._env.observe().values(), movers))])
        return self._now[torch.arange(len(movers)), movers]

    def move_on(self, movers: Any, after: Tensor | None, ended: Any) -> None:
        """Store the movers' next states. Call it after each step."""
        if self._now is not None and after is not None:
            self._steps[-1].append(torch.as_tensor(ended))
            self._now = self._carried(
                self._now, torch.as_tensor(movers), after, self._steps[-1][-1]
            )

    def replayed(self, steps: Tensor, games: Tensor) -> Tensor | None:
        """Those of some decisions of the rollout, worked out again so that a gradient flows."""
        if self._first is None:
            return None
        model, (games, places) = self._model, games.unique(return_inverse=True)
        states, found = self._first[games], []
        for step in self._steps[: int(steps.max()) + 1]:
            observations, masks, movers, ended = (part[games] for part in step)
            found.append(states[torch.arange(len(games)), movers])
            inputs = model.interface.inputs(observations, masks, states.device)
            states = self._carried(
                states, movers, next_state(model.actor, inputs, found[-1]), ended
            )
        return torch.stack(found)[steps, places]

    def state_dict(self) -> dict[str, Tensor]:
        return {} if self._now is None else {"states": self._now}

    def load_state_dict(self, saved: dict[str, Tensor]) -> None:
        self._now = saved["states"].to(device_of(self._model)) if saved else None

    def _carried(self, states: Tensor, movers: Tensor, after: Tensor, ended: Tensor) -> Tensor:
        """The movers' states move on, and every seat of a game that ended forgets."""
        states = states.index_put((torch.arange(len(movers)), movers), after)
        first = self._model.first_states() if ended.any() else None
        return states if first is None else states.index_put((ended,), first)


def _check_it_can_learn(actor: nn.Module, options: Options, memory: bool) -> None:
    """PPO compares a move's probability now with the one that it was drawn with."""
    owner = type(uncompiled(actor)).__name__
    if not any(weights.requires_grad for weights in actor.parameters()):
        raise InputError(f"{owner} has no weights to train")
    weights_of(actor)  # refuses what cannot be saved
    try:
        policy = NetworkPolicy(copy.deepcopy(uncompiled(actor)), options, memory)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"{owner} cannot be copied, as training must: {error}") from error
    step = BatchEnv(8, memory=memory, **options.keywords()).reset(seed=0)
    seen = step.observation, step.action_mask, policy.initial_state()[None].repeat(8, 0)
    whole, half = (
        torch.from_numpy(policy.predict(*(part[:rows] for part in seen)).logits)[:4]
        for rows in (8, 4)
    )
    is_random = any(
        part.training and isinstance(part, _UNSTEADY) and getattr(part, "p", 1)
        for part in actor.modules()
    )
    if is_random or not torch.allclose(whole, half, rtol=1e-3, atol=1e-3):
        raise InputError(
            f"{owner} scores a position by chance or by the rest of its batch, as dropout and "
            "batch normalisation do, and PPO cannot learn from that: take them out, or call eval()"
        )
