"""The simple recipe: sb3-contrib's MaskablePPO, in one seat, against fixed opponents."""

import contextlib
import dataclasses
import functools
import time
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress, TextColumn
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from tapisserie_env.utils.errors import InputError
from tapisserie_training.config import Config
from tapisserie_training.config.ignored import warn_of_a_spent_budget
from tapisserie_training.config.league import ramp
from tapisserie_training.config.maskable_ppo import MaskableSettings
from tapisserie_training.export import export_policy
from tapisserie_training.run.checkpoints import (
    load_checkpoint,
    optimiser_tensors,
    restore_optimiser,
    save_checkpoint,
)
from tapisserie_training.run.devices import pick_device
from tapisserie_training.run.folder import RunFolder, training_record
from tapisserie_training.run.interrupts import polite_interrupts
from tapisserie_training.run.logs import TensorBoardLog, best_effort
from tapisserie_training.sb3.policy import ScorerPolicy
from tapisserie_training.vec_env import TapisserieVecEnv


@dataclasses.dataclass
class Tally:
    """How far a run has come."""

    iterations: int = 0
    decisions: int = 0
    cpu_seconds: float = 0.0


def train_maskable(config: Config, out: Path, resume: bool = False) -> None:
    """Train in the folder `out`. Ctrl-C saves a checkpoint, then raises KeyboardInterrupt."""
    policy, model = _make_model(config)  # first, so that a wrong opponent leaves no folder behind
    folder, tally = RunFolder(Path(out)), Tally()
    load = functools.partial(_load, model, tally)
    save = functools.partial(_save, model, tally, config)
    with folder.held(config, resume, load, save):
        warn_of_a_spent_budget(tally.iterations, config.maskable_ppo.iterations)
        # A resumed run deals new games, not those that it began with.
        model.set_random_seed(
            int(np.random.default_rng([config.seed, tally.iterations]).integers(2**31))
        )
        _learn(model, config, folder, tally)
        record = training_record(config, **dataclasses.asdict(tally))
        export_policy(policy.scorer, folder.policy, record=record, **config.options.keywords())


def _make_model(config: Config) -> tuple[ScorerPolicy, MaskablePPO]:
    settings = config.maskable_ppo
    env = TapisserieVecEnv(
        settings.games, settings.opponents, reward=settings.reward, **config.options.keywords()
    )
    model = MaskablePPO(
        ScorerPolicy,
        env,
        n_steps=settings.steps,
        batch_size=settings.rollout // settings.minibatches,
        n_epochs=settings.epochs,
        gamma=settings.discount,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip,
        policy_kwargs={"config": config},
        seed=config.seed,
        device=pick_device(config.device),
    )
    model.set_logger(Logger(folder=None, output_formats=[]))
    assert isinstance(model.policy, ScorerPolicy)
    return model.policy, model


def _learn(model: MaskablePPO, config: Config, folder: RunFolder, tally: Tally) -> None:
    settings = config.maskable_ppo
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[note]}"))
    with (
        contextlib.closing(TensorBoardLog(folder.tensorboard, tally.decisions)) as log,
        polite_interrupts() as stop,
        Progress(*columns, console=Console(stderr=True)) as bar,
    ):
        task = bar.add_task(
            "Training", total=settings.iterations, completed=tally.iterations, note=""
        )
        saved_at = time.monotonic()
        while tally.iterations < settings.iterations and not stop.is_set():
            metrics = _iterate(model, settings, tally)
            log.write(tally.decisions, metrics)
            wins = metrics.get("rollout/success_rate")
            bar.update(task, advance=1, note="" if wins is None else f"wins {wins:.0%}")
            if time.monotonic() - saved_at >= settings.checkpoint_seconds:
                with best_effort("a checkpoint", OSError):  # the disk may have room next time
                    _save(model, tally, config, folder.checkpoint)
                saved_at = time.monotonic()
        _save(model, tally, config, folder.checkpoint)
    if stop.is_set():
        raise KeyboardInterrupt


def _iterate(model: MaskablePPO, settings: MaskableSettings, tally: Tally) -> dict[str, float]:
    """Play one rollout and learn from it. Returns what there is to log."""
    started, progress = time.process_time(), tally.iterations / settings.iterations
    model.lr_schedule = ConstantSchedule(ramp(settings.learning_rate, progress))
    model.ent_coef = ramp(settings.entropy, progress)
    # With an interval of 2, SB3 never clears its figures within this one iteration.
    model.learn(settings.rollout, log_interval=2, reset_num_timesteps=False)
    seconds = time.process_time() - started
    tally.iterations += 1
    tally.decisions += settings.rollout
    tally.cpu_seconds += seconds

    metrics = {name: float(value) for name, value in model.logger.name_to_value.items()}
    metrics["time/decisions_per_cpu_second"] = settings.rollout / max(seconds, 1e-3)
    if model.ep_info_buffer and model.ep_success_buffer:
        metrics["rollout/ep_rew_mean"] = float(np.mean([end["r"] for end in model.ep_info_buffer]))
        metrics["rollout/ep_len_mean"] = float(np.mean([end["l"] for end in model.ep_info_buffer]))
        metrics["rollout/success_rate"] = float(np.mean(model.ep_success_buffer))
    return metrics


def _save(model: MaskablePPO, tally: Tally, config: Config, path: Path) -> None:
    policy = model.policy
    parts = {"policy": policy.state_dict(), "optimiser": optimiser_tensors(policy.optimizer)}
    save_checkpoint(path, parts, dataclasses.asdict(tally), config.resolved())


def _load(model: MaskablePPO, tally: Tally, path: Path) -> None:
    parts, facts = load_checkpoint(path)
    try:
        model.policy.load_state_dict(parts["policy"])
        restore_optimiser(model.policy.optimizer, parts.get("optimiser", {}))
        vars(tally).update(vars(Tally(**facts)))
    except (KeyError, RuntimeError, TypeError):
        raise InputError(f"{path} is not a checkpoint of this run") from None
