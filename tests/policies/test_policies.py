"""What every built-in player promises, and how the scripted ones rank."""

import copy
import pickle

import numpy as np
import pytest

from tapisserie_env import InputError, tapisserie_v0
from tapisserie_env.core.games import Games
from tapisserie_env.layout import OBSERVATION, PHASES, fields
from tapisserie_env.mazes import generate_board
from tapisserie_env.options import make_options
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.search import Master, Search

NAMES = ["random", "novice", "expert", "search", "champion", "master", "level-1"]
SEARCHES = {"search": Search, "master": Master}
TABLES = {
    **{f"{players} players": {"players": players} for players in range(2, 7)},
    "short": {"episodes": [1, 4, 10], "episodes_to_win": 1},
    "empty hands": {"hand_size": 0},
    "empty pile": {"players": 5, "hand_size": 11},
    "free roll": {"exact_roll": False},
    "strict": {"draw_needs_place": True, "crow_victim": "self"},
    "maze": {"board": (3, 7, 8)},
    "largest maze": {"board": (1, 16, 16), "exact_roll": False},
}


def quick(name, seed=0, **options):
    if name in SEARCHES:
        return SEARCHES[name](name, make_options(**options), seed, budget=1)
    return load_policy(name, seed, **options)


def decisions(steps=120, **options):
    """The observations and masks of random play, a few from each phase that comes up."""
    games = Games(48, make_options(**options))
    games.seed(11)
    games.deal(games.rows)
    seen = []
    for _ in range(steps):
        seen.append(games.observe(games.rows, games.to_act(games.rows)))
        games.play(games.rows, games.sample(games.rows))
        games.deal(games.rows[games.over(games.rows)])
    observations, masks = (np.concatenate(part) for part in zip(*seen, strict=True))
    phases = fields(observations)["phase"].argmax(axis=1)
    rows = np.concatenate([np.flatnonzero(phases == phase)[-12:] for phase in set(phases)])
    return observations[rows], masks[rows]


@pytest.fixture(scope="module")
def rows():
    return decisions()


def one_by_one(observations, masks):
    pairs = zip(observations, masks, strict=True)
    return [{"observation": seen, "action_mask": mask} for seen, mask in pairs]


@pytest.mark.parametrize("table", TABLES)
def test_play_is_legal_in_every_phase(table):
    options = dict(TABLES[table])
    if "board" in options:
        options["board"] = generate_board(*options["board"])
    observations, masks = decisions(**options)
    reached = {PHASES[phase] for phase in fields(observations)["phase"].argmax(axis=1)}
    assert reached == set(PHASES) - {"over", "crow" if "crow_victim" in options else ""}
    for name in NAMES:
        actions = quick(name, **options).act_batch(observations, masks)
        assert masks[np.arange(len(masks)), actions].all(), name


@pytest.mark.parametrize("name", NAMES)
def test_act_is_act_batch_row_by_row(name, rows):
    policy = quick(name, seed=3)
    singly = [policy.act(observation) for observation in one_by_one(*rows)]
    assert singly == quick(name, seed=3).act_batch(*rows).tolist()
    assert {type(action) for action in singly} == {int}


@pytest.mark.parametrize("name", NAMES)
def test_actions_come_with_the_stated_probabilities(name, rows):
    policy, draws = quick(name), 40 if name in SEARCHES else 2000
    for observation in one_by_one(*rows)[::5]:
        probs = policy.probabilities(observation)
        assert probs.sum() == pytest.approx(1)
        assert not probs[observation["action_mask"] == 0].any()
        actions = policy.act_batch(*(np.tile(part, (draws, 1)) for part in observation.values()))
        counts = np.bincount(actions, minlength=len(probs))
        assert (abs(counts - draws * probs) <= 5 * np.sqrt(draws * probs * (1 - probs)) + 2).all()


@pytest.mark.parametrize("name", NAMES)
def test_with_keys_a_row_depends_on_nothing_else(name, rows):
    keys = np.arange(len(rows[0]))
    forwards = quick(name, seed=1).act_batch(*rows, keys)
    backwards = quick(name, seed=2).act_batch(rows[0][::-1], rows[1][::-1], keys[::-1])
    assert forwards.tolist() == backwards[::-1].tolist()


def test_the_seed_fixes_the_stream_and_probabilities_leave_it_alone(rows):
    first, same, other = (load_policy("random", seed) for seed in (1, 1, 2))
    same.probabilities(one_by_one(*rows)[0])
    actions = first.act_batch(*rows).tolist()
    assert actions == same.act_batch(*rows).tolist()
    assert actions != other.act_batch(*rows).tolist()
    assert actions != first.act_batch(*rows).tolist()


@pytest.mark.parametrize("name", NAMES)
def test_a_copy_goes_on_as_the_original(name, rows):
    policy = quick(name, seed=4)
    policy.act_batch(*rows)
    copies = [copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))]
    expected = policy.act_batch(*rows).tolist()
    assert [twin.act_batch(*rows).tolist() for twin in copies] == [expected] * 2


@pytest.mark.parametrize("name", NAMES)
def test_inputs_are_left_as_they_are_and_may_be_floats_or_none_at_all(name, rows):
    observations, masks = (part.copy() for part in rows)
    expected = quick(name).act_batch(observations, masks).tolist()
    assert (observations == rows[0]).all()
    assert (masks == rows[1]).all()
    assert quick(name).act_batch(observations.astype(np.float32), masks != 0).tolist() == expected
    assert quick(name).act_batch(observations[:0], masks[:0]).tolist() == []


@pytest.mark.parametrize("name", [*NAMES, "champion-2"])
@pytest.mark.parametrize("damage", [0.002, 0.02, 1.0])
def test_garbage_gets_a_legal_action_or_a_clear_error(name, damage, rows):
    rng, policy = np.random.default_rng(0), quick(name)
    observations, masks = (np.tile(part, (3, 1)) for part in rows)
    noise = rng.integers(-128, 128, observations.shape) >> rng.integers(8, size=(len(masks), 1))
    observations = np.where(rng.random(observations.shape) < damage, noise, observations)
    masks |= rng.random(masks.shape) < damage / 2
    answers = set()
    for observation in one_by_one(observations, masks):
        try:
            answers.add(bool(observation["action_mask"][policy.act(observation)]))
        except InputError as error:
            answers.add(str(error))
    answers.discard(f"{name} gave logits that are not finite numbers")
    if name in ("champion", "search", "master", "level-1"):
        # The compact view is sized to the game, so it cannot be made of pure noise.
        refusal = "an observation shows no game: pass it as the environment gave it"
        refused = {answer for answer in answers if str(answer).endswith(refusal)}
        assert answers - refused == {True} or (damage == 1 and answers == refused != set())
    else:
        assert answers == {True}


def test_novice_ignores_memory_and_expert_does_not(rows):
    observations, masks = rows
    blank = observations.copy()
    blank[:, OBSERVATION.fields["may_hold"][1] :] = 0
    for name, is_same in (("novice", True), ("expert", False)):
        actions = [quick(name).act_batch(seen, masks).tolist() for seen in (observations, blank)]
        assert (actions[0] == actions[1]) == is_same


def test_novice_plays_the_same_without_memory():
    results = [evaluate("novice", "novice", games=6, episodes=2, memory=m) for m in (True, False)]
    assert results[0] == results[1]


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize(("better", "worse"), [("expert", "novice"), ("novice", "random")])
def test_the_scripts_rank_in_order(better, worse, players):
    assert evaluate(better, worse, games=100, players=players).low > 0.6


def test_expert_finds_its_way_in_a_new_maze():
    assert (
        evaluate("expert", "novice", games=60, players=2, board=generate_board(3, 7, 8)).low > 0.6
    )


def test_names_are_read_in_any_case():
    assert load_policy(" Expert ").name == "expert"


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("exprt", {}, "expert"),
        ("missing.onnx", {}, "cannot read it"),
        (None, {}, "a name or a path"),
        ("expert", {"seed": -1}, "seed must be"),
        ("expert", {"players": 7}, "players must be"),
        ("expert", {"plyers": 2}, "players"),
        ("expert", {"memory": False}, "memory=True only"),
        ("search", {"memory": False}, "memory=True only"),
    ],
)
def test_a_wrong_request_names_its_cause(name, keywords, message):
    with pytest.raises(InputError, match=message):
        load_policy(name, **keywords)


@pytest.mark.parametrize("name", NAMES)
def test_a_wrong_observation_names_its_cause(name):
    env, policy = tapisserie_v0.env(), quick(name)
    env.reset(seed=0)
    good = env.observe("player_0")
    wrong = {
        "not the one to act": env.observe("player_1"),
        "is a dict": good["observation"],
        "reads rows of": good | {"observation": good["observation"][:-1]},
        "expected masks of shape": good | {"action_mask": good["action_mask"][:-1]},
    }
    for message, observation in wrong.items():
        for method in (policy.act, policy.probabilities):
            with pytest.raises(InputError, match=message):
                method(observation)
    with pytest.raises(InputError, match="one per observation"):
        policy.act_batch(good["observation"][None], good["action_mask"][None], keys=[1, 2])


@pytest.mark.parametrize("name", NAMES)
def test_numbers_that_int8_would_alter_are_refused(name, rows):
    observations, masks = rows
    for wrong in (observations / 127, observations * 300.0, observations * np.nan):
        with pytest.raises(InputError, match="observations must be the whole numbers"):
            quick(name).act_batch(wrong, masks)
    with pytest.raises(InputError, match="masks must be the whole numbers"):
        quick(name).act_batch(observations, np.where(masks, 0, -np.inf))
    with pytest.raises(InputError, match="keys must be whole numbers"):
        quick(name).act_batch(observations, masks, np.linspace(0, 1, len(masks)))


@pytest.mark.parametrize("name", ["novice", "expert"])
def test_one_batch_may_mix_the_two_rules_of_walking(name, rows):
    parts = rows, decisions(exact_roll=False)
    apart = [load_policy(name).act_batch(*part, np.ones(len(part[0]))) for part in parts]
    observations, masks = map(np.concatenate, zip(*parts, strict=True))
    together = load_policy(name).act_batch(observations, masks, np.ones(len(masks)))
    assert together.tolist() == np.concatenate(apart).tolist()
