"""An actor that reads features, as a module on the standard observation of any board."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_policies.stored.feature_files import feature_metadata
from tapisserie_policies.stored.feature_versions import V1, VERSIONS
from tapisserie_training.export.ports import Arrays, Ports
from tapisserie_training.graph.network import ILLEGAL


class _FeaturePorts(Ports):
    """Its file is of format 2, and takes the features themselves."""

    output = "scores"

    def metadata(self, record: Mapping[str, Any] | None) -> dict[str, str]:
        return feature_metadata(self._module.version.name, record)

    def example(self) -> tuple[Arrays, None]:
        """With two blank candidates more of each, since the tracer takes 0 and 1 for fixed."""
        version = self._module.version
        arrays: Arrays = version.view()(*self.positions)._asdict()
        for name in version.by_candidate:
            extra = 2 * len(version.by_sort) if name in ("rows", "actions") else 2
            arrays[name] = np.insert(arrays[name], [0] * extra, 0, axis=0)
        return arrays, None

    def arguments(self, ports: tuple[Tensor, ...]) -> Any:
        return [self._module.version.features._make(ports)]

    @property
    def _module(self) -> Any:
        return self.policy.network


class OnFeatures(nn.Module):
    """`forward(observation, action_mask) -> logits`."""

    memory, _ports = True, _FeaturePorts

    def __init__(self, actor: nn.Module) -> None:
        super().__init__()
        self.actor, self.version = actor, VERSIONS[getattr(actor, "reads", V1.name)]
        self._view = self.version.view()

    def forward(self, observation: Any, action_mask: Tensor | None = None) -> Tensor:
        """Given the features alone, as in its file, it gives each candidate's score."""
        if action_mask is None:
            scores: Tensor = self.actor(observation)
            return scores
        found = self._view(observation.cpu().numpy(), action_mask.cpu().numpy())
        features = found._make(torch.from_numpy(each).to(observation.device) for each in found)
        logits = torch.full(action_mask.shape, ILLEGAL, device=observation.device)
        return logits.index_put((features.rows, features.actions), self.actor(features))
