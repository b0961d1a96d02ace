"""A league small enough to run in a moment."""

import numpy as np
import torch

from tapisserie_training.config import Config
from tapisserie_training.league.experience import experience_of
from tapisserie_training.league.gradients import Gradient
from tapisserie_training.workers import TaskRunner

TINY = {
    "iterations": 6,
    "steps": 12,
    "minibatches": 2,
    "tables": [{"games": 6}, {"games": 4, "game": {"players": 3}}],
    "pool_every": 2,
    "pool_size": 2,
    "pool_share": 0.3,
    "outsider_share": 0.3,
    "fixed_opponents": ["novice"],
    "critic_width": 4,
    "bfloat16": False,
    "checkpoint_seconds": 0,
    "evaluate_every": 0,
    "stages": [{"after": 3, "change": {"tables": [{"games": 9}], "discount": 0.9}}],
}
SHORT_GAME = {"players": 2, "episodes": 1, "max_turns": 12}


def tiny_config(game=SHORT_GAME, width=4, seed=0, architecture="actions", **league):
    shape = {"width": width, "architecture": architecture}
    return Config(recipe="league", seed=seed, game=game, league=TINY | league, **shape)


def flat_weights(network):
    return np.concatenate([weights.detach().numpy().ravel() for weights in network.parameters()])


def resumed_and_unbroken(make_league, checkpoint):
    """The last weights of two leagues, of which one was saved and loaded halfway."""
    resumed, unbroken = make_league(), make_league()
    for _ in range(3):
        unbroken.iterate(TaskRunner())
    unbroken.save(checkpoint)
    resumed.load(checkpoint)
    for league in 3 * [resumed, unbroken]:
        league.iterate(TaskRunner())
    return flat_weights(resumed.learner.actor), flat_weights(unbroken.learner.actor)


def descend_evenly(learner, *slopes):
    """A process for each of `slopes` gives that gradient for every weight."""
    found = [
        [
            Gradient([torch.full_like(each, slope) for each in network.parameters()], {})
            for network in (learner.actor, learner.critic)
        ]
        for slope in slopes
    ]
    learner.learn(lambda _minibatch: found, progress=0)


def recorded_traces(league, monkeypatch, iterations=1):
    """Each iteration's trace and valuation, and the experience that was made of them."""
    found = []

    def spy(trace, valuation, *others):
        found.append((trace, valuation, experience_of(trace, valuation, *others)))
        return found[-1][-1]

    monkeypatch.setattr("tapisserie_training.league.rollout.experience_of", spy)
    for _ in range(iterations):
        league.iterate(TaskRunner())
    return found
