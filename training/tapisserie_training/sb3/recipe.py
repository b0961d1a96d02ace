"""The simple recipe: sb3-contrib's MaskablePPO, in one seat, against fixed opponents."""

import threading
import time
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from tapisserie_env.utils.errors import InputError
from tapisserie_training.architectures.building import build_actor
from tapisserie_training.config import Config
from tapisserie_training.config.league import ramp
from tapisserie_training.pretrained import Pretrained
from tapisserie_training.run.checkpoints import (
    load_checkpoint,
    optimiser_tensors,
    restore_optimiser,
    save_checkpoint,
)
from tapisserie_training.run.devices import pick_device
from tapisserie_training.run.folder import RunFolder
from tapisserie_training.run.logs import Log, MetricsLog, TensorBoardLog
from tapisserie_training.run.loop import OnIteration, run
from tapisserie_training.sb3.policy import ScorerPolicy
from tapisserie_training.vec_env import TapisserieVecEnv


class MaskableTrainer:
    """A MaskablePPO model, and how far it has come."""

    def __init__(self, config: Config) -> None:
        self.config, self.settings = config, config.maskable_ppo
        settings, game = self.settings, config.options.keywords()
        self.model = MaskablePPO(
            ScorerPolicy,
            TapisserieVecEnv(settings.games, settings.opponents, reward=settings.reward, **game),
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
        self.model.set_logger(Logger(folder=None, output_formats=[]))
        assert isinstance(self.model.policy, ScorerPolicy)
        self.policy = self.model.policy
        self.options, self.iteration, self.cpu_seconds = config.options, 0, 0.0
        self._truncations: deque[bool] = deque(maxlen=100)  # as many games as SB3 averages
        self._reseed()

    @property
    def progress(self) -> float:
        return self.iteration / self.settings.iterations

    def advance(self, stop: threading.Event) -> dict[str, float]:
        """Play one rollout and learn from it."""
        model, settings, started = self.model, self.settings, time.process_time()
        model.lr_schedule = ConstantSchedule(ramp(settings.learning_rate, self.progress))
        model.ent_coef = ramp(settings.entropy, self.progress)
        # With an interval of 2, SB3 never clears its figures within this one iteration.
        model.learn(settings.rollout, self._note_endings, log_interval=2, reset_num_timesteps=False)
        seconds = time.process_time() - started
        self.iteration += 1
        self.cpu_seconds += seconds

        measures = {name: float(value) for name, value in model.logger.name_to_value.items()}
        measures["decisions"] = self.iteration * settings.rollout
        measures["time/decisions_per_cpu_second"] = settings.rollout / max(seconds, 1e-3)
        if (ends := model.ep_info_buffer) and model.ep_success_buffer:
            measures["rollout/ep_rew_mean"] = float(np.mean([end["r"] for end in ends]))
            measures["rollout/ep_len_mean"] = float(np.mean([end["l"] for end in ends]))
            measures["rollout/success_rate"] = float(np.mean(model.ep_success_buffer))
            measures["rollout/truncated"] = float(np.mean(self._truncations))
        return measures

    def open_logs(self, folder: RunFolder) -> list[Log]:
        return [
            MetricsLog(folder.metrics, None, self.iteration),
            TensorBoardLog(folder.tensorboard, self.iteration, self.settings.rollout),
        ]

    def start_from(self, weights: Pretrained) -> None:
        weights.fill_actor(self.policy.scorer)
        if weights.value_head:
            self.policy.critic.load_state_dict(weights.value_head)

    def result(self) -> tuple[torch.nn.Module, dict[str, Any]]:
        with torch.random.fork_rng(devices=[]):  # an export must not change the run's chance
            actor = build_actor(self.config)
        actor.load_state_dict(self.policy.scorer.state_dict())
        return actor, self._length()

    def save(self, path: Path) -> None:
        policy = self.policy
        parts = {"policy": policy.state_dict(), "optimiser": optimiser_tensors(policy.optimizer)}
        save_checkpoint(path, parts, self._length(), self.config.resolved(), self.config.files())

    def load(self, path: Path) -> None:
        parts, facts = load_checkpoint(path)
        try:
            self.policy.load_state_dict(parts["policy"])
            restore_optimiser(self.policy.optimizer, parts.get("optimiser", {}))
            self.iteration, self.cpu_seconds = facts["iterations"], facts["cpu_seconds"]
        except (KeyError, RuntimeError, TypeError):
            raise InputError(f"{path} is not a checkpoint of this run") from None
        self._reseed()

    def _note_endings(self, rollout: dict[str, Any], _globals: dict[str, Any]) -> bool:
        for game in np.flatnonzero(rollout["dones"]):
            self._truncations.append(rollout["infos"][game]["TimeLimit.truncated"])
        return True

    def _length(self) -> dict[str, Any]:
        length = {"iterations": self.iteration, "decisions": self.iteration * self.settings.rollout}
        return length | {"cpu_seconds": self.cpu_seconds}

    def _reseed(self) -> None:
        """A resumed run deals new games, not those that it began with."""
        rng = np.random.default_rng([self.config.seed, self.iteration])
        self.model.set_random_seed(int(rng.integers(2**31)))


def train_maskable(
    config: Config, out: Path, resume: bool = False, on_iteration: OnIteration = None
) -> None:
    run(MaskableTrainer(config), config, RunFolder(out), resume, on_iteration)
