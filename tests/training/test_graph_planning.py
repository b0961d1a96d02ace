"""The compiled planner computes what the plain one does, and both what a hop is said to."""

import numpy as np
import pytest
import torch

from tapisserie_env import BatchEnv
from tapisserie_env.board import Kind
from tapisserie_training.graph import GraphInput
from tapisserie_training.graph.planning import plan, plan_by_products

GAMES = {
    "one board": {"players": 3},
    "mazes": {"players": 2, "mazes": (0, 3), "exact_roll": False},
    "the largest mazes": {"players": 6, "mazes": (0, 1), "maze_size": (16, 16)},
}


def in_play(**game):
    env = BatchEnv(6, observation="compact", **game)
    step = env.reset(seed=0)
    for _ in range(20):
        step = env.step(env.sample_actions())
    return GraphInput(step.observation, step.action_mask)


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
@pytest.mark.parametrize(("hops", "scale"), [(0, 1), (1, 1), (3, 1), (2, 12)])
def test_both_planners_agree_on_results_and_gradients(game, hops, scale):
    torch.manual_seed(0)
    seen = in_play(**game)
    table = (scale * torch.randn(6, 20, 2, 8)).requires_grad_()  # the larger meets the clamp
    mix = torch.randn(6, 2, 8, requires_grad=True)
    labels, ends = torch.randint(20, seen.kinds.shape), torch.rand(seen.kinds.shape).round()

    plans = [way(seen, table, labels, mix, ends, hops) for way in (plan, plan_by_products)]
    slopes = [torch.randn_like(part) for part in plans[0]]
    losses = [sum((a * b).sum() for a, b in zip(each, slopes, strict=True)) for each in plans]
    gradients = [torch.autograd.grad(loss, [table, mix]) for loss in losses]

    for compiled, plain in zip((*plans[0], *gradients[0]), (*plans[1], *gradients[1]), strict=True):
        tolerance = 1e-4 * float(plain.detach().abs().max())
        torch.testing.assert_close(compiled, plain, rtol=0, atol=tolerance)
    with torch.no_grad():
        assert torch.equal(plan(seen, table, labels, mix, ends, hops)[0], plans[0][0])


def test_a_hop_is_the_mean_over_the_faces_of_the_soft_best_end():
    seen = in_play(**GAMES["mazes"])
    numbers = torch.randn(6, 81, 1, generator=torch.Generator().manual_seed(0))
    hopped = seen.hop(numbers)[5, :, 0]

    worth, is_lion = numbers[5, :, 0], seen.kinds[5] == Kind.LION
    for square in range(81):
        faces = [~is_lion] if is_lion[square] else seen.walks[5, square].bool()
        expected = np.mean([worth[ends].logsumexp(0) for ends in faces])
        assert hopped[square] == pytest.approx(expected, abs=1e-5)
