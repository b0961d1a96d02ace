"""The scripted players: `random`, `novice` and `expert`."""

from abc import abstractmethod

import numpy as np

from tapisserie_env.envs.policy_adapter import Script
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.layout import players_shown
from tapisserie_policies.features.route_lookup import ROUTE_LOOKUPS
from tapisserie_policies.heuristic.autoplay import EXPERT, NOVICE, RANDOM, play_scripts
from tapisserie_policies.heuristic.expert import expert_logits
from tapisserie_policies.heuristic.novice import novice_logits
from tapisserie_policies.heuristic.reading import READING
from tapisserie_policies.heuristic.weights import tuned_weights
from tapisserie_policies.policy import Policy, Prediction, State


class _Script(Policy):
    """It plans on the board, and by the rule of walking, that each observation shows."""

    _plays_any_board = True

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return Prediction(self._judge(*self._checked(observations, masks)))

    def _as_script(self) -> Script | None:
        """Unless a subclass, a temperature or a replaced method makes it play otherwise."""
        is_plain = self.temperature == 1 and not self._has_replaced_methods()
        number = _NUMBERS.get(type(self)) if is_plain else None
        return None if number is None else Script(play_scripts, number)

    @abstractmethod
    def _judge(self, observations: Bytes, masks: Bytes) -> Floats:
        """The logits."""


class RandomPolicy(_Script):
    """Any legal action, all equally likely."""

    memory = None

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return Prediction(self._judge(observations, masks))

    def _judge(self, observations: Bytes, masks: Bytes) -> Floats:
        return np.zeros(np.shape(masks), np.float32)


class Novice(_Script):
    """Sensible play from the table and its own hand alone."""

    memory = None

    def _judge(self, observations: Bytes, masks: Bytes) -> Floats:
        logits = np.empty(masks.shape, np.float32)
        routes = ROUTE_LOOKUPS.of_observations(observations)
        novice_logits(*routes, observations, masks, *_scratch(masks), logits)
        return logits


class Expert(_Script):
    """The best script: it plays the weights that were tuned for the table it sees."""

    def _judge(self, observations: Bytes, masks: Bytes) -> Floats:
        return weighted_logits(tuned_weights(), players_shown(observations), observations, masks)


_NUMBERS = {RandomPolicy: RANDOM, Novice: NOVICE, Expert: EXPERT}


def weighted_logits(
    weights: Floats, weight_rows: Integers, observations: Bytes, masks: Bytes
) -> Floats:
    """The logits of `expert`, with `weights[weight_rows[i]]` for observation i."""
    logits, as_rows = np.empty(masks.shape, np.float32), weights.view(np.int8)
    routes = ROUTE_LOOKUPS.of_observations(observations)
    expert_logits(*routes, as_rows, weight_rows, observations, masks, *_scratch(masks), logits)
    return logits


def _scratch(masks: Bytes) -> tuple[Bytes, Integers]:
    return np.zeros((1, READING.itemsize), np.int8), np.zeros(masks.shape[1], np.int64)
