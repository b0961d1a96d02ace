"""Games that are each dealt under rules and on a board of their own."""

from collections import Counter

import numpy as np
import pytest

from support.networks import Flat
from support.tiny_runs import at_iteration, fail, outcome, tiny_config
from tapisserie_env import BatchEnv, InputError, fields
from tapisserie_env.board import Kind, load_board, parse_board
from tapisserie_env.board.plans import board_from
from tapisserie_env.mazes import board_of
from tapisserie_policies import load_policy
from tapisserie_training.config import Config, config_from, load_config
from tapisserie_training.mix.free_boards import free_plan
from tapisserie_training.mix.games import MixedEnv
from tapisserie_training.recipes import train
from tapisserie_training.tables import Table, Tables

RULES = {
    "board": {"built-in": 1, "maze": 1, "free": 1},
    "episodes": {"1": 3, "11": 1},
    "episodes_to_win": {"none": 1, "1": 1},
    "hand_size": {"None": 1, "12": 1},
    "exact_roll": {"true": 1, "false": 1},
    "crow_victim": {"self": 1, "opponent": 1},
}


def mixed(size):
    mix = Config(mix=RULES, game={"players": 3}).drawn
    ((table, _),) = mix.tables()
    env = MixedEnv(size, mix, **table.keywords())
    return env, env.reset(seed=0)


def test_each_game_plays_as_a_batch_of_its_own_options_would():
    env, _ = mixed(8)
    twins = [BatchEnv(1, autoreset=False, **env.snapshot(row)["options"]) for row in range(8)]
    assert len({twin.options for twin in twins}) > 3
    for row, twin in enumerate(twins):
        twin.restore(0, env.snapshot(row))
    for _ in range(80):
        step = env.step(actions := env.sample_actions())
        for row, twin in enumerate(twins):
            own = twin.step(actions[row : row + 1])
            if not twin.over[0]:
                assert (own.observation[0] == step.observation[row]).all()
                assert (own.action_mask[0] == step.action_mask[row]).all()


def test_games_are_drawn_in_their_shares():
    rows = mixed(400)[1].observation
    seen = fields(rows)
    assert (seen["open"].sum(1) == 1).mean() == pytest.approx(3 / 4, abs=0.07)
    assert seen["exact_roll"].mean() == pytest.approx(1 / 2, abs=0.08)
    assert np.mean([board_of(row) == load_board() for row in rows]) == pytest.approx(
        1 / 3, abs=0.08
    )
    assert set(seen["hand_size"][:, 0]) == {1, 7, 12}  # five cards serve only one each


def test_tables_are_played_in_their_shares_and_never_twice_at_once():
    config = Config(games=3, mix={"players": {"2": 7, "5": 1}, "board": {"maze": 1, "free 6x7": 1}})
    tables = Tables(config, True, lambda env: Table(env, None, None))
    rounds = [tables.draw(decisions) for decisions in range(500)]
    assert {len(set(played)) for played in rounds} == {3}
    options = [table.games.options for played in rounds for table in played]
    counts = Counter((each.players, each.board.size) for each in options)
    expected = {(2, 81): 7 / 16, (2, 42): 7 / 16, (5, 81): 1 / 16, (5, 42): 1 / 16}
    assert {key: counts[key] / 1500 for key in counts} == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("size", [(9, 9), (6, 6)])
def test_free_boards_are_valid_and_may_lack_any_kind(size):
    chance = np.random.default_rng(0)
    boards = [board_from(free_plan(*size, chance)) for _ in range(300)]
    assert all(parse_board(board.text) == board for board in boards[:40])
    for kind in list(Kind)[Kind.EXCHANGE :]:
        counts = [board.kinds.count(kind) for board in boards]
        assert min(counts) == 0
        assert max(counts) >= 3
    assert any(len(joined) == 1 for joined in boards[0].neighbours)


def test_a_mixed_run_that_is_stopped_ends_as_one_that_is_not(tmp_path, no_export):
    mix = RULES | {"players": {"2": 1, "3": 1}}
    config = tiny_config(mix=mix, opponents=["self", "novice"], decisions=300)
    train(config, tmp_path / "whole")
    with pytest.raises(ArithmeticError):
        train(config, tmp_path / "parts", on_iteration=at_iteration(2, fail))
    train(None, tmp_path / "parts", resume=True)
    assert outcome(tmp_path / "parts") == outcome(tmp_path / "whole")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mix": {"player": {"2": 1}}}, "did you mean 'players'"),
        ({"mix": {"players": {"7": 1}}}, "players must be"),
        ({"mix": {"players": {"2": 0}}}, "a share above 0"),
        ({"mix": {"board": {"mine.txt": 1}}}, "such as built-in"),
        ({"mix": {"board": {"free 2x2": 1}}}, "4 or more"),
        ({"mix": {"board": {f"free 6x{n}": 1 for n in range(6, 30)}}}, "at most 12"),
        (
            {
                "mix": RULES,
                "game": {"board": board_from(free_plan(6, 6, np.random.default_rng(0)))},
            },
            "own",
        ),
    ],
)
def test_a_bad_mix_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        config_from(settings)


def test_a_mix_may_be_written_with_pythons_values_and_in_any_case():
    typed = Config(mix={"Players": {2: 1}, "episodes-to-win": {None: 1}, "board": {"MAZE": 1}})
    assert typed.drawn.tables() == Config(task="mazes", mix={"players": {"2": 1}}).drawn.tables()


def test_a_network_for_one_game_is_refused(tmp_path):
    with pytest.raises(InputError, match="a network that plays any game"):
        train(tiny_config(mix=RULES), tmp_path, network=Flat())


def test_the_champions_preset_has_no_teacher_and_meets_no_other_network():
    config = load_config("champion")
    assert (config.init, config.network) == (None, None)
    assert config.opponents == {"self": 3, "expert": 1}
    assert config.then["opponents"] == {"self": 4, "expert": 1}
    assert sum(share for _, share in config.drawn.tables()) == pytest.approx(1)


def test_the_champion_records_its_last_preset_and_the_width_of_its_first():
    recorded = config_from(load_policy("champion").record["settings"])
    first = {"init": "untaught.onnx", "width": load_config("champion").width}
    assert recorded == config_from(load_config("taught").settings() | first)
