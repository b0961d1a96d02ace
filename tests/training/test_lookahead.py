"""The league of the second champion: its actor, its lookahead and its optimiser."""

import numpy as np
import pytest
import torch

from support.games_in_play import positions, seen_by_movers
from support.league_tools import recorded_traces, resumed_and_unbroken, tiny_config
from tapisserie_env import InputError
from tapisserie_policies import load_policy
from tapisserie_training.architectures.decisions import RawDecisions, join
from tapisserie_training.architectures.episodes.actor import EpisodeScorer
from tapisserie_training.architectures.interface import interface_of
from tapisserie_training.config import Config, load_config
from tapisserie_training.config.league import Mazes
from tapisserie_training.league.advantages import (
    estimates,
    expected_advantages,
    importance_sample,
    look_ahead,
)
from tapisserie_training.league.recipe import League
from tapisserie_training.league.sampling import NO_ACTION, sample
from tapisserie_training.recipes import train

SECOND = {"architecture": "episodes", "lookahead": 2, "optimiser": "soap"}


def decisions_of(actor, games):
    interface = interface_of(actor)
    return interface.read(interface.view(), *seen_by_movers(games))


@pytest.fixture(scope="module")
def actor():
    actor, generator = EpisodeScorer(8), torch.Generator().manual_seed(0)
    for weights in actor.parameters():
        torch.nn.init.normal_(weights, std=0.15, generator=generator)
    return actor


def test_the_compiled_scores_are_those_that_are_trained(actor):
    decisions = decisions_of(actor, positions())
    assert set(decisions.features.move_links[:, 1].tolist()) == set(range(7))
    with torch.no_grad():
        compiled = decisions.scores(actor)
    torch.testing.assert_close(compiled, decisions.scores(actor), atol=1e-4, rtol=1e-4)


def test_a_decision_scores_the_same_when_it_is_joined_to_others(actor):
    parts = [decisions_of(actor, positions(steps=60, players=players)) for players in (2, 5)]
    whole = join(parts)
    own = whole.rows >= parts[0].size
    torch.testing.assert_close(whole.scores(actor)[own], parts[1].scores(actor))
    assert (whole.actions[own] == parts[1].actions).all()


def test_draws_are_distinct_and_the_last_is_uniform():
    masks = torch.tensor(9000 * [[1, 1, 1, 1, 1]] + [[0, 1, 0, 1, 0]])
    decisions = RawDecisions(masks, masks)
    probs = torch.tensor([0.9, 0.1, 1e-9, 1e-20, 1e-30])
    drawn = sample(decisions, probs.log()[decisions.actions], np.random.default_rng(0), draws=3)
    assert (np.sort(drawn.actions[:-1, :2]) == [0, 1]).all()
    assert (drawn.actions[:-1, 0] == 0).mean() == pytest.approx(0.9, abs=0.02)
    assert np.bincount(drawn.actions[:-1, 2]) / 9000 == pytest.approx(
        [0, 0, *3 * [1 / 3]], abs=0.02
    )
    assert drawn.log_probs[:-1] == pytest.approx(probs.log().numpy()[drawn.actions[:-1]], abs=1e-4)
    assert drawn.actions[-1].tolist() == [1, 3, NO_ACTION]


def test_lookahead_values_a_move_as_the_rollout_did(monkeypatch):
    game = {"players": 2, "episodes": 1, "max_turns": 30}
    settings = {
        "time_cost": 0.01,
        "steps": 80,
        "imitation_iterations": 1,
        "tables": [{"games": 16}],
    }
    ((trace, valuation, _),) = recorded_traces(
        League(tiny_config(game, **SECOND, **settings)), monkeypatch
    )
    assert trace.rewards.any()
    assert trace.final_values.any()
    trace.final_values[:] = 0  # they came from the critic as it was before it learned
    is_cut_short = trace.ended & ~trace.rewards.any(axis=(2, 3))
    trace.actions[:, :, 1] = trace.actions[:, :, 0]
    played = estimates(trace, trace.histories[0], valuation).played
    gains = look_ahead(trace, np.ones_like(trace.ended), played, valuation)[:, :, 1]
    assert abs(gains[~is_cut_short]).max() < 1e-5
    assert (gains[is_cut_short] != 0).all()


def test_the_importance_sample_is_unbiased_and_favours_large_gradients():
    class Trace:
        is_choice = np.arange(40_000).reshape(100, 400) % 4 > 0
        actions = np.ones((100, 400, 2), np.int64)
        log_probs = np.log(np.float32([0.3, 0.7])) * actions

    rng = np.random.default_rng(0)
    surprise = rng.normal(size=(100, 400)).astype(np.float32) ** 3
    weights = importance_sample(Trace, surprise, 0.2, rng)
    assert not weights[~Trace.is_choice].any()
    assert np.count_nonzero(weights) / 30_000 == pytest.approx(0.2, abs=0.015)
    mean = abs(surprise[Trace.is_choice]).mean()
    assert np.average(abs(surprise), weights=weights) == pytest.approx(mean, rel=0.05)
    assert abs(surprise[weights > 0]).mean() > 2 * mean


def test_an_advantage_is_weighed_by_its_probability_among_the_drawn():
    class Trace:
        actions = np.array([[[4, 7, NO_ACTION]]])
        log_probs = np.log(np.float32([[[0.6, 0.2, 1]]]))

    found = expected_advantages(Trace, np.float32([[[0, 4, 9]]]))
    assert found[0, 0] == pytest.approx([-0.75, 0.75, 0])


def test_it_resumes_exactly(tmp_path):
    config = tiny_config(**SECOND, imitation_iterations=1, teacher="champion-1", minibatches=4)
    resumed, unbroken = resumed_and_unbroken(lambda: League(config), tmp_path / "checkpoint")
    assert (resumed == unbroken).all()


def test_its_policy_file_has_chances_and_plays_as_the_run_does(tmp_path):
    policy = load_policy(train(tiny_config(**SECOND, width=16, iterations=2), tmp_path))
    seen = seen_by_movers(positions(steps=20))
    assert 0 < policy.win_chance_batch(*seen).std() < 0.2
    assert np.nanmax(policy.move_chances_batch(*seen), axis=1) == pytest.approx(
        policy.win_chance_batch(*seen)
    )


@pytest.mark.parametrize("more", [{"recipe": "maskable_ppo"}, {"compiled_features": False}])
def test_the_architecture_is_refused_where_it_cannot_be_trained(more):
    with pytest.raises(ValueError, match='architecture = "episodes" is for'):
        Config(**{"recipe": "league", "architecture": "Episodes"} | more)


def test_a_network_that_reads_an_unknown_version_is_refused(actor, monkeypatch):
    monkeypatch.setattr(actor, "reads", "features_v9")
    with pytest.raises(InputError, match="features_v2"):
        interface_of(actor)


def test_the_champions_file_was_made_by_its_preset():
    made = Config.model_validate(load_policy("champion-2").record["config"])
    preset = load_config("champion-2", ["processes=2"])
    for table in made.league.tables:  # how its mazes took turns no longer has an effect
        if table.mazes:
            vars(table.mazes)["at_once"] = Mazes().at_once
    assert preset.resolved()["league"] == made.resolved()["league"]
