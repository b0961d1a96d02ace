"""The folder of a training script of your own, in the form that `plot` and the arena read."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tapisserie_env.options import split_keywords
from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_env.utils.files import user_path, write_atomically
from tapisserie_policies.arena import Player, evaluate
from tapisserie_training.architectures.foreign import as_module
from tapisserie_training.architectures.interface import interface_of, sharpen, unsharpen
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.export import export_policy
from tapisserie_training.run.checkpoints import read_checkpoint, save_checkpoint
from tapisserie_training.run.folder import RunFolder, differences, versions
from tapisserie_training.run.logs import MetricsLog, best_effort

__all__ = ["Experiment"]

SAVE_SECONDS = 60
WATCHING_SEED = 2**62  # far from the games of any rating


class Experiment:
    """Keeps a run's `settings`, measurements, checkpoint and policy file in `folder`.

    `network` is a torch module or a Stable-Baselines3 model, and `game` has the env's keywords.
    With `resume`, the network gets its saved weights, and `decisions` says how far it had come.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        network: Any,
        settings: Mapping[str, Any],
        *,
        resume: bool = False,
        **game: Any,
    ) -> None:
        self._folder, self._game = RunFolder(user_path(folder)), game
        self._network, self._options = network, split_keywords(game)[0]
        interface_of(as_module(network))  # refuses what is no network
        self._weights = network if hasattr(network, "state_dict") else network.policy
        self._settings = json.loads(json.dumps(dict(settings), default=str))
        self._iteration, self.decisions = 0, 0
        if resume:
            self._load()
        elif self._folder.path.is_dir() and any(self._folder.path.iterdir()):
            raise InputError(f"{printable(str(folder))} is not empty: resume, or choose another")
        self._folder.path.mkdir(parents=True, exist_ok=True)
        self._log = MetricsLog(self._folder.metrics, None, self._iteration)
        self._save()
        write_atomically(self._folder.versions, json.dumps(versions(), indent=2).encode())

    def log(self, decisions: int, measures: Mapping[str, float]) -> None:
        """Add a line to metrics.jsonl. About once a minute it also saves the weights."""
        self._iteration, self.decisions = self._iteration + 1, int(decisions)
        numbers = {name: float(value) for name, value in measures.items()}
        self._log.write(self._iteration, {"decisions": self.decisions, **numbers})
        if time.monotonic() - self._saved_at >= SAVE_SECONDS:
            with best_effort("a checkpoint", OSError):  # the disk may have room next time
                self._save()

    def win_rate(
        self, opponent: Player = "expert", games: int = 200, sharpness: float = 1
    ) -> float:
        """Of the network as it is now, on training boards and on seeds that no rating uses."""
        policy, game = (
            NetworkPolicy(as_module(self._network), self._options),
            self._options.keywords(),
        )
        policy.temperature = 1 / sharpness
        return evaluate(policy, opponent, games=games, seed=WATCHING_SEED, **game).win_rate

    def finish(self, sharpness: float = 1) -> Path:
        """Save the weights, and write policy.onnx with its logits multiplied by `sharpness`."""
        self._save()
        record = {"settings": self._settings, "decisions": self.decisions, "versions": versions()}
        module = sharpen(as_module(self._network), sharpness)
        try:
            return export_policy(module, self._folder.policy, record=record, **self._game)
        finally:
            unsharpen(module)

    def _save(self) -> None:
        facts = {"iteration": self._iteration, "decisions": self.decisions}
        parts = {"network": self._weights.state_dict()}
        save_checkpoint(self._folder.weights, parts, facts, self._settings)
        self._saved_at = time.monotonic()

    def _load(self) -> None:
        if not self._folder.weights.is_file():
            raise InputError(f"{printable(str(self._folder.path))} holds no run to resume")
        parts, header = read_checkpoint(self._folder.weights)
        for key, saved, given in differences(header["config"], self._settings):
            raise InputError(
                f"this run has {key} = {quoted(saved)}, not {quoted(given)}: "
                "a resume cannot change a setting"
            )
        try:
            self._weights.load_state_dict(parts["network"])
        except RuntimeError as error:
            cause = printable(" ".join(str(error).split()))[:400]
            raise InputError(f"the saved weights do not fit this network: {cause}") from None
        self._iteration, self.decisions = header["facts"]["iteration"], header["facts"]["decisions"]
