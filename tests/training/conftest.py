import pytest

from tapisserie_training import experiment
from tapisserie_training.experiment import logs


@pytest.fixture
def no_export(monkeypatch):
    """An export takes seconds, and a plot another. Both have tests of their own."""

    class Exporter:
        def __init__(self, *_):
            pass

        def policy_file(self, *_):
            return b"a policy"

    monkeypatch.setattr(experiment, "Exporter", Exporter)
    monkeypatch.setattr(logs, "plot_curves", lambda _: b"curves")
