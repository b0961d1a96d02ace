"""Our actor behind the interface of a flat network: observations in, a logit for each action."""

import numpy as np
import torch
from torch import Tensor

from tapisserie_env.core.actions import Actions
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.layout import OBSERVATION, as_bytes
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features.lookups import Found, Lookups
from tapisserie_policies.features_v1 import Features, FeatureView
from tapisserie_training.architectures.actions.actor import DEFAULT_WIDTH, ScoringLayers
from tapisserie_training.architectures.actions.twin.features import TorchFeatures
from tapisserie_training.architectures.decisions import as_tensors, spread
from tapisserie_training.architectures.precision import reduced_precision

_ONE_BOARD = "a Scorer is tied to one board: on mazes, train an ActionScorer, as the league does"


class Scorer(ScoringLayers):
    """`(observation, action_mask) -> logits` on one board. It has the weights of `ActionScorer`."""

    def __init__(
        self, options: Options, width: int = DEFAULT_WIDTH, compiled_features: bool = True
    ) -> None:
        if options.mazes:
            raise InputError(_ONE_BOARD)
        super().__init__(width)
        self.actions = Actions(options.board.size).size
        self.features = TorchFeatures(options)
        self._view = _OneRuleView(options) if compiled_features else None

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        return self.judge(observation, action_mask)[0]

    def judge(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and a summary of each game [batch, summary_size] for a value head."""
        features = self._read(observation, action_mask)
        summary = self.summarise(features)
        shape = features.table.shape[0], self.actions
        return spread(
            self.score(features, summary), features.rows, features.actions, shape
        ), summary

    def _read(self, observation: Tensor, action_mask: Tensor) -> Features[Tensor]:
        tracing = torch.compiler.is_compiling() or torch.onnx.is_in_onnx_export()
        if self._view and observation.is_cpu and not tracing:
            seen, masks = _bytes_of(observation, "observations"), _bytes_of(action_mask, "masks")
            return Features._make(as_tensors(self._view(seen, masks)))
        with reduced_precision(observation.device, wanted=False):
            features: Features[Tensor] = self.features(observation, action_mask)
        return features


class _OneRuleView(FeatureView):
    """It walks by the rule that it was made for, as the torch features do."""

    def __init__(self, options: Options) -> None:
        super().__init__(board=options.board)
        self._exact_roll = options.exact_roll

    def _found(self, lookups: Lookups, seen: Bytes) -> Found:
        if seen.shape[1] != OBSERVATION.itemsize:
            raise InputError(_ONE_BOARD)
        return Found(lookups.of_board(self._board, self._exact_roll), np.zeros(len(seen), np.int64))


def _bytes_of(tensor: Tensor, name: str) -> Bytes:
    numbers = tensor.float() if tensor.is_floating_point() else tensor  # numpy has no bfloat16
    return as_bytes(numbers.detach().numpy(), name)
