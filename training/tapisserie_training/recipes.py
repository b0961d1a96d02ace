"""`train`: it gathers what a run needs, in each process, and hands that to the algorithm."""

import contextlib
import copy
import inspect
import itertools
import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from tapisserie_env import BatchEnv
from tapisserie_env.options import Settings, split_keywords
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import user_path
from tapisserie_env.utils.plugins import named_object
from tapisserie_policies.loader import RESUMED
from tapisserie_training.actor_critic import ActorCritic, SeatStates
from tapisserie_training.config import FINE_TUNING, Config, config_from, second_stage, with_changes
from tapisserie_training.experiment import Experiment
from tapisserie_training.experiment.folder import RunFolder
from tapisserie_training.experiment.saved import Saved, read_saved
from tapisserie_training.graph import GraphNetwork
from tapisserie_training.modules import (
    NetworkPolicy,
    interface_of,
    memory_of,
    uncompiled,
    unsharpened,
)
from tapisserie_training.opponents import Matchmaker, Opponents
from tapisserie_training.tables import Table, Tables, turn_limit
from tapisserie_training.team import (
    Team,
    joined_by_torchrun,
    pick_device,
    run_together,
    set_up_to_train,
)

__all__ = ["train"]

FIRST_SEED = 2**63  # of its games, far from any that people type
MOST_PROCESSES = 1024


def train(
    config: Config | None,
    out: str | os.PathLike[str],
    resume: bool = False,
    on_iteration: Callable[[Mapping[str, float]], object] | None = None,
    network: nn.Module | None = None,
    matchmaker: Matchmaker | None = None,
) -> Path:
    """Train in the folder `out`, and return the path of the policy file.

    A resume takes from the run each setting that `config` leaves out. `network` is a module of your
    own, which is trained in place. `on_iteration` gets each iteration's measures.
    """
    plain = unsharpened(network) if isinstance(network, nn.Module) else contextlib.nullcontext()
    with plain, joined_by_torchrun(), torch.random.fork_rng(devices=[]):
        config, out = config or Config(), user_path(out)
        while True:
            prepare = partial(_prepared, config, out, resume, network)
            config, actor, resume = Team().from_leader(prepare)
            work = partial(_work, config, actor, out, resume, matchmaker, _Leaders(on_iteration))
            policy = run_together(work, config.processes)
            if not config.then:
                return policy
            config = config_from(second_stage(config.settings()) | {"init": out})
            out, resume = out / RESUMED, False


class _Leaders:
    """A function that stays in the leading process."""

    def __init__(self, function: Any = None) -> None:
        self.function = function

    def __reduce__(self) -> tuple[Any, ...]:
        return _Leaders, ()


def _prepared(
    config: Config, out: Path, resume: bool, network: nn.Module | None
) -> tuple[Config, nn.Module, bool]:
    """The whole config, the actor with its first weights, and whether a run goes on."""
    saved = read_saved(out) if resume and RunFolder.at(out).is_started else None
    if saved is not None:
        config = _resumed(config, saved, has_moved_on=RunFolder.at(out).path != out)
    elif resume and not config.model_fields_set:
        raise InputError(f"{printable(str(out))} holds no run to resume")
    else:  # a kill may have come before the first save
        resume = resume and not RunFolder(out).is_unused
    torch.manual_seed(config.seed)
    if network is None and config.network is not None:
        network = _built(config.network, config.network_arguments)
    if source := saved or (config.init and read_saved(config.init)):
        actor = source.actor(network)
    elif network is not None:
        actor = network
    else:
        actor = GraphNetwork(config.width, config.hops, _settings(config).memory)
    return config if saved else _with_shape_of(actor, config), actor, resume


def _with_shape_of(actor: nn.Module, config: Config) -> Config:
    """So that the run records the network that it trains."""
    shape = {"width": actor.width, "hops": actor.hops} if isinstance(actor, GraphNetwork) else {}
    for name in ("width", "hops"):
        if getattr(config, name) not in (Config.model_fields[name].default, shape.get(name)):
            raise InputError(f"{name} is for a new network of ours, and not for init or network")
    return config.model_copy(update=shape)


def _resumed(given: Config, saved: Saved, has_moved_on: bool) -> Config:
    if (stored := saved.trainers_settings) is None:
        raise InputError(
            f"{saved.name} was trained by a script: resume it there, or use it as init"
        )
    changes = given.model_dump(exclude_unset=True)
    changes = second_stage(changes) if has_moved_on else changes
    knows_its_game = bool(stored.keys() & {"task", "game"})
    if not (knows_its_game or changes.keys() & {"task", "game"}):
        raise InputError(f"{saved.name} does not say which game it played: give its task")
    gently = FINE_TUNING if saved.is_earlier else {}
    config = config_from(with_changes(gently | stored, changes))
    if saved.is_earlier and config.then:  # both would go on in the same inner folder
        raise InputError(f"{saved.name} is too old to gain a second stage: use it as init")
    if knows_its_game and config.options != config_from(stored).options:
        raise InputError(f"{saved.name} played another game: a resume cannot change its game")
    return config


def _work(
    config: Config,
    actor: nn.Module,
    out: Path,
    resume: bool,
    matchmaker: Matchmaker | None,
    on_iteration: _Leaders,
) -> Path:
    team, device, learn = Team(), pick_device(config.device), named_object(config.algorithm)
    memory = memory_of(actor, _settings(config))
    if memory and not _settings(config).memory:
        raise InputError("this network reads the notebook, which that task hides")
    if config.mix and interface_of(actor).reads != "graph":
        raise InputError('a mix needs a network that plays any game: one with reads = "graph"')
    limit = turn_limit(config, config.options.players)
    game: dict[str, Any] = config.game | limit | {"task": config.task, "memory": memory}
    torch.manual_seed(config.seed)
    model = ActorCritic(actor, split_keywords(game)[0], memory).to(device)
    average = copy.deepcopy(uncompiled(actor)).eval()
    team.seed(config.seed)
    # Each batch of each process deals from seeds of its own.
    numbers = itertools.count(team.rank, MOST_PROCESSES)

    def seat(env: BatchEnv) -> Table:
        env.reset(seed=FIRST_SEED + 2**31 * config.seed + next(numbers) * config.games)
        learner = NetworkPolicy(average, env.options, memory)
        opponents = Opponents(config.opponents, env, learner, matchmaker)
        return Table(env, opponents, SeatStates(model, env))

    tables = Tables(config, memory, seat)
    with (
        set_up_to_train(device),
        Experiment(out, average, config.settings(), resume=resume, **game) as run,
    ):
        run.on_log = on_iteration.function if team.leads else None
        if run.decisions >= config.decisions and team.leads and not config.then:
            warnings.warn("the run has spent its budget: give more decisions", stacklevel=2)
        learn(config, model, tables, run)
        return run.finish(config.sharpness)


def _settings(config: Config) -> Settings:
    return split_keywords(config.game | {"task": config.task})[1]


def _built(name: str, arguments: dict[str, Any]) -> nn.Module:
    try:
        make = named_object(name)
        inspect.signature(make).bind(**arguments)
    except InputError as error:
        raise InputError(f"network {error}") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"network {name}: {error}") from error
    built = make(**arguments)
    if not isinstance(built, nn.Module):
        raise InputError(f"network {name} must give a torch module, not {type(built).__name__}")
    return built
