"""Policies in games on many boards, and scripts that play with no call from Python."""

import numpy as np
import pytest

from support.paths import SAMPLES
from support.positions import started
from tapisserie_env import BatchEnv, InputError, layout
from tapisserie_env.board import cache
from tapisserie_env.board.generator import CACHED_PLANS, maze_plan
from tapisserie_env.mazes import board_of
from tapisserie_env.solo import SoloEnv
from tapisserie_policies import determinize, load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.features import lookups
from tapisserie_policies.stored import features_v1, features_v2

MAZES = {"mazes": (0, 4), "maze_size": (7, 8), "players": 3, "episodes": 3}
PLAIN = layout.OBSERVATION.itemsize


def mixed_positions(games, **options):
    batch, expert = BatchEnv(games, **MAZES | options), load_policy("expert", **MAZES)
    step = batch.reset(seed=0)
    for _ in range(12):
        step = batch.step(expert.act_batch(step.observation, step.action_mask))
    assert len(set(map(board_of, step.observation))) > 1
    return step.observation, step.action_mask


@pytest.mark.parametrize(
    "name", ["random", "novice", "expert", "search", "champion-1", "champion", "level-3", "master"]
)
def test_one_call_plays_each_row_as_a_policy_for_its_board_would(name):
    observations, masks = mixed_positions(4 if name in ("search", "master") else 10)
    keys = np.arange(len(masks), dtype=np.uint64)
    mixed = load_policy(name, **MAZES)
    alone = {board: load_policy(name, board=board) for board in set(map(board_of, observations))}
    actions = mixed.act_batch(observations, masks, keys)
    for row, seen in enumerate(observations):
        one = seen[None, :PLAIN], masks[None, row]
        assert actions[row] == alone[board_of(seen)].act_batch(*one, keys[None, row])[0]


@pytest.mark.parametrize("version", [features_v1, features_v2])
def test_features_are_those_of_each_rows_board_and_rule(version):
    parts = zip(mixed_positions(5), mixed_positions(5, exact_roll=False), strict=True)
    observations, masks = map(np.concatenate, parts)
    mixed = version.FeatureView(**MAZES)(observations, masks)
    for row, seen in enumerate(observations):
        alone = version.FeatureView(board=board_of(seen))(seen[:PLAIN], masks[row])
        assert (mixed.episodes[row] == alone.episodes[0]).all()
        assert (mixed.moves[mixed.rows[: len(mixed.moves)] == row] == alone.moves).all()


def test_determinized_games_are_on_the_board_that_the_seat_sees():
    seen = started(1, **MAZES).last()[0]
    games = determinize(seen, 5).observe(0)
    assert (games["observation"] == seen["observation"]).all()
    assert (games["action_mask"] == seen["action_mask"]).all()


class Relayed:
    """The same policy, called from Python for each move."""

    memory = True

    def __init__(self, name, **options):
        self.policy = load_policy(name, **options)

    def act_batch(self, observations, masks, keys):
        return self.policy.act_batch(observations, masks, keys)


@pytest.mark.parametrize(
    "options", [MAZES, {"players": 2, "exact_roll": False}, {"players": 6, "episodes": 5}], ids=str
)
def test_scripts_make_the_same_moves_in_compiled_code_and_on_threads(options):
    match = {"games": 12, "max_turns": 150, **options}
    for names in (("expert", "novice"), ("random", "expert")):
        expected = evaluate(*(Relayed(name, **options) for name in names), **match)
        assert evaluate(*names, **match) == expected == evaluate(*names, threads=2, **match)


def test_a_script_that_was_changed_is_asked_for_its_moves():
    expert, asked = load_policy("expert"), []
    act_batch = expert.act_batch
    expert.act_batch = lambda *given, **named: asked.append(given) or act_batch(*given, **named)
    SoloEnv(opponents=expert, seat=1).reset(seed=0)
    assert asked


def test_a_file_that_is_tied_to_one_board_is_refused():
    with pytest.raises(InputError, match="tied to one board, and with mazes"):
        evaluate(SAMPLES / "policy_v1.onnx", "random", mazes=(0, 9))
    with pytest.raises(InputError, match="tied to one board"):
        SoloEnv(opponents=load_policy(SAMPLES / "policy_v1.onnx"), mazes=(0, 9)).reset(seed=0)


@pytest.mark.parametrize("held_every", [1, 7])
def test_what_is_kept_for_mazes_is_bounded_and_stays_right(held_every, monkeypatch):
    monkeypatch.setattr("tapisserie_env.envs.buffer_pool.LARGE", 0)  # so that memory is reused
    monkeypatch.setattr(lookups, "MAZES", 6)
    monkeypatch.setattr(lookups, "boards_in_use", lambda: 3)
    kept = lookups.Lookups(lambda board, _exact_roll: np.array(board.kinds, np.int8))
    batch, earlier = BatchEnv(3, mazes=(0, 30), maze_size=(6, 6)), []
    for seed in range(0, 60, 3):
        seen = batch.reset(seed).observation
        earlier.append((seen, kept.of_observations(seen)))
        if seed % held_every:
            earlier.pop()
    for seen, (tables, slots) in earlier:
        assert len(tables) == 6
        assert tables[slots].tolist() == [list(board_of(row).kinds) for row in seen]
    assert maze_plan.cache_info().maxsize == CACHED_PLANS


@pytest.mark.parametrize("games_live", [True, False])
def test_past_a_caches_bound_each_board_is_still_worked_out_once(games_live, monkeypatch):
    monkeypatch.setattr(cache, "_boards_in_use", {0: 0})
    monkeypatch.setattr(lookups, "MAZES", 6)
    built = []
    shelved = lookups.Lookups(lambda board, _: built.append(board) or np.zeros(1, np.int8))
    cached = cache.BoardCache(lambda plan: built.append(plan) or plan, least=6)
    batch = BatchEnv(100, mazes=(0, 10**6), maze_size=(6, 6))
    seen = batch.reset(seed=0).observation
    if not games_live:
        del batch
        assert cache.boards_in_use() == 0
        lookups.make_room_for(seen)
    for part in 3 * np.split(seen, 25):
        shelved.of_observations(part)
        assert all(cached(row.tobytes()) == row.tobytes() for row in part)
    assert len(built) == 200


def test_a_cache_forgets_boards_that_are_out_of_use(monkeypatch):
    monkeypatch.setattr(cache, "_boards_in_use", {0: 0})
    built = []
    cached = cache.BoardCache(lambda key: built.append(key) or str(key), least=6)
    for key in [*range(100), 99, 0]:
        cached(key)
    assert built == [*range(100), 0]
    assert len(cached) <= 6
