"""Writing a torch network as a policy file."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from tapisserie_env import BatchEnv
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.options import Options, split_keywords
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path, write_atomically
from tapisserie_policies.policy import Policy
from tapisserie_policies.policy_file import PolicyFile
from tapisserie_training.export.ports import ports_of
from tapisserie_training.export.sb3_models import as_module
from tapisserie_training.export.tracing import with_weights
from tapisserie_training.modules import (
    NetworkPolicy,
    is_flushing_denormals,
    memory_of,
    uncompiled,
    unsharpened,
)

__all__ = ["export_policy"]

TOLERANCE = 2e-3  # on one action's probability; rounding in float32 stays far below it
_SAMPLE_GAMES, _SAMPLE_STEPS, _SAMPLE_EVERY = 16, 600, 50


def export_policy(
    module: Any,
    path: str | os.PathLike[str],
    *,
    memory: bool | None = None,
    record: Mapping[str, Any] | None = None,
    **game_options: Any,
) -> Path:
    """Write a torch module, or a Stable-Baselines3 model, as a policy file.

    The file is written only if it plays as the module does on positions from real games.
    The module keeps its mode and device. `memory` replaces its attribute of that name.
    """
    (options, settings), network = split_keywords(game_options), as_module(module)
    memory = memory_of(network, settings) if memory is None else memory
    data = Exporter(options, memory).policy_file(network, record)
    user_path(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
    return user_path(path)


class Exporter:
    """For one module as it learns: it is traced again only if its last trace no longer fits."""

    def __init__(self, options: Options, memory: bool) -> None:
        self._options, self._memory = options, memory
        self._trace: Any = None
        self._positions = _sample_positions(options, memory)

    def policy_file(
        self, given: nn.Module, record: Mapping[str, Any] | None, sharpness: float = 1
    ) -> bytes:
        """With its logits multiplied by `sharpness`."""
        module = uncompiled(given)
        original = NetworkPolicy(module, self._options, self._memory)
        with _evaluating(module), unsharpened(module) as its_own:
            sharpness *= its_own
            original.temperature = 1 / sharpness
            original.predict(*self._positions, self._first_states(original))  # names any fault
            ports = ports_of(original, *self._positions)
            metadata, flat = ports.metadata(record), ports.flat(sharpness)
            if self._trace is not None and not ports.is_ours:
                with contextlib.suppress(InputError):
                    return self._checked(with_weights(self._trace, flat, metadata), original)
            self._trace = ports.trace(flat)
            return self._checked(with_weights(self._trace, flat, metadata), original)

    def _first_states(self, policy: Policy) -> Any:
        return np.stack(len(self._positions[1]) * [policy.initial_state()])

    def _checked(self, data: bytes, original: Policy) -> bytes:
        """The module judges all rows at once, and the file a few at a time."""
        exported, first = (
            PolicyFile(data, self._options, name="of this module"),
            original.initial_state(),
        )
        state = original.act_batch(*self._positions, state=self._first_states(original))[1]
        seen = *self._positions, np.roll(state, 1, axis=0)
        expected = (
            original.probabilities_batch(*seen),
            original.act_batch(*seen[:2], state=seen[2])[1],
        )
        for rows in np.array_split(np.arange(len(state)), [1, 2, *range(5, len(state), 17)]):
            observations, masks, before = (part[rows] for part in seen)
            found = exported.probabilities_batch(observations, masks, before - first)
            after = exported.act_batch(observations, masks, state=before - first)[1] + first
            gap = np.abs(found - expected[0][rows]).max()
            if gap > TOLERANCE or not np.allclose(after, expected[1][rows], TOLERANCE, TOLERANCE):
                what = "probabilities" if gap > TOLERANCE else "states"
                raise InputError(
                    f"the model's {what} differ from the module's, so nothing was written: "
                    "a row's result must depend on that row alone, without chance"
                )
        return data


def _sample_positions(options: Options, memory: bool) -> tuple[Bytes, Bytes]:
    """Observations and masks from all stages of some random games."""
    batch = BatchEnv(_SAMPLE_GAMES, memory=memory, **options.keywords())
    step, seen = batch.reset(seed=0), []
    for number in range(_SAMPLE_STEPS):
        if number % _SAMPLE_EVERY == 0:
            seen.append((step.observation, step.action_mask))
        step = batch.step(batch.sample_actions())
    observations, masks = zip(*seen, strict=True)
    return np.concatenate(observations), np.concatenate(masks)


@contextlib.contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    was_flushing = is_flushing_denormals()
    module.eval()
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_flush_denormal(was_flushing)  # which onnxruntime's first session turns off
        for part, training in modes:
            part.training = training
