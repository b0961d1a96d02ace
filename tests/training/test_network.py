"""The network, its two implementations of the features, and the critic."""

import numpy as np
import pytest
import torch

from tapisserie_env import BatchEnv, InputError, fields
from tapisserie_env.mazes import generate_board
from tapisserie_env.options import make_options
from tapisserie_policies import load_policy
from tapisserie_policies.features_v1 import FeatureView
from tapisserie_training.architectures.actions.critic import ActionCritic
from tapisserie_training.architectures.actions.twin.beliefs import believe, split_fields
from tapisserie_training.architectures.decisions import (
    FeatureDecisions,
    RawDecisions,
    as_tensors,
    join,
    log_softmax,
    spread,
)
from tapisserie_training.architectures.episode_critic import EpisodeCritic
from tapisserie_training.architectures.interface import sharpen
from tapisserie_training.architectures.precision import gather_rows
from tapisserie_training.league.sampling import sample
from tapisserie_training.network import ActionScorer, Scorer


def played(steps=240, **options):
    """Observations, masks and states from all through some sensible games."""
    batch, policy = BatchEnv(24, **options), load_policy("novice", **options)
    step, kept = batch.reset(seed=0), []
    for _ in range(steps):
        kept.append((step.observation, step.action_mask, batch.state(), step.to_act))
        step = batch.step(policy.act_batch(step.observation, step.action_mask))
    return [torch.from_numpy(np.concatenate(part)) for part in zip(*kept[::3], strict=True)]


def decisions_of(observations, masks):
    return FeatureDecisions(as_tensors(FeatureView()(observations, masks)))


def logits_of(network, decisions):
    shape = decisions.size, 372
    return spread(decisions.scores(network), decisions.rows, decisions.actions, shape)


@pytest.mark.parametrize(
    "options",
    [
        {"players": 2},
        {"players": 4, "episodes": 4},
        {"players": 6},
        {
            "players": 3,
            "board": generate_board(1, 7, 8),
            "exact_roll": False,
            "crow_victim": "self",
        },
    ],
)
def test_compiled_features_equal_the_exportable_ones(options):
    observations, masks, _, _ = played(**options)
    fast = as_tensors(FeatureView(**options)(observations, masks))
    plain = Scorer(make_options(**options)).features(observations[:, :1041], masks)
    assert all(map(len, plain))
    for ours, theirs in zip(fast, plain, strict=True):
        torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=0)


def test_a_scorer_walks_by_its_own_rule_whichever_features_it_uses():
    observations, masks, _, _ = played(steps=30)
    fast, plain = (
        Scorer(make_options(exact_roll=False), 8, compiled) for compiled in (True, False)
    )
    plain.load_state_dict(fast.state_dict())
    torch.testing.assert_close(fast(observations, masks), plain(observations, masks))


def test_exactly_the_legal_actions_are_scored():
    observations, masks, _, _ = played(steps=60)
    logits = Scorer(make_options())(observations, masks)
    assert torch.equal(logits > -1e6, masks == 1)


def test_beliefs_never_rule_out_the_holder_and_beat_an_even_guess():
    observations, _, states, actors = played(steps=400, players=4)
    seen = split_fields(observations)
    probs = believe(seen, Scorer(make_options()).features.episode_of).probs
    state, rows = fields(states.numpy()), np.arange(len(actors))
    hands = [state["hands"][rows, (actors.numpy() + seat) % 4] for seat in (1, 2, 3)]
    truth = torch.from_numpy(np.stack([*hands, 0 * hands[0], 0 * hands[0], state["pile"]], 1)) == 1
    possible = torch.cat([seen["may_hold"], seen["may_be_in_pile"][:, None]], 1)
    even = possible / possible.sum(1, keepdim=True).clamp(min=1)
    assert probs[truth].min() > 0
    assert probs[truth].log().mean() > even[truth].log().mean() + 0.05


@pytest.mark.parametrize("raw", [False, True])
def test_joining_decisions_keeps_their_scores(raw):
    observations, masks, _, _ = played()
    network, read = (
        (Scorer(make_options()), RawDecisions) if raw else (ActionScorer(), decisions_of)
    )
    parts = zip(*(each.tensor_split([900, 900]) for each in (observations, masks)), strict=True)
    joined, whole = join([read(*part) for part in parts]), read(observations, masks)
    torch.testing.assert_close(logits_of(network, joined), logits_of(network, whole))


def test_sampling_follows_the_softmax():
    observations, masks, _, _ = played(steps=3)
    network, copies, row = sharpen(ActionScorer(8), 3), 20_000, int(masks.sum(1).argmax())
    decisions = decisions_of(observations[[row] * copies], masks[[row] * copies])
    scores = decisions.scores(network.requires_grad_(False))
    drawn = sample(decisions, scores, np.random.default_rng(0))
    actions, log_probs = (torch.from_numpy(each[:, 0]) for each in drawn)
    expected = logits_of(network, decisions)[0].softmax(0)
    torch.testing.assert_close(
        actions.bincount(minlength=372) / copies, expected, atol=0.015, rtol=0
    )
    torch.testing.assert_close(log_probs.exp(), expected[actions])
    assert log_softmax(scores, decisions.rows, copies).exp().sum() == pytest.approx(copies)


def test_sharpening_scales_the_logits_and_leaves_the_weights():
    decisions, network = decisions_of(*played(steps=30)[:2]), ActionScorer()
    before, plain = decisions.scores(network), ActionScorer()
    torch.testing.assert_close(decisions.scores(sharpen(network, 4)), 4 * before)
    plain.load_state_dict(network.state_dict())
    assert torch.equal(decisions.scores(plain), before)


def test_the_quick_gather_has_the_gradient_of_indexing():
    table = torch.randn(7, 3, requires_grad=True)
    index, weights = torch.tensor([5, 0, 5, 2, 0, 5]), torch.randn(6, 3)
    (ours,) = torch.autograd.grad((gather_rows(table, index) * weights).sum(), table)
    (plain,) = torch.autograd.grad((table[index] * weights).sum(), table)
    torch.testing.assert_close(ours, plain)


@pytest.mark.parametrize("kind", [ActionCritic, EpisodeCritic])
def test_the_luck_of_a_roll_averages_zero(kind):
    batch = BatchEnv(6, players=3)
    batch.reset(seed=4)
    batch.copy_games([0] * 6, range(6))
    batch.raw_games().records["die"] = range(1, 7)
    critic = kind(16)
    for weights in critic.parameters():
        torch.nn.init.normal_(weights, std=0.2, generator=torch.Generator().manual_seed(0))
    values = critic.judge(critic.read(batch.raw_games(), False))
    assert (values.after_roll[:, 0].std(0) > 1e-4).all()
    torch.testing.assert_close(values.after_roll.mean(0), values.before_roll[0])


def test_an_observation_of_another_kind_is_refused():
    observations, masks, _, _ = played(steps=3, memory=False)
    with pytest.raises(InputError, match="memory=True"):
        Scorer(make_options())(observations, masks)


def test_the_compiled_features_refuse_a_normalised_observation():
    now = BatchEnv(2).reset(seed=0)
    with pytest.raises(InputError, match="without scaling"):
        Scorer(make_options())(torch.tensor(now.observation / 127), torch.tensor(now.action_mask))
