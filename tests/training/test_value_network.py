"""`architecture = "graph"`: what holds of its values whatever the weights, and how it learns."""

import copy

import numpy as np
import pytest
import torch

from support.games_in_play import positions, seen_by_movers, wins_at_once
from support.league_tools import resumed_and_unbroken, tiny_config
from support.stalling import ENDLESS
from tapisserie_env import InputError, fields
from tapisserie_env.board import Kind
from tapisserie_env.board.generator import maze_plan
from tapisserie_env.board.plans import board_from
from tapisserie_env.kernel.state import Phase
from tapisserie_env.options import make_options
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_training.architectures.building import ARCHITECTURES
from tapisserie_training.architectures.graph.cranes import with_cranes_bounded
from tapisserie_training.architectures.graph.losses import answered
from tapisserie_training.architectures.graph.reading import KINDS
from tapisserie_training.architectures.graph_decisions import GraphDecisions
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.config import Config, load_config
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.graph.nearness import nearness, nearness_by_products
from tapisserie_training.graph.planning import one_roll
from tapisserie_training.graph.planning_loops import GAIN
from tapisserie_training.league.recipe import League
from tapisserie_training.league.varied_mazes import varied
from tapisserie_training.pretrained import load_critic
from tapisserie_training.recipes import train
from tapisserie_training.workers import TaskRunner

GRAPH = ARCHITECTURES["graph"]
ODD_BOARD = board_from(varied(np.frombuffer(maze_plan(0, 6, 7), np.int8), np.random.default_rng(5)))
GAMES = {
    "two": {"players": 2},
    "four, short": {"players": 4, "episodes": [1, 4, 9], "mazes": (0, 5)},
    "strict": {"players": 3, "crow_victim": "self", "exact_roll": False, "board": ODD_BOARD},
}


@pytest.fixture(scope="module")
def actor():
    actor, generator = GRAPH.actor(8), torch.Generator().manual_seed(0)
    for weights in actor.parameters():
        torch.nn.init.normal_(weights, std=0.15, generator=generator)
    return actor.requires_grad_(False)


def policy_of(actor, games):
    return NetworkPolicy(GRAPH.player(actor, 1, ()), games.options)


def decisions_of(games, **keywords):
    return GraphDecisions.read(*seen_by_movers(games), **keywords)


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_a_move_that_leads_to_another_choice_has_the_chance_of_that_position(actor, game):
    games = positions(steps=120, every=10, **game)
    policy, seen = policy_of(actor, games), seen_by_movers(games)
    rows, actions = np.nonzero(seen[1])
    after = games.select(rows)
    after.play(after.rows, actions.copy())
    phases = after.records["phase"]
    goes_on = np.flatnonzero((phases != Phase.MOVE) & (phases != Phase.OVER))
    assert set(phases[goes_on]) >= {Phase.ASK, Phase.LION, Phase.DOG}
    promised = policy.move_chances_batch(*seen)[rows[goes_on], actions[goes_on]]
    found = policy.win_chance_batch(*seen_by_movers(after.select(goes_on)))
    assert promised.std() > 0.005
    np.testing.assert_allclose(found, promised, atol=1e-5)


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_the_best_move_has_the_best_chance_and_no_sure_miss_beats_another_ask(actor, game):
    games = positions(**game)
    policy, seen = policy_of(actor, games), seen_by_movers(games)
    chances, best = policy.move_chances_batch(*seen), policy.probabilities_batch(*seen).argmax(1)
    np.testing.assert_allclose(chances[games.rows, best], policy.win_chance_batch(*seen), atol=1e-6)
    asks = slice(games.actions.ask(0, 0), games.actions.pick(0))
    may_hit = fields(seen[0])["may_hold"].reshape(len(games), -1) * seen[1][:, asks]
    (mixed,) = np.nonzero(may_hit.any(axis=1) & (may_hit != seen[1][:, asks]).any(axis=1))
    assert len(mixed) > 10
    assert may_hit[mixed, best[mixed] - asks.start].all()


@pytest.mark.parametrize(
    "game", [{"players": 6, "episodes_to_win": 1}, {"players": 3, "episodes": 4}], ids=str
)
def test_a_move_is_a_sure_thing_just_where_it_wins(actor, game):
    games = positions(steps=700, every=1, **game)
    games = games.select(
        np.flatnonzero(
            fields(seen_by_movers(games)[0])["hand"].reshape(-1, 11, 5).all(axis=2).any(axis=1)
        )
    )
    policy, seen, wins = policy_of(actor, games), seen_by_movers(games), wins_at_once(games)
    is_sure = policy.move_chances_batch(*seen) == 1
    is_sure[:, games.options.board.kinds.index(6)] = False  # the lion leads to the zoom
    assert wins.sum() > 5
    assert (is_sure == wins).all()
    assert (policy.probabilities_batch(*seen)[wins] == 1).all()


@pytest.mark.parametrize("temperature", [0, 1])
def test_a_network_that_loves_cranes_still_ends_its_turns(actor, temperature):
    lover = copy.deepcopy(actor)
    lover.of_kinds.bias.view(KINDS + 1, -1)[1 + Kind.CRANE, 0] = 50
    policy = NetworkPolicy(GRAPH.player(lover, 20, ()), make_options(**ENDLESS))
    policy.temperature = temperature
    result = evaluate(policy, policy, games=8, max_turns=12, max_extra_rolls=100, **ENDLESS)
    assert result.mean_turns == 12


def test_the_bound_on_cranes_is_the_same_for_export():
    ((seen, *_),) = decisions_of(positions(steps=30, **GAMES["four, short"])).parts
    landings = torch.randn(seen.kinds.shape, generator=torch.Generator().manual_seed(0))
    landings += 5 * (seen.kinds == Kind.CRANE)
    ported = GraphInput._of_ports({name: seen._stored(name) for name in ("kinds", "walks")})
    bounded = with_cranes_bounded(landings, seen)
    assert torch.equal(bounded, with_cranes_bounded(landings, ported))
    assert set(seen.kinds[bounded != landings].tolist()) == {Kind.CRANE}


def test_a_short_game_scores_the_same_among_closed_episodes(actor):
    games = positions(steps=100, **GAMES["four, short"])
    plain, padded = (decisions_of(games, every_episode=each).scores(actor) for each in (0, 1))
    torch.testing.assert_close(padded, plain, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_compiled_nearness_is_that_of_the_products(game):
    ((seen, *_),) = decisions_of(positions(steps=30, **game)).parts
    labels = torch.randint(20, seen.kinds.shape, generator=torch.Generator().manual_seed(0))
    # More sources than there are lanes, and one with no square.
    given = seen, (labels[:, None] == torch.arange(10, 21)[:, None]).float(), labels, 20
    torch.testing.assert_close(nearness(*given), nearness_by_products(*given))


def test_one_roll_is_the_same_compiled_and_by_products():
    ((seen, *_),) = decisions_of(positions(steps=30, **GAMES["four, short"])).parts
    generator = torch.Generator().manual_seed(0)
    labels = torch.randint(20, seen.kinds.shape, generator=generator)
    worths = torch.randn(len(seen), 3, 20, generator=generator)
    by_square = worths.gather(2, labels[:, None].expand(-1, 3, -1)).transpose(1, 2)
    expected = seen.hop(GAIN * by_square).transpose(1, 2)
    torch.testing.assert_close(one_roll(seen, worths, labels), expected, atol=1e-3, rtol=0)


def test_an_ask_is_worth_its_hit_and_its_miss_by_their_chances(actor):
    games = positions(steps=60, players=3)
    games = games.select(np.flatnonzero(games.records["phase"] == Phase.ASK))
    ((seen, *_),) = decisions_of(games).parts
    found, actions = actor.appraise(seen), seen.action_mask.argmax(1, keepdim=True)
    asks = actions - games.actions.ask(0, 0)
    holders = asks // 55 + 1, 0 * asks
    hit, miss = (answered(seen, found, actions, each.expand(-1, 55)) for each in holders)
    beliefs = found.beliefs.flatten(1).gather(1, asks)
    assert (hit > miss)[beliefs > 0].all()
    mean = beliefs * hit + (1 - beliefs) * miss
    torch.testing.assert_close(mean, found.scores.gather(1, actions), atol=1e-4, rtol=0)


def test_no_card_is_believed_to_be_in_more_than_one_hand(actor):
    ((seen, *_),) = decisions_of(positions(players=5)).parts
    in_any_hand = actor.appraise(seen).beliefs.sum(1)
    assert in_any_hand.max() <= 1
    is_held = (seen.may_hold.sum(1) > 0) & (seen.may_be_in_pile == 0)
    assert in_any_hand[is_held].min() > 0.9


def test_its_critic_may_start_from_a_champions_and_a_helper_may_share_the_work(tmp_path):
    settings = {"critic_init": "Champion 2", "critic_width": 96, "learning_rate": [0, 0]}
    config = tiny_config(architecture="graph", shards=2, lookahead=2, iterations=1, **settings)
    with pytest.raises(InterruptedError):  # before the export, which takes long
        train(config.model_copy(update={"processes": 2}), tmp_path, on_iteration=interrupt)
    ours, theirs = (load_critic(source).state_dict() for source in (tmp_path, "champion-2"))
    torch.testing.assert_close(ours, theirs)


def test_guidance_needs_a_teacher_that_reads_what_the_network_does():
    config = tiny_config(architecture="graph", guidance=1.0, teacher="expert")
    with pytest.raises(InputError, match="guidance needs a teacher that reads memory=False"):
        League(config, GraphNetwork(4, memory=False))


def interrupt(_measures):
    raise InterruptedError


def test_it_learns_from_the_policy_that_played_and_resumes_exactly(tmp_path):
    still = League(tiny_config(architecture="graph", learning_rate=[0, 0]))
    assert still.iterate(TaskRunner())["kl"] == pytest.approx(0, abs=1e-6)
    config = tiny_config(architecture="graph", imitation_iterations=1, optimiser="soap")
    np.testing.assert_array_equal(*resumed_and_unbroken(lambda: League(config), tmp_path / "run"))


@pytest.mark.slow
def test_a_short_league_learns_to_beat_random():
    game = {"players": 2, "episodes": 2}
    shape = {"tables": [{"games": 64}], "steps": 12, "minibatches": 4, "stages": []}
    pace = {"learning_rate": [0.01, 0.003], "average": 0.5, "pool_share": 0, "outsider_share": 0}
    league = League(tiny_config(game, 8, architecture="graph", iterations=20, **shape, **pace))

    def win_rate():
        policy = NetworkPolicy(league.learner.player(), league.config.options)
        return evaluate(policy, "random", games=60, max_turns=300, **game).win_rate

    while league.progress < 1:
        league.iterate(TaskRunner())
    assert win_rate() >= 0.8


def test_the_champions_file_was_made_by_its_preset():
    made = Config.model_validate(load_policy("champion").record["config"])
    assert load_config("champion").resolved() == made.resolved()
