"""One network for any game, and the policy files of the compact view."""

from collections import Counter

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from torch import nn

from support.games_in_play import positions, seen_by_movers, wins_at_once
from support.hosted_games import hosted_game, is_over
from support.onnx_models import saved, tiny_model
from support.paths import SAMPLES
from support.positions import started
from support.web_tools import Site
from tapisserie_cli.main import main
from tapisserie_cli.web.offer import Offer
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.board import Kind
from tapisserie_env.envs.policy_adapter import PolicyAdapter, SeatedPolicy
from tapisserie_env.kernel.state import Phase
from tapisserie_env.mazes import generate_board
from tapisserie_policies import determinize, load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.features.choices import Effect
from tapisserie_policies.protocols import PROTOCOLS, Match, score
from tapisserie_training.export import export_policy
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.pretrained import load_actor
from tapisserie_training.sb3 import GraphPolicy
from tapisserie_training.vec_env import TapisserieVecEnv

RUN, FLAT = SAMPLES / "run_v4", SAMPLES / "policy_v3.onnx"
GAMES = [
    {"players": 2, "episodes": 1},
    {"players": 6, "episodes": [2, 7], "exact_roll": False},
    {"players": 3, "board": generate_board(0, 6, 7)},
    {"players": 4, "mazes": (0, 5)},
]


def in_play(size=40, **game):
    env = BatchEnv(size, observation="compact", **game)
    step = env.reset(seed=0)
    for _ in range(60):
        step = env.step(env.sample_actions())
    return step.observation, step.action_mask


@pytest.mark.parametrize("game", GAMES, ids=lambda game: "+".join(game))
@pytest.mark.parametrize("run", [RUN, SAMPLES / "experiment_v3"], ids=lambda run: run.name)
def test_a_stored_file_plays_any_game_as_its_stored_weights_do(run, game):
    policy, seen = load_policy(run, **game), in_play(**game)
    expected = load_actor(run)(GraphInput(*seen)).logits.softmax(1).detach()
    assert policy.probabilities_batch(*seen) == pytest.approx(expected, abs=1e-3)
    assert policy.act_batch(seen[0][:0], seen[1][:0]).shape == (0,)


def test_standard_rows_of_several_tables_may_share_a_call():
    steps = [BatchEnv(2, players=n, episodes=n).reset(seed=0) for n in (5, 2, 5)]
    policy, apart = load_policy(RUN), [(step.observation, step.action_mask) for step in steps]
    together = policy.probabilities_batch(*map(np.concatenate, zip(*apart, strict=True)))
    expected = np.concatenate([policy.probabilities_batch(*each) for each in apart])
    assert together == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow  # a second export of the graph
def test_a_module_of_ones_own_may_read_the_boards_and_keep_a_state(tmp_path):
    class Roomy(nn.Module):
        reads = "graph"

        def initial_state(self):
            return torch.ones(1)

        def forward(self, seen, state):
            by_square = seen.walks.sum((2, 3)) / 50 + seen.passages.sum(2)
            return nn.functional.pad(by_square * state, (0, 291)), state / 2

    seen = in_play(**GAMES[3])
    policy = load_policy(export_policy(Roomy(), tmp_path / "roomy.onnx"))
    logits = Roomy()(GraphInput(*seen), 1)[0].masked_fill(torch.tensor(seen[1]) == 0, -1e8)
    found = policy.probabilities_batch(*seen, np.zeros((40, 1), np.float32))
    assert found == pytest.approx(logits.softmax(1), abs=1e-5)


def test_luck_is_nothing_on_average_and_is_all_that_the_die_changes():
    network, env, judged = load_actor(RUN), started(task="mazes"), []
    for die in range(1, 7):
        env.restore(env.snapshot() | {"die": die})
        judged.append(network(GraphInput(*(part[None] for part in env.last()[0].values()))))
    values, luck = (torch.cat([each[at] for each in judged]).detach() for at in (1, 2))
    assert luck.std() > 1e-3 > 100 * luck.mean().abs()
    assert (values - luck).std() < 1e-6


def test_a_trained_file_takes_every_win_and_its_chances_agree():
    games, policy = positions(steps=500, every=1, players=3, episodes=2), load_policy(RUN)
    seen, wins = seen_by_movers(games), wins_at_once(games)
    best = policy.probabilities_batch(*seen).argmax(1)
    chances, after = policy.win_chance_batch(*seen), policy.move_chances_batch(*seen)
    assert after[games.rows, best] == pytest.approx(chances, abs=1e-5)
    assert np.nanmax(after, axis=1) == pytest.approx(chances, abs=1e-5)
    can_win = wins.any(axis=1)
    assert can_win.sum() > 5
    assert wins[games.rows, best][can_win].all()
    assert (chances[can_win] == 1).all()
    assert (np.nanmin(after[can_win], axis=1) < 1).any()

    games.play(games.rows, best)
    follows = ~np.isin(games.records["phase"], (Phase.MOVE, Phase.OVER))
    then = policy.win_chance_batch(*seen_by_movers(games))
    assert follows.sum() > 100
    assert then[follows] == pytest.approx(chances[follows], abs=0.05)


def test_a_file_has_chances_only_if_they_were_trained(tmp_path):
    policy = load_policy(export_policy(GraphNetwork(4), tmp_path / "new.onnx"))
    with pytest.raises(InputError, match="does not estimate"):
        policy.win_chance_batch(*in_play(2))


def restless(**settings):
    """Its weights are large enough for any change in what it reads to show."""
    torch.manual_seed(0)
    network = GraphNetwork(8, **settings)
    for weights in network.parameters():
        nn.init.normal_(weights, std=0.2)
    return network


@pytest.mark.parametrize("memory", [True, False])
def test_one_call_for_a_roll_plays_as_a_call_for_each_choice_does(memory, tmp_path):
    network = restless(memory=memory)
    network.usual[0, Effect.PLAY_AGAIN] = 30  # so that it stops on cranes
    policy = load_policy(export_policy(network, tmp_path / "new.onnx"), players=3)
    games = positions(steps=200, every=2, players=3)
    seated = SeatedPolicy(PolicyAdapter(policy, games.options), len(games))
    keys, followed, differences = games.rows.astype(np.uint64) << np.uint64(32), Counter(), 0
    for _ in range(3):
        rows = games.rows[~games.over(games.rows)]
        for number, (moving, actions) in enumerate(seated.moves(games, rows, keys, None)):
            seen = games.observe(moving, games.to_act(moving), memory)
            differences += (actions != policy.act_batch(*seen, keys[moving] - 1)).sum()
            followed.update(games.phases(moving).tolist() * (number > 0))
            games.play(moving, actions)
    assert differences <= 1  # which rounding may cause
    common = {phase for phase, count in followed.items() if count > 20}
    reusing = {Phase.MOVE, Phase.ASK, Phase.LION, Phase.DOG, Phase.SEND_WHO}
    assert common == (reusing if memory else set())


def test_a_network_without_memory_exports_for_any_game_and_refuses_the_other_view(tmp_path):
    network = restless(hops=1, memory=False)
    path = export_policy(network, tmp_path / "new.onnx", task="memory")
    for game in GAMES:
        seen = in_play(memory=False, **game)
        expected = network(GraphInput(*seen)).logits.softmax(1).detach()
        assert load_policy(path).probabilities_batch(*seen) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match="reads the view of memory=False"):
        network(GraphInput(*in_play(2)))


def test_our_sb3_policy_takes_one_line_and_knows_the_envs_board(tmp_path):
    maze = generate_board(0, 6, 6)
    env = TapisserieVecEnv(4, task="mini", board=maze, illegal_action="raise")
    model = MaskablePPO(GraphPolicy, env, n_steps=8, batch_size=32, n_epochs=1, seed=0)
    before = model.policy.network.summary.weight.clone()
    model.learn(32).save(tmp_path / "model")
    assert not torch.equal(model.policy.network.summary.weight, before)
    loaded, seen = MaskablePPO.load(tmp_path / "model"), env.reset()
    assert np.array_equal(*(each.predict(seen, deterministic=True)[0] for each in (model, loaded)))
    with pytest.raises(InputError, match="needs the compact view"):
        MaskablePPO(GraphPolicy, TapisserieVecEnv(1))


def test_a_flat_file_plays_its_own_game_alone(monkeypatch):
    policy, seen = load_policy(FLAT, task="mini"), in_play(players=2, episodes=3)
    expected = np.where(
        seen[1], np.exp(seen[0].sum(1, keepdims=True) * np.cos(range(372)) / 500), 0
    )
    assert policy.probabilities_batch(*seen) == pytest.approx(
        expected / expected.sum(1)[:, None], abs=1e-5
    )
    for other, cause in (
        ({"players": 3}, "players '2', and this one has '3'"),
        ({"episodes": [0, 1, 5]}, "episodes '0,1,2'"),
        ({"mazes": (0, 1)}, "has 'mazes of 9x9'"),
    ):
        with pytest.raises(InputError, match=cause):
            load_policy(FLAT, task="mini", **other)
    with pytest.raises(InputError, match="other players or episodes"):
        evaluate(policy, "random", players=2, episodes=[0, 1, 5], games=2)
    monkeypatch.setitem(PROTOCOLS, "full", (Match("novice", 2, 1, 0),))
    with pytest.raises(InputError, match="episodes '0,1,2'"):
        score(FLAT, "full")


@pytest.mark.parametrize("policy", [FLAT, RUN], ids=["flat", "graph"])
def test_a_file_plays_at_both_tables_and_in_the_command(policy, tmp_path, capsys):
    game = {"episodes": 3, "max_turns": 8}
    assert hosted_game(tmp_path, "human", str(policy), until=is_over, **game).over
    site = Site(tmp_path, Offer({"episodes": 3}, [str(policy)]))
    assert site.step(site.start("extra-0", "human:Ann"))["moves"] == 1
    words = "--task mini --games 2 --max-turns 5"
    assert main(["evaluate", str(policy), "novice", *words.split()]) == 0
    assert "of 2 games against novice" in capsys.readouterr().out


def test_a_reader_of_events_is_not_given_their_summary(tmp_path):
    policy = load_policy(saved(tiny_model(memory=False), tmp_path))
    with pytest.raises(InputError, match="reads events"):
        policy.act_batch(*in_play(2, memory=False))


def test_determinize_answers_in_the_view_that_it_is_given():
    seen = started(task="mazes").last()[0]
    assert (determinize(seen, 3).observe(0)["observation"] == seen["observation"]).all()


def test_the_compiled_spread_has_the_values_and_the_gradients_of_the_plain_product():
    seen = GraphInput(*in_play(5, **GAMES[3]))
    weights, slopes = torch.randn(5, 3, 96, requires_grad=True), torch.randn(5, 3, 81)
    ours, plain = seen.spread(weights), weights @ seen.prospects.transpose(1, 2)
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=0)
    found = [torch.autograd.grad(each, weights, slopes) for each in (ours, plain)]
    torch.testing.assert_close(*found, atol=1e-4, rtol=0)


def test_it_judges_both_views_alike_and_hops_0_hides_the_board():
    steps = [
        BatchEnv(4, mazes=(0, 3), observation=view).reset(seed=0)
        for view in ("standard", "compact")
    ]
    seen, network = (
        [GraphInput(step.observation, step.action_mask) for step in steps],
        GraphNetwork(),
    )
    torch.testing.assert_close(*map(network, seen))
    logits = GraphNetwork(hops=0)(seen[0]).logits
    draws = (seen[0].kinds == Kind.DRAW) & (seen[0].action_mask[:, :81] != 0)
    assert [len(logits[row, :81][draws[row]].unique()) <= 1 for row in range(4)] == [True] * 4
    assert draws.sum(1).max() > 1
