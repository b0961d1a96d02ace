"""The scripted players: `random`, `novice` and `expert`."""

import dataclasses
import functools
import json
from abc import abstractmethod
from importlib import resources

import numpy as np

from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.layout import offset_of
from tapisserie_env.options import Options
from tapisserie_policies.features.route_lookup import route_lookup
from tapisserie_policies.heuristic.expert import expert_logits
from tapisserie_policies.heuristic.novice import novice_logits
from tapisserie_policies.heuristic.reading import READING
from tapisserie_policies.heuristic.weights import WEIGHTS
from tapisserie_policies.policy import Policy, Prediction, State

_EXACT_ROLL = offset_of("exact_roll")
_SEATED = slice(offset_of("seated"), offset_of("seated") + SEATS)


class RandomPolicy(Policy):
    """Any legal action, all equally likely."""

    memory = None

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return Prediction(np.zeros(np.shape(masks), np.float32))


class _Script(Policy):
    """It plans its walks by the rule that each observation shows, whatever it was loaded for."""

    _knows_a_board = True

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return Prediction(self._judge(*self._checked(observations, masks)))

    def _judge(self, observations: Bytes, masks: Bytes) -> Floats:
        is_exact = observations[:, _EXACT_ROLL] != 0
        exact_rows = np.count_nonzero(is_exact)
        if exact_rows in (0, len(masks)):
            return self._rate(bool(exact_rows), observations, masks)
        logits = np.empty(masks.shape, np.float32)
        for exact_roll, rows in ((True, is_exact), (False, ~is_exact)):
            logits[rows] = self._rate(exact_roll, observations[rows], masks[rows])
        return logits

    @abstractmethod
    def _rate(self, exact_roll: bool, observations: Bytes, masks: Bytes) -> Floats:
        """The logits, under one rule of walking."""


class Novice(_Script):
    """Sensible play from the table and its own hand alone."""

    memory = None

    def _rate(self, exact_roll: bool, observations: Bytes, masks: Bytes) -> Floats:
        logits = np.empty(masks.shape, np.float32)
        routes = route_lookup(self.options.board, exact_roll)
        novice_logits(routes, observations, masks, *_scratch(masks), logits)
        return logits


class Expert(_Script):
    """The best script: it plays the weights that were tuned for the table it sees."""

    def _rate(self, exact_roll: bool, observations: Bytes, masks: Bytes) -> Floats:
        players = (observations[:, _SEATED] != 0).sum(axis=1, dtype=np.int64)
        options = self.options
        if exact_roll != options.exact_roll:
            options = dataclasses.replace(options, exact_roll=exact_roll)
        return weighted_logits(options, tuned_weights(), players, observations, masks)


def weighted_logits(
    options: Options, weights: Floats, weight_rows: Integers, observations: Bytes, masks: Bytes
) -> Floats:
    """The logits of `expert`, with `weights[weight_rows[i]]` for observation i."""
    logits = np.empty(masks.shape, np.float32)
    routes, as_rows = route_lookup(options.board, options.exact_roll), weights.view(np.int8)
    expert_logits(routes, as_rows, weight_rows, observations, masks, *_scratch(masks), logits)
    return logits


@functools.cache
def tuned_weights() -> Floats:
    """A row of weights for each number of players, from 0."""
    tuned = json.loads((resources.files("tapisserie_policies") / "data/expert.json").read_bytes())
    weights = np.zeros((SEATS + 1, len(WEIGHTS.names or ())), np.float32)
    weights[2:] = np.transpose([tuned[name] for name in WEIGHTS.names or ()])
    return weights


def _scratch(masks: Bytes) -> tuple[Bytes, Integers]:
    return np.zeros((1, READING.itemsize), np.int8), np.zeros(masks.shape[1], np.int64)
