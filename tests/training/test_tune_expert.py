"""The tuner moves weights towards those that win."""

from tapisserie_policies.heuristic.policies import tuned_weights
from tapisserie_policies.heuristic.weights import WEIGHTS
from tapisserie_training.tools import tune_expert


def test_a_spoiled_weight_recovers(monkeypatch):
    monkeypatch.setattr(tune_expert, "GAMES", 128)
    weights, index = tuned_weights()[2].copy(), WEIGHTS.names.index("dog_harm")
    weights[index] = 1.0
    assert tune_expert.tune(weights, players=2, rounds=6, seed=0)[index] > 1.1
