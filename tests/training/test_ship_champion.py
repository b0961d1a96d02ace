"""From a run to a champion's files."""

import functools

import numpy as np
import pytest
import torch

from support.games_in_play import positions, seen_by_movers
from tapisserie_policies import load_policy
from tapisserie_training.config import Config
from tapisserie_training.export import export_policy
from tapisserie_training.graph.network import OWN_STRENGTH
from tapisserie_training.pretrained import load_actor
from tapisserie_training.recipes import train
from tapisserie_training.tools import ship_champion
from tapisserie_training.tools.calibrate import calibrate


def total_chance(policy, games):
    views = (games.observe(games.rows, np.full(len(games), seat)) for seat in range(3))
    return sum(policy.win_chance_batch(*view) for view in views).mean()


def test_shipping_cures_too_much_hope_and_changes_no_move(tmp_path, monkeypatch):
    hopeful, games = load_actor("champion"), positions(players=3, episodes=3)
    assert total_chance(load_policy("champion"), games) == pytest.approx(1, abs=0.04)
    with torch.no_grad():
        hopeful.of_table.bias[OWN_STRENGTH] += 1
    mix = {"players": {3: 1}, "episodes": {3: 1}}
    config = Config(mix=mix, games=3, decisions=1, learning_rate=0, ratings=0)
    trained = load_policy(train(config, tmp_path / "run", network=hopeful))
    assert total_chance(trained, games) > 1.3

    monkeypatch.setattr("tapisserie_training.tools.calibrate.MIX", mix)
    monkeypatch.setattr(ship_champion, "calibrate", functools.partial(calibrate, games=200))
    ship_champion.ship(tmp_path / "run", tmp_path / "new")
    stored = export_policy(load_actor(tmp_path / "new.onnx"), tmp_path / "again.onnx")
    seen = seen_by_movers(games)
    for shipped in map(load_policy, (tmp_path / "new.onnx", stored)):
        assert total_chance(shipped, games) == pytest.approx(1, abs=0.04)
        np.testing.assert_allclose(
            shipped.probabilities_batch(*seen), trained.probabilities_batch(*seen), atol=1e-6
        )
