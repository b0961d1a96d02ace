"""The one kind of run, for our trainer, for forks of it and for Stable-Baselines3."""

import contextlib
import json
import math
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import tomli_w

from tapisserie_env.options import split_keywords
from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_env.utils.files import user_path, write_atomically
from tapisserie_policies.arena import Player, evaluate
from tapisserie_policies.loader import RESUMED
from tapisserie_policies.policy_file import PolicyFile
from tapisserie_training.experiment import kept, stopping
from tapisserie_training.experiment.checkpoints import save_checkpoint, unsound
from tapisserie_training.experiment.folder import (
    MAY_CHANGE,
    RunFolder,
    differences,
    versions,
    without_folders,
)
from tapisserie_training.experiment.logs import MetricsLog, TensorBoardLog, best_effort
from tapisserie_training.experiment.saved import Saved, read_saved
from tapisserie_training.export import Exporter
from tapisserie_training.export.sb3_models import SB3Progress, as_module
from tapisserie_training.modules import interface_of, memory_of
from tapisserie_training.team import Team

__all__ = ["Experiment"]

SAVE_SECONDS = 60
SAVING_SHARE = 0.02  # of its time, at most: a run that keeps many games saves less often
WATCHING_SEED = 2**62  # far from the games of any rating


class Experiment:
    """Keeps a run's `settings`, measures, checkpoint and policy file in `folder`.

    `network` is a torch module or a Stable-Baselines3 model, and `game` has the env's keywords.
    With `resume`, the network gets its saved weights. The attribute `decisions` says how far the
    run has come, and the attribute `network` is what gets exported.
    However the program ends, the run is saved as it stood at the last `log`.
    """

    on_log: Callable[[Mapping[str, float]], object] | None = None

    def __init__(
        self,
        folder: str | os.PathLike[str],
        network: Any,
        settings: Mapping[str, Any],
        *,
        resume: bool = False,
        **game: Any,
    ) -> None:
        self.network, self._team, self._path = network, Team(), user_path(folder)
        self._options, shown = split_keywords(game)
        self._memory = memory_of(as_module(network), shown)
        interface_of(as_module(network))  # refuses what is no network
        self._game = self._options.to_json() | {"memory": self._memory}
        self._settings = json.loads(json.dumps(dict(settings), default=str))
        sharpness = self._settings.get("sharpness")
        self._sharpness = sharpness if isinstance(sharpness, int | float) and sharpness > 0 else 1
        self._weights = network if hasattr(network, "state_dict") else network.policy
        self._shared: dict[str, Any] = {}
        self._own: dict[str, Any] = {}
        self._stack, self._is_open, self._is_saved = contextlib.ExitStack(), False, True
        self._iteration, self.decisions, self._pause = 0, 0, 0.0
        self._states: dict[str, Any] = {}
        with self._stack:
            saved = self._team.from_leader(lambda: self._claim(resume))
            if saved is not None:
                saved.fill(self._weights)
                self._iteration, self.decisions = saved.iteration, saved.decisions
                self._states = saved.states()
            if network is not self._weights:
                self.keep(sb3=SB3Progress(network, self.decisions))
            self._note_states()
            if self._team.leads:
                self._begin_files(saved)
            self._stack, self._is_open = self._stack.pop_all(), True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def keep(self, **parts: Any) -> None:
        """Save these too, and restore them now if the run is resumed.

        Each is a `BatchEnv`, or has `state_dict` and `load_state_dict` as an optimiser does.
        """
        self._shared |= parts
        for name in parts.keys() & self._states:
            kept.restore(parts[name], self._states.pop(name), name)

    def keep_for_each_process(self, **parts: Any) -> None:
        """The same, for what differs between the processes that train together."""
        self._own |= parts
        for name in parts.keys() & self._states:
            for state in self._states.pop(name)[self._team.rank :][:1]:
                kept.restore(parts[name], state, name)

    def log(self, decisions: int, measures: Mapping[str, float]) -> None:
        """Add a line to the logs. It also saves the run, at most once a minute.

        A run that is stopped goes back to its last call of `log`.
        """
        if not self._is_open:
            raise InputError(f"the run in {self._path} is closed: resume it in a new Experiment")
        if name := unsound({n: w for n, w in self._weights.named_parameters() if w.requires_grad}):
            raise InputError(f"training diverged in {name!r}: lower the learning rate")
        given = self._team.gathered({name: float(value) for name, value in measures.items()})
        names = {name: None for each in given for name in each}
        found = {name: [each[name] for each in given if name in each] for name in names}
        line = {name: math.fsum(values) / len(values) for name, values in found.items()}
        line["decisions"] = int(decisions)
        if self._team.leads:  # first, so that no checkpoint lacks its line
            self._metrics.write(self._iteration + 1, line)
            self._tensorboard.write(int(decisions), line)
        self._iteration, self.decisions = self._iteration + 1, int(decisions)
        self._note_states()
        if self._team.leads and time.monotonic() - self._saved_at >= max(SAVE_SECONDS, self._pause):
            started = time.monotonic()
            with best_effort("a checkpoint", OSError):  # the disk may have room next time
                self._save()
            self._pause = (time.monotonic() - started) / SAVING_SHARE
        if self.on_log is not None:
            self.on_log({"iteration": self._iteration, **line})

    def win_rate(
        self, opponent: Player = "expert", games: int = 200, sharpness: float = 1
    ) -> float:
        """Of the network as it is now, on training boards and on seeds that no rating uses."""
        policy = PolicyFile(self._policy_file(sharpness), self._options, name="the network")
        game = self._options.keywords()
        return evaluate(policy, opponent, games=games, seed=WATCHING_SEED, **game).win_rate

    def snapshot(self, decisions: int) -> Path:
        """Put the network as it is now in `snapshots/`, as a policy file and as weights."""
        file = RunFolder.at(self._path).snapshots / f"{decisions:012}.onnx"
        if self._team.leads:
            file.parent.mkdir(exist_ok=True)
            weights = {"network": kept.state_of(self._weights)}
            header = self._header(self._iteration, decisions)
            save_checkpoint(file.with_suffix(".safetensors"), weights, header)
            write_atomically(file, self._policy_file(self._sharpness, decisions))
        return file

    def finish(self, sharpness: float = 1) -> Path:
        """Save, close, and write policy.onnx with its logits multiplied by `sharpness`."""
        if not self._is_open:
            raise InputError(f"the run in {self._path} is closed: resume it in a new Experiment")
        self._sharpness = sharpness
        self._note_states()
        try:
            if self._team.leads:
                with best_effort("the last checkpoint", OSError, "the one before it stands"):
                    self._save_checkpoint()
                self._is_saved = True  # or closing would write it as unfinished
                self._save_policy(self._policy_file(sharpness, self.decisions))
        finally:
            self.close()
        return RunFolder.at(self._path).policy

    def close(self) -> None:
        """Save what was last logged, and let another process have the folder."""
        was_open, self._is_open = self._is_open, False
        with self._stack:
            if was_open and self._team.leads and not self._is_saved:
                with best_effort("the last save", outcome="the one before it stands"):
                    self._save()

    def _claim(self, resume: bool) -> Saved | None:
        """Lock the folder, and return the run that it holds. A refusal changes no file."""
        stopping.close_any_in(self._path)
        self._exporter = Exporter(self._options, self._memory)
        saved = self._checked_run(resume)
        if saved is None:
            self._first_policy = self._policy_file(self._sharpness)  # what cannot be, fails now
        self._folder = RunFolder.at(self._path)
        if saved is not None and saved.is_earlier:
            saved.fill(self._weights)
            self._folder = RunFolder(self._path / RESUMED)
        self._stack.callback(self._folder.lock().release)
        stopping.opened(self._path, self.close)
        self._stack.callback(stopping.closed, self._path)
        return self._checked_run(resume)  # again, now that nobody else can write

    def _checked_run(self, resume: bool) -> Saved | None:
        folder, name = RunFolder.at(self._path), printable(str(self._path))
        if not resume:
            if not folder.is_unused:
                raise InputError(f"{name} is not empty: resume its run, or choose another folder")
            return None
        if not folder.is_started:
            raise InputError(f"{name} holds no run to resume: it has no {folder.checkpoint.name}")
        saved = read_saved(self._path)
        # Our trainer has settings of its own for an earlier release's run.
        settings = (
            self._settings if saved.is_earlier and "algorithm" in self._settings else saved.settings
        )
        for what, before, now in (
            ("game", saved.game or self._game, self._game),
            ("settings", settings, self._settings),
        ):
            for key, old, new in differences(before, now):
                if what == "game" or key.partition(".")[0] not in MAY_CHANGE:
                    raise InputError(
                        f"the run in {name} has {key} = {quoted(old)}, not {quoted(new)}: "
                        f"a resume cannot change its {what}"
                    )
        return saved

    def _begin_files(self, saved: Saved | None) -> None:
        folder, earlier_log = self._folder, RunFolder(self._path).metrics
        policy = self._first_policy if saved is None else self._policy_file(self._sharpness)
        if saved is not None and saved.is_earlier and earlier_log.is_file():
            write_atomically(folder.metrics, earlier_log.read_bytes())
        self._save_checkpoint()  # first, since a folder with other files would not start anew
        self._metrics = MetricsLog(folder.metrics, self._iteration)
        self._tensorboard = TensorBoardLog(folder.tensorboard, self.decisions)
        self._stack.callback(self._tensorboard.close)
        written = tomli_w.dumps(_without_nones(self._settings), multiline_strings=True)
        write_atomically(folder.config, written.encode())
        if not folder.versions.exists():
            write_atomically(folder.versions, json.dumps(versions(), indent=2).encode())
        self._save_policy(policy)

    def _note_states(self) -> None:
        """Copies, so that a stop in mid-iteration saves a whole one."""
        own = self._team.gathered({name: kept.state_of(part) for name, part in self._own.items()})
        if self._team.leads:
            states = {name: kept.state_of(part) for name, part in self._shared.items()}
            states |= {name: [each[name] for each in own] for name in self._own}
            counts, weights = (self._iteration, self.decisions), kept.state_of(self._weights)
            self._noted, self._is_saved = (counts, weights, self._states | states), False

    def _save(self) -> None:
        self._save_checkpoint()
        with best_effort("writing the policy file", InputError):
            self._save_policy(self._policy_file(self._sharpness))

    def _save_checkpoint(self) -> None:
        counts, weights, states = self._noted
        parts = {"network": weights, "kept": kept.packed(states)}
        save_checkpoint(self._folder.checkpoint, parts, self._header(*counts))
        self._saved_at, self._is_saved = time.monotonic(), True

    def _save_policy(self, policy: bytes) -> None:
        write_atomically(self._folder.policy, policy)
        self._metrics.draw(self._folder.curves)

    def _header(self, iteration: int, decisions: int) -> dict[str, Any]:
        facts = {"iteration": iteration, "decisions": decisions, "sharpness": self._sharpness}
        hops = getattr(as_module(self.network), "hops", None)  # which no weight's shape tells
        return {"config": self._settings, "game": self._game, "facts": facts, "hops": hops}

    def _policy_file(self, sharpness: float, finished_at: int | None = None) -> bytes:
        settings = without_folders(self._settings)
        record = {"settings": settings, "game": self._game, "versions": versions()}
        record |= {"decisions": finished_at or self.decisions, "unfinished": finished_at is None}
        return self._exporter.policy_file(as_module(self.network), record, sharpness)


def _without_nones(value: Any) -> Any:
    """TOML has none."""
    if isinstance(value, dict):
        return {key: _without_nones(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return ["none" if item is None else _without_nones(item) for item in value]
    return value
