"""A ladder of opponents for people: a champion with less and less noise."""

import numpy as np

from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.options import Options
from tapisserie_policies.policy import Policy, Prediction, State
from tapisserie_policies.shipped import shipped_file

LEVELS = tuple(f"level-{number}" for number in range(1, 16))
# The scale of the Gumbel noise on each move's score, for every level but the last. Each champion's
# are fitted to its own scores, so that the steps in strength are even.
NOISE = {
    "champion-2": (700, 504, 384, 303, 245, 201, 168, 138, 113, 93, 74, 56, 39, 23),
    "champion-3": (2300, 1550, 1160, 902, 749, 620, 503, 419, 349, 283, 220, 170, 127, 74),
    "champion-4": (429, 305, 236, 193, 165, 145, 127, 111, 96, 82, 68, 54, 41, 27),
}
CONSIDERED = 12  # or the lion's eighty poor squares would drown its one good one


class NoisyChampion(Policy):
    """It often misses a small difference between moves, and seldom a large one."""

    _plays_any_board = True

    def __init__(
        self, name: str, options: Options, seed: int | None, noise: float, network: str
    ) -> None:
        from tapisserie_policies.policy_file import PolicyFile  # late: the scripts need no ONNX

        super().__init__(name, options, seed)
        self._champion = PolicyFile(shipped_file(network), options, name=network)
        self._noise = noise

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return self._blurred(self._champion.predict(observations, masks, state), masks)

    def _predict_to_play(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return self._blurred(self._champion._predict_to_play(observations, masks, state), masks)

    def _predict_chances(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return self._champion.predict(observations, masks, state)

    def _blurred(self, prediction: Prediction, masks: Bytes) -> Prediction:
        """To take the best score after Gumbel noise is to sample from this softmax."""
        scores: Floats = np.where(masks != 0, prediction.logits, -np.inf)
        worst = np.partition(scores, -CONSIDERED, axis=1)[:, -CONSIDERED, None]
        return prediction._replace(logits=np.where(scores >= worst, scores / self._noise, -np.inf))
