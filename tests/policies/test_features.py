"""The public features: their form, their meaning, and that version 1 never changes."""

import json
import re

import gymnasium
import numpy as np
import pytest

from support.drawings import COMB
from support.paths import ROOT, SAMPLES
from tapisserie_env import BatchEnv, InputError, fields, tapisserie_v0
from tapisserie_env.board import Kind
from tapisserie_env.mazes import generate_board
from tapisserie_policies import load_policy
from tapisserie_policies.features_v1 import COLUMNS, FeatureView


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


def test_columns_hold_what_their_names_say():
    observations, masks = played(players=3)
    found, seen = FeatureView()(observations, masks), fields(observations)
    held = seen["hand"].reshape(-1, 11, 5).sum(2)
    assert column(found, "episodes", "my_share") == pytest.approx(held / 5)
    assert column(found, "seats", "hand_size") == pytest.approx(seen["hand_size"] / 12)
    assert column(found, "seats", "laid") == pytest.approx(seen["laid"].sum(2) / 3)
    assert column(found, "table", "equal_share") == pytest.approx(2 / 3)

    board, squares = BatchEnv(1).options.board, found.actions[: len(found.moves)]
    is_lion = np.array(board.kinds)[squares] == Kind.LION
    assert (column(found, "moves", f"kind[{Kind.LION - 1}]") == is_lion).all()

    asks = column(found, "interactions", "is_ask") == 1
    rows, actions = (each[-len(asks) :][asks] for each in (found.rows, found.actions))
    possible = seen["may_hold"][rows, *np.divmod(actions - board.size, 55)]
    assert set(possible) == {0, 1}
    assert ((column(found, "interactions", "hit")[asks] > 0) == possible).all()


def test_each_row_walks_by_the_rule_that_it_shows_and_depends_on_no_other():
    exact, masks = played(steps=60)
    inexact, view = exact.copy(), FeatureView()
    fields(inexact)["exact_roll"] = 0
    apart = [view(observations, masks).seats for observations in (exact, inexact)]
    assert (apart[0] != apart[1]).any()
    mixed = view(np.vstack([exact, inexact]), np.vstack([masks, masks]))
    assert (mixed.seats == np.vstack(apart)).all()
    assert (view(inexact[77], masks[77]).seats == apart[1][77]).all()


def test_one_view_serves_every_env():
    env = tapisserie_v0.env()
    env.reset(seed=5)
    single = gymnasium.make("Tapisserie-v0", seat=0, dtype="float32").reset(seed=5)[0]
    batch = BatchEnv(1)
    batch.reset(seed=5)
    first, *others = (
        FeatureView()(seen["observation"], seen["action_mask"])
        for seen in (env.last()[0], single, batch.observe())
    )
    assert len(first.moves)
    assert all(
        (ours == theirs).all()
        for other in others
        for ours, theirs in zip(first, other, strict=True)
    )


def test_any_bytes_are_read_without_harm():
    rng = np.random.default_rng(0)
    observations, masks = rng.integers(-128, 128, (200, 1041)), rng.integers(2, size=(200, 372))
    assert len(FeatureView()(observations, masks).rows) == masks.sum()
    assert FeatureView()(observations[:0], masks[:0]).seats.shape == (0, 6, 31)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda seen, masks: FeatureView()(seen[:, :903], masks), "memory=True"),
        (lambda seen, masks: FeatureView()(seen, masks[1:]), "expected masks of shape"),
        (lambda seen, masks: FeatureView()(seen / 2, masks), "without scaling"),
        (lambda seen, masks: FeatureView()(3, masks), "reads rows of"),
        (lambda seen, masks: FeatureView(memory=False), "memory=True"),
    ],
)
def test_wrong_input_is_refused(call, reason):
    with pytest.raises(InputError, match=reason):
        call(*played(steps=1))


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


def test_the_manual_explains_every_column():
    page = (
        (ROOT / "docs" / "features.md")
        .read_text(encoding="utf-8")
        .split("columns of `features_v2`")[0]
    )
    explained = set(re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*", page))))
    names = {
        part for each in COLUMNS.values() for name in each for part in re.findall(r"[a-z_]+", name)
    }
    assert names - explained == set()
