"""A policy that was loaded for one board refuses a game on another of the same size."""

import dataclasses

import gymnasium
import numpy as np
import pytest

from support.games_in_play import positions, seen_by_movers
from support.paths import SAMPLES
from support.positions import LION, Table, square, started
from tapisserie_env import InputError, fields
from tapisserie_env.board import Kind, load_board
from tapisserie_env.mazes import generate_board
from tapisserie_policies import features_v1, features_v2, load_policy
from tapisserie_policies.arena import evaluate

MAZE = generate_board(1_000_000)
NAMES = ["novice", "expert", "search", "champion-1", "champion", "master", "level-2"]


@pytest.fixture(scope="module")
def on_the_maze():
    return seen_by_movers(positions(steps=40, every=1, games=2, board=MAZE, players=2))


@pytest.mark.parametrize("name", [*NAMES, SAMPLES / "policy_v1.onnx"], ids=lambda n: str(n)[-14:])
def test_every_question_is_refused(name, on_the_maze):
    policy = load_policy(name)
    for ask in ("act", "probabilities", "win_chance", "move_chances"):
        with pytest.raises(InputError, match="loaded for another board"):
            getattr(policy, f"{ask}_batch")(*on_the_maze)


@pytest.mark.parametrize("exact_roll", [True, False])
def test_it_is_refused_exactly_where_its_board_has_no_such_walk(exact_roll):
    games = positions(steps=60, every=1, games=2, board=MAZE, players=2, exact_roll=exact_roll)
    policy, refused = load_policy("expert"), 0
    for seen, mask in zip(*seen_by_movers(games), strict=True):
        table, observation = fields(seen), {"observation": seen, "action_mask": mask}
        if table["phase"][0]:
            pawn = 16 * int(table["square"][0, 0]) + int(table["square"][0, 1])
            if mask.sum() == 1 or set(mask.nonzero()[0]) <= set(
                load_board().walk_ends(pawn, table["die"], exact_roll)
            ):
                assert mask[policy.act(observation)]
            else:
                refused += 1
                with pytest.raises(InputError, match="another board"):
                    policy.act(observation)
    assert refused > 40


def test_a_lion_elsewhere_is_noticed_behind_the_same_walls():
    board, kinds = load_board(), list(load_board().kinds)
    kinds[square(LION)], kinds[1] = kinds[1], Kind.LION
    policy = load_policy("expert", board=dataclasses.replace(board, kinds=tuple(kinds)))
    with pytest.raises(InputError, match="another board"):
        policy.act(Table().land_on(LION).env.last()[0])


def test_a_wrapper_does_not_hide_it():
    class Wrapper:
        act = staticmethod(load_policy("champion").act)

    with pytest.raises(InputError, match="champion was loaded for another board"):
        evaluate(Wrapper(), "novice", games=2, players=2, board=MAZE)
    env = gymnasium.make("Tapisserie-v0", opponents=Wrapper(), board=MAZE, seat=3)
    with pytest.raises(InputError, match="another board"):
        env.reset(seed=0)


@pytest.mark.parametrize("version", [features_v1, features_v2])
def test_features_are_refused_too(version, on_the_maze):
    with pytest.raises(InputError, match="another board"):
        version.FeatureView()(*on_the_maze)


def test_a_narrowed_mask_a_full_one_and_a_player_without_a_board_are_let_through(on_the_maze):
    observation, expert = started().last()[0], load_policy("expert")
    only = np.zeros_like(observation["action_mask"])
    only[observation["action_mask"].argmax()] = 1
    assert only[expert.act(observation | {"action_mask": only})]
    assert (expert.probabilities(observation | {"action_mask": only | 1}) > 0).sum() > 1
    assert len(load_policy("random").act_batch(*on_the_maze)) == 80
