"""The features that `champion-2` reads, which never change."""

import json

import numpy as np
import pytest

from support.drawings import COMB
from support.games_in_play import positions, seen_by_movers, wins_at_once
from support.paths import SAMPLES
from tapisserie_env import fields
from tapisserie_env.board import Kind
from tapisserie_env.mazes import generate_board
from tapisserie_policies.stored.features_v2 import COLUMNS, FeatureView

ENDGAMES = [
    {"players": 2, "episodes": 3},
    {"players": 3, "episodes": 4, "exact_roll": False},
    {"players": 4, "episodes_to_win": 1},
    {"players": 3, "episodes": 5, "episodes_to_win": 2},
]


def column(features, array, name):
    return getattr(features, array)[..., COLUMNS[array].index(name)]


@pytest.mark.parametrize("board", [None, {"text": COMB}, generate_board(0, 16, 16)])
def test_the_candidates_are_the_legal_actions_on_any_board(board):
    observations, masks = seen_by_movers(positions(board=board))
    found = FeatureView(board=board)(observations, masks)
    assert sorted(zip(found.rows, found.actions, strict=True)) == list(
        zip(*masks.nonzero(), strict=True)
    )
    assert len(found.rows) == len(found.moves) + len(found.interactions)
    for name, columns in COLUMNS.items():
        array = getattr(found, name)
        assert array.shape[-1] == len(columns)
        assert 0 < abs(array).max() < (32 if name.endswith("links") else 8)


@pytest.mark.parametrize("exact_roll", [True, False])
def test_the_faces_of_a_move_are_where_each_roll_can_end_from_there(exact_roll):
    games = positions(steps=40, exact_roll=exact_roll)
    board, found = games.options.board, FeatureView()(*seen_by_movers(games))
    for faces, square in zip(found.faces[::9], found.actions[::9], strict=False):
        for face, targets in enumerate(faces):
            ends = board.walk_ends(square, face + 1, exact_roll)
            places = {board.episodes[end] for end in ends if board.kinds[end] == Kind.PLACE}
            assert set(np.flatnonzero(targets[:11])) == places
            assert targets[25] == any(board.kinds[end] == Kind.LION for end in ends)


@pytest.mark.parametrize("options", ENDGAMES, ids=str)
def test_a_move_is_marked_as_winning_exactly_when_the_rules_say_so(options):
    games = positions(steps=600, every=1, games=8, **options)
    found, wins = FeatureView()(*seen_by_movers(games)), wins_at_once(games)
    rows, squares = found.rows[: len(found.moves)], found.actions[: len(found.moves)]
    rank = column(found, "move_links", "wins")
    assert wins.any()
    assert ((rank == 2) == wins[rows, squares]).all()

    to_lion = np.array(games.options.board.kinds)[squares] == Kind.LION
    to_lion &= fields(found.observation)["phase"][rows, 0] == 1
    after = games.select(rows[to_lion])
    after.play(after.rows, squares[to_lion])
    assert (rank[to_lion] == wins_at_once(after).any(axis=1)).all()
    assert (rank[~to_lion] != 1).all()


def test_any_bytes_are_read_without_harm():
    rng = np.random.default_rng(0)
    observations, masks = rng.integers(-128, 128, (200, 1041)), rng.integers(2, size=(200, 372))
    found = FeatureView()(observations, masks)
    assert len(found.rows) == masks.sum()
    assert ((found.move_links >= 0) & (found.move_links < [32, 7, 3])).all()
    assert ((found.interaction_links >= 0) & (found.interaction_links < [11, 6])).all()


def column_means():
    found = FeatureView()(
        *seen_by_movers(positions(steps=900, draw_needs_place=True, episodes_to_win=4))
    )
    means = {"faces": found.faces.mean(), "nearness": found.nearness.mean(dtype=np.float64)}
    for array, names in COLUMNS.items():
        rows = getattr(found, array).reshape(-1, len(names)).mean(axis=0, dtype=np.float64)
        means |= {f"{array}.{name}": mean for name, mean in zip(names, rows, strict=True)}
    return {name: round(float(mean), 7) for name, mean in means.items()}


def test_version_2_keeps_its_columns_and_their_values():
    sample, found = json.loads((SAMPLES / "features_v2.json").read_text()), column_means()
    stored = {name: mean for name, mean in sample.items() if not name.startswith("critic.")}
    assert list(found) == list(stored)
    assert found == pytest.approx(stored, abs=1e-6)
