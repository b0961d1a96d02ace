import pytest

from tapisserie_training.league import recipe
from tapisserie_training.run import logs, loop


@pytest.fixture
def exported(monkeypatch):
    """The modules that runs would export. An export takes seconds, and a plot another."""
    modules = []

    def note(module, path, *_):
        modules.append(module)
        path.write_text("a policy")

    monkeypatch.setattr(loop, "write_policy_file", note)
    monkeypatch.setattr(recipe, "policy_bytes", lambda *_: None)
    monkeypatch.setattr(logs, "plot_curves", lambda *_: None)
    return modules
