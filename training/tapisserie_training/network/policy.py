"""A torch network as a `Policy`, to evaluate it without exporting it."""

import torch

from tapisserie_env.jit.structs import Bytes
from tapisserie_env.options import Options
from tapisserie_policies import Policy
from tapisserie_policies.sampling import Floats, Keys
from tapisserie_training.network.actor import Scorer


class NetworkPolicy(Policy):
    def __init__(self, network: Scorer, options: Options, seed: int = 0) -> None:
        super().__init__("network", options, seed)
        self._network = network

    @torch.no_grad()
    def _logits(self, observations: Bytes, masks: Bytes, keys: Keys) -> Floats:
        network, device = self._network, next(self._network.parameters()).device
        decisions = network.read(torch.from_numpy(observations), torch.from_numpy(masks), device)
        logits: Floats = network.spread(decisions, network.score(decisions)).cpu().numpy()
        return logits
