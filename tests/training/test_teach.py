"""The run in which trained weights learn from `champion-3` too."""

import pytest

from support.tiny_runs import SHORT_GAME, lines_of, outcome, tiny_config
from tapisserie_env import InputError
from tapisserie_training.config import load_config
from tapisserie_training.recipes import train
from tapisserie_training.tools import teach


def disagreements(folder, **changes):
    train(tiny_config(algorithm=load_config("taught").algorithm, **changes), folder)
    return [line["extra_loss"] for line in lines_of(folder)]


def test_the_teachers_change_what_is_learned_in_duels(tmp_path, no_export):
    assert max(disagreements(tmp_path / "taught", init="champion", decisions=190)) > 0.01
    train(tiny_config(init="champion", decisions=190), tmp_path / "plain")
    assert outcome(tmp_path / "taught")[0] != outcome(tmp_path / "plain")[0]


def test_a_network_agrees_with_teachers_that_are_both_itself(tmp_path, no_export, monkeypatch):
    monkeypatch.setattr(teach, "ELDER", "champion")
    monkeypatch.setattr(teach, "ELDERS_SCALE", tiny_config().sharpness)
    found = disagreements(tmp_path, init="champion", learning_rate=0, decisions=1)
    assert found == pytest.approx([0], abs=1e-4)


def test_larger_tables_are_not_taught(tmp_path, no_export):
    game = SHORT_GAME | {"players": 3}
    assert disagreements(tmp_path, init="champion", game=game, decisions=1) == [0]


def test_random_weights_are_refused(tmp_path, no_export):
    with pytest.raises(InputError, match="name them with init"):
        disagreements(tmp_path)
