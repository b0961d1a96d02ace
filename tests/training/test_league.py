"""Advantages, opponents and learning in the self-play league."""

import numpy as np
import pytest

from support.league_tools import flat_weights, recorded_traces, tiny_config
from tapisserie_policies.arena import evaluate
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.league import rollout
from tapisserie_training.league.gae import gae
from tapisserie_training.league.recipe import League
from tapisserie_training.league.shard import FIRST_FIXED, LEARNER
from tapisserie_training.workers import TaskRunner

HERE = TaskRunner()


def one_game(*rows):
    return np.float32(rows)[:, None, :, None]


def test_a_win_on_another_seats_move_is_carried_back_to_each_seat():
    td_errors = one_game([-0.1, 0.1], [-0.2, 0.2], [-0.2, 0.2])
    found = gae(td_errors, np.array([[False], [False], [True]]), decay=0.5)
    assert found == pytest.approx(one_game([-0.25, 0.25], [-0.3, 0.3], [-0.2, 0.2]))


def test_no_advantage_crosses_from_the_next_game():
    found = gae(one_game([1], [5]), np.array([[True], [False]]), decay=0.5)
    assert found == pytest.approx(one_game([1], [5]))


def test_truncation_bootstraps_and_a_win_does_not(monkeypatch):
    game = {"players": 2, "episodes": 1, "max_turns": 25}
    league = League(tiny_config(game, imitation_iterations=9, steps=40, lay_reward=[0.25, 0.25]))
    traces = [trace for trace, *_ in recorded_traces(league, monkeypatch, iterations=3)]
    ended = np.concatenate([trace.ended for trace in traces])
    paid = np.concatenate([trace.rewards for trace in traces]).sum((2, 3))
    final = np.concatenate([trace.final_values for trace in traces])[:, :, 0, 0]
    won, cut_short = ended & (paid > 0), ended & (paid == 0)
    assert won.any()
    assert cut_short.any()
    assert (paid[won] == 1.25).all()
    assert ((final != 0) == cut_short).all()


def test_an_opponent_stays_for_a_whole_game_and_only_the_learners_choices_count(monkeypatch):
    league, met, play = League(tiny_config(pool_size=1, pool_every=1)), set(), rollout._Rollout.play

    def watched(self, step):
        shard = self.shard
        opponents, seats = shard.opponent.copy(), shard.seat.copy()
        to_act = np.concatenate([group.batch.to_act for group in shard.groups])
        masks = np.concatenate([group.batch.observe()["action_mask"] for group in shard.groups])
        play(self, step)
        going_on = ~self.trace.ended[step]
        assert (shard.opponent == opponents)[going_on].all()
        assert (shard.seat == seats)[going_on].all()
        mine = (opponents == LEARNER) | (to_act == seats)
        assert (self.trace.is_choice[step] == mine & (masks.sum(1) > 1)).all()
        assert (self.trace.movers[step] == to_act).all()
        met.update(opponents.tolist())

    monkeypatch.setattr(rollout._Rollout, "play", watched)
    for _ in range(8):
        league.iterate(HERE)
    assert {LEARNER, FIRST_FIXED} < met
    assert len(league.snapshots) < 8


def test_experience_pairs_each_row_with_its_own_advantage_and_return(monkeypatch):
    """With no discount and no reward, a return is the time cost, and an advantage -value."""
    settings = {"discount": 0.0, "lay_reward": [0, 0], "time_cost": 0.5, "kept_share": 0.25}
    league = League(
        tiny_config({"players": 2}, learning_rate=[0, 0], tables=[{"games": 6}], **settings)
    )
    ((trace, valuation, (choices, ((_, targets),))),) = recorded_traces(league, monkeypatch)
    np.testing.assert_allclose(targets.returns, -0.5, atol=1e-6)
    assert len(targets.returns) == round(0.4 * 6 * 12)

    (seen,), (kept,) = trace.seen.values(), choices.values()
    (history,) = trace.histories
    values = valuation.values(history.games, history.fixed_seats)[1].reshape(13, 6, 2)
    own = -np.take_along_axis(values[:-1], trace.movers[:, :, None], 2)[:, :, 0]
    own = own[trace.is_choice]
    expected = dict(
        zip(
            map(bytes, seen.observations[trace.is_choice]),
            (own - own.mean()) / own.std(),
            strict=True,
        )
    )
    assert kept.advantages[:, 0] == pytest.approx(
        [expected[bytes(row)] for row in kept.observations], abs=1e-3
    )
    assert abs(kept.advantages).min() >= np.quantile(np.abs(list(expected.values())), 0.75) - 1e-3


def test_the_critic_values_each_position_as_it_would_alone(monkeypatch):
    monkeypatch.setattr("tapisserie_training.league.valuation.CRITIC_ROWS", 4)
    league = League(tiny_config(outsider_share=0))
    first = [league.learner.critic.values(group.batch) for group in league.shards[0].groups]
    league.learner.learn = lambda *_: {}
    ((trace, valuation, _),) = recorded_traces(league, monkeypatch)
    for history, expected in zip(trace.histories, first, strict=True):
        values = valuation.values(history.games, history.fixed_seats)[1]
        assert values[: len(expected), :, 0] == pytest.approx(expected.detach().numpy(), abs=1e-6)


def test_a_stage_changes_the_settings_and_the_tables_when_it_begins():
    league, seen = League(tiny_config()), []
    for _ in range(5):
        league.iterate(HERE)
        seen.append((league.learner.settings.discount, len(league.shards[0].seat)))
    assert seen == 3 * [(0.999, 10)] + 2 * [(0.9, 9)]


def test_ramps_end_at_a_restart_and_begin_again(monkeypatch):
    stages = [{"after": 2, "restart": True, "change": {"learning_rate": [0.008, 0]}}]
    settings = {"iterations": 6, "minibatches": 1, "learning_rate": [0.002, 0], "stages": stages}
    league, rates = League(tiny_config(**settings)), []
    monkeypatch.setattr(league.learner.optimiser, "step", rates.append)
    while league.progress < 1:
        league.iterate(HERE)
    assert rates == pytest.approx([0.002, 0.001, 0.008, 0.006, 0.004, 0.002])
    with pytest.raises(ValueError, match="restart needs a budget in iterations"):
        tiny_config(minutes=1, stages=stages)


def test_each_table_pays_its_own_time_cost(monkeypatch):
    tables = [
        {"games": 3},
        {"games": 2, "game": {"players": 3}, "time_cost": 0.5, "discount": 0.25},
    ]
    league = League(
        tiny_config(tables=tables, time_cost=0.125, discount=0.75, architecture="episodes")
    )
    ((_, valuation, _),) = recorded_traces(league, monkeypatch)
    found = [np.array(valuation.discounts_and_costs(table)).tolist() for table in (0, 1)]
    assert found == [
        [[0.75, 1], [0.125, 0]],
        [[0.25, 1], [0.5, 0]],
    ]  # the chance of a win pays none


def test_a_snapshot_is_frozen():
    league = League(tiny_config(pool_size=8))
    for _ in range(2):
        league.iterate(HERE)
    frozen = flat_weights(league.learner.actor)
    league.iterate(HERE)
    assert (flat_weights(league.snapshots[2]) == frozen).all()
    assert (flat_weights(league.learner.actor) != frozen).any()


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({}, marks=pytest.mark.slow),  # `test_own_network.py` learns in this way too
        {"imitation_iterations": 25, "bfloat16": True},
        {"architecture": "episodes", "lookahead": 2, "optimiser": "soap", "bfloat16": True},
    ],
    ids=["self-play", "imitation", "episodes"],
)
def test_a_short_league_learns_to_beat_random(settings):
    game = {"players": 2, "episodes": 2}
    shape = {"tables": [{"games": 128}], "steps": 16, "minibatches": 4, "stages": []}
    pace = {"learning_rate": [0.01, 0.003], "average": 0.5, "pool_share": 0, "outsider_share": 0}
    league = League(
        tiny_config(game, width=16, critic_width=16, iterations=25, **shape, **pace, **settings)
    )

    def win_rate():
        policy = NetworkPolicy(league.learner.player(), league.config.options)
        return evaluate(policy, "random", games=100, **game).win_rate

    before = win_rate()
    while league.progress < 1:
        league.iterate(HERE)
    assert win_rate() >= max(before + 0.1, 0.8)


@pytest.mark.parametrize("is_told", [True, False])
def test_the_critic_is_told_of_fixed_seats_only_if_asked(is_told, monkeypatch):
    config = tiny_config(pool_share=0, outsider_share=1, critic_sees_fixed=is_told)
    ((trace, *_),) = recorded_traces(League(config), monkeypatch, iterations=1)
    for history in trace.histories:
        others = history.games.options.players - 1
        assert (history.fixed_seats.sum(axis=1) == others * is_told).all()
