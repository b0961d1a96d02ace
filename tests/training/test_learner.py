"""Each term of the learner's loss, against values worked by hand."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from support.league_tools import descend_evenly, flat_weights, tiny_config
from tapisserie_env import InputError
from tapisserie_env.core.games import Games
from tapisserie_training.architectures.building import architecture_of
from tapisserie_training.architectures.critics import Critic, Values
from tapisserie_training.league.experience import Choices, Experience, Targets, share_of
from tapisserie_training.league.gradients import Objective
from tapisserie_training.league.learner import Learner
from tapisserie_training.league.recipe import League
from tapisserie_training.workers import TaskRunner

ENTROPY = -(0.6 * math.log(0.6) + 0.4 * math.log(0.4))


class Tabular(Critic):
    """An actor or a critic whose outputs are its weights, so that gradients are easy to work."""

    def __init__(self, weights):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.tensor(weights))

    def forward(self, _observation, _action_mask):
        return self.weights[None]

    def read(self, _games, _fixed_seats):
        return ()

    def judge(self, _positions):
        return Values(*self.weights[:, None, :, None])


def gradients(
    before=(0.6,), advantages=(0.0,), cloning=False, progress=0.0, taught=None, **settings
):
    """One update, on one decision between two actions that the actor now gives 0.6 and 0.4.

    Two seats are valued at 0.1 and 0.2 before the roll, 0.5 and 0.3 after, and earn 0.8 and 0.2.
    Returns the loss's gradients by the two logits and by the values, and what was measured.
    """
    config = tiny_config(**{"entropy": [0, 0], "minibatches": 1} | settings)
    actor, critic = Tabular([math.log(0.6), math.log(0.4)]), Tabular([[0.1, 0.2], [0.5, 0.3]])
    drawn = np.arange(len(before))[None], np.log(np.float32([before])), np.float32([advantages])
    choices = Choices(
        np.zeros((1, 1), np.int8),
        np.ones((1, 2), np.int8),
        *drawn,
        0 * drawn[2],
        *[np.float32([1])] * 5,
    )
    game = Games(1, config.options).data
    targets = Targets(game, np.zeros((1, 2), np.bool_), np.float32([[[0.8], [0.2]]]))
    experience = Experience({"board": choices}, [(config.options, targets)])
    views, architecture = {"board": None}, architecture_of(actor, "actions")
    objective = Objective(architecture, actor, critic, config.league, views, progress, cloning)
    if taught:
        teacher = SimpleNamespace(probabilities_batch=lambda *_: np.array([taught]))
        guidance = config.league.guidance_at(10)
        objective = replace(objective, guidance=guidance, teachers={"board": teacher})
    by_logits, by_values = objective.gradients([experience], 0)
    return (
        by_logits.slopes[0].numpy(),
        by_values.slopes[0].numpy(),
        by_logits.measured | by_values.measured,
    )


@pytest.mark.parametrize(
    ("ratio", "advantage", "is_clipped"),
    [
        (1.1, 2, False),
        (0.9, -2, False),
        (1.5, 2, True),
        (0.7, -2, True),
        (1.5, -2, False),
        (0.7, 2, False),
    ],
)
def test_ppo_stops_pushing_only_where_the_ratio_has_left_its_range_for_the_better(
    ratio, advantage, is_clipped
):
    by_logits, _, measured = gradients(before=[0.6 / ratio], advantages=[advantage], clip=0.2)
    push = 0 if is_clipped else advantage * ratio * 0.4  # d ratio / d logit is ratio x (1 - 0.6)
    assert by_logits == pytest.approx([-push, push], abs=1e-5)
    assert measured["kl"] == pytest.approx(ratio - 1 - math.log(ratio), abs=1e-6)
    assert measured["clipped_share"] == (abs(ratio - 1) > 0.2)


def test_each_drawn_action_pushes_by_its_own_advantage_and_is_clipped_apart():
    both, *_ = gradients(before=[0.6, 0.4], advantages=[2, -3])
    assert both == pytest.approx([-2.6, 2.6])  # 2 x (1 - 0.6) + 3 x 0.6
    first, *_ = gradients(before=[0.6, 0.8], advantages=[2, -3])
    assert first == pytest.approx([-0.8, 0.8])


@pytest.mark.parametrize(("progress", "bonus"), [(0, 0.5), (0.25, 0.4), (1, 0.1)])
def test_the_entropy_bonus_pulls_towards_even_probabilities_and_follows_its_schedule(
    progress, bonus
):
    by_logits, _, measured = gradients(entropy=[0.5, 0.1], progress=progress)
    pull = bonus * 0.6 * (math.log(0.6) + ENTROPY)
    assert pull > 0
    assert by_logits == pytest.approx([pull, -pull], abs=1e-6)
    assert measured["entropy"] == pytest.approx(ENTROPY)


def test_guidance_pulls_towards_the_tempered_teacher_and_fades():
    settings = {"guidance": 8.0, "guidance_half_life": 5, "teacher_temperature": 2.0}
    by_logits, _, measured = gradients(taught=[0.9, 0.1], **settings)  # tempered: 0.75 and 0.25
    assert by_logits == pytest.approx([2 * (0.6 - 0.75), 2 * (0.4 - 0.25)])
    divergence = 0.75 * math.log(0.75 / 0.6) + 0.25 * math.log(0.25 / 0.4)
    assert measured["teacher_kl"] == pytest.approx(divergence, abs=1e-6)


def test_imitation_is_the_cross_entropy_and_ignores_advantages():
    by_logits, _, measured = gradients(advantages=[-5], cloning=True, entropy=[0.5, 0.5])
    assert by_logits == pytest.approx([-0.4, 0.4])
    assert measured["imitation_loss"] == pytest.approx(-math.log(0.6))


@pytest.mark.parametrize(
    ("cancel_dice", "errors"),
    [(True, [[0, 0], [-0.3, 0.1]]), (False, [[-0.7, 0], [0, 0]])],
)
def test_the_critic_learns_the_mean_squared_error_over_the_seats_in_use(cancel_dice, errors):
    _, by_values, measured = gradients(cancel_dice=cancel_dice)
    squared = np.square(errors).sum() / 2
    np.testing.assert_allclose(by_values, 100 * np.array(errors), atol=1e-4)
    assert measured["value_error"] == pytest.approx(math.sqrt(squared))
    assert measured["explained_variance"] == pytest.approx(1 - squared / 0.09)


def test_each_networks_gradient_is_clipped_to_a_norm_of_one():
    learner = Learner(tiny_config(), torch.device("cpu"))
    networks = learner.actor, learner.critic
    descend_evenly(learner, 50)
    norms = [torch.nn.utils.get_total_norm([w.grad for w in net.parameters()]) for net in networks]
    assert norms == pytest.approx([1, 1], abs=1e-4)


def test_an_iteration_moves_the_weights_at_the_scheduled_rate_and_their_means_follow():
    league = League(tiny_config(minibatches=1, iterations=4, learning_rate=[0.04, 0], average=0.75))
    league.iteration, learner = 1, league.learner
    pairs = (learner.actor, learner.actor_ema, 0.25), (learner.critic, learner.critic_ema, 0.1)
    starts = [flat_weights(network) for network, _, _ in pairs]
    league.iterate(TaskRunner())
    for start, (network, mean, share) in zip(starts, pairs, strict=True):
        moved = flat_weights(network) - start
        assert abs(moved).max() == pytest.approx(0.03, rel=1e-3)  # Adam's first step is its rate
        np.testing.assert_allclose(flat_weights(mean) - start, share * moved, atol=1e-6)


def test_a_network_that_has_diverged_says_so_and_plays_no_illegal_action():
    league = League(tiny_config())
    for weights in league.learner.actor.parameters():
        weights.data.fill_(math.nan)
    with pytest.raises(InputError, match="diverged"):
        league.iterate(TaskRunner())


def test_a_step_follows_the_mean_of_the_processes_gradients():
    learner = Learner(tiny_config(), torch.device("cpu"))
    descend_evenly(learner, 0.001, -0.003)
    for weights in (*learner.actor.parameters(), *learner.critic.parameters()):
        torch.testing.assert_close(weights.grad, torch.full_like(weights, -0.001))


@pytest.mark.parametrize("parts", [1, 3, 40])
def test_the_parts_of_a_pass_hold_each_row_of_each_shard_once(parts):
    shards = [(rows, 10 * rows) for rows in np.split(np.arange(30), [0, 7])]
    rows, tens = map(
        np.concatenate, zip(*(share_of(shards, n, parts) for n in range(parts)), strict=True)
    )
    assert sorted(rows) == list(range(30))
    assert (tens == 10 * rows).all()
