"""The features that `champion-1` reads, which never change."""

import json

import numpy as np
import pytest

from support.drawings import COMB
from support.paths import SAMPLES
from tapisserie_env import BatchEnv, fields
from tapisserie_env.mazes import generate_board
from tapisserie_policies import load_policy
from tapisserie_policies.stored.features_v1 import COLUMNS, FeatureView


def played(steps=300, **options):
    batch, policy = BatchEnv(16, **options), load_policy("expert", **options)
    step, kept = batch.reset(seed=0), []
    for _ in range(steps):
        kept.append((step.observation, step.action_mask))
        step = batch.step(policy.act_batch(step.observation, step.action_mask))
    return [np.concatenate(part) for part in zip(*kept[::3], strict=True)]


def column(features, array, name):
    return getattr(features, array)[..., COLUMNS[array].index(name)]


@pytest.mark.parametrize("board", [None, {"text": COMB}, generate_board(0, 16, 16)])
def test_the_candidates_are_the_legal_actions_on_any_board(board):
    observations, masks = played(board=board)
    found = FeatureView(board=board)(observations, masks)
    assert sorted(zip(found.rows, found.actions, strict=True)) == list(
        zip(*masks.nonzero(), strict=True)
    )
    assert len(found.rows) == len(found.moves) + len(found.sends) + len(found.interactions)
    for name, columns in COLUMNS.items():
        array = getattr(found, name)
        assert (array.shape[-1], array.dtype) == (len(columns), np.float32)
        assert 0 < abs(array).max() < 5


def test_each_row_walks_by_the_rule_that_it_shows_and_depends_on_no_other():
    exact, masks = played(steps=60)
    inexact, view = exact.copy(), FeatureView()
    fields(inexact)["exact_roll"] = 0
    apart = [view(observations, masks).seats for observations in (exact, inexact)]
    assert (apart[0] != apart[1]).any()
    mixed = view(np.vstack([exact, inexact]), np.vstack([masks, masks]))
    assert (mixed.seats == np.vstack(apart)).all()
    assert (view(inexact[77], masks[77]).seats == apart[1][77]).all()


def test_any_bytes_are_read_without_harm():
    rng = np.random.default_rng(0)
    observations, masks = rng.integers(-128, 128, (200, 1041)), rng.integers(2, size=(200, 372))
    assert len(FeatureView()(observations, masks).rows) == masks.sum()
    assert FeatureView()(observations[:0], masks[:0]).seats.shape == (0, 6, 31)


def column_means():
    found = FeatureView()(*played(steps=900, draw_needs_place=True))
    return {
        f"{array}.{name}": round(float(column(found, array, name).mean(dtype=np.float64)), 7)
        for array, names in COLUMNS.items()
        for name in names
    }


def test_version_1_keeps_its_columns_and_their_values():
    stored, found = json.loads((SAMPLES / "features_v1.json").read_text()), column_means()
    assert list(found) == list(stored)
    assert found == pytest.approx(stored, abs=1e-6)
