"""The file of FILE.py:NAME is a module like any other."""

import json
import pickle
import subprocess
import sys

import cloudpickle
import pytest

from tapisserie_env import InputError
from tapisserie_env.utils import plugins
from tapisserie_env.utils.plugins import named_object, portable

MINE = """
from __future__ import annotations
import dataclasses, json
import early_help

@dataclasses.dataclass
class Thing:
    size: int = early_help.SIZE

    def total(self):
        import late_help
        return json.dumps(self.size + late_help.SIZE)

thing = Thing()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(plugins, "_folders", [])
    (tmp_path / "early_help.py").write_text("SIZE = 1")
    (tmp_path / "late_help.py").write_text("SIZE = 2")
    yield tmp_path
    for name in ("mine", "early_help", "late_help"):
        sys.modules.pop(name, None)
        cloudpickle.cloudpickle._PICKLE_BY_VALUE_MODULES.discard(name)


@pytest.mark.parametrize("stem", ["mine", "json", "my agent.v2"])
def test_a_file_imports_its_neighbours_runs_once_and_pickles(folder, stem):
    (file := folder / f"{stem}.py").write_text(MINE)
    (folder / "link.py").symlink_to(file)
    thing = named_object(f"{file}:thing")
    assert type(thing) is named_object(f"{folder}/link.py:Thing")
    assert pickle.loads(pickle.dumps(thing)) == thing
    assert sys.modules["json"] is json

    task = cloudpickle.dumps(portable(thing.total, cloudpickle))
    file.unlink()
    (folder / "early_help.py").unlink()
    worker = "import pickle, sys; print(pickle.load(sys.stdin.buffer)())"
    ran = subprocess.run([sys.executable, "-c", worker], input=task, capture_output=True)
    assert ran.stdout.decode().strip() == thing.total() == "3"


def test_files_of_one_name_stay_apart_and_neither_gets_the_others_neighbour(folder):
    (other := folder / "other").mkdir()
    (folder / "mine.py").write_text(MINE)
    (other / "mine.py").write_text("thing = 'other'")
    assert named_object(f"{folder}/mine.py:thing").size == 1
    assert named_object(f"{other}/mine.py:thing") == "other"
    (other / "second.py").write_text(MINE)
    (other / "late_help.py").write_text("SIZE = 5")
    with pytest.raises(InputError, match=r"imports late_help, and .* has one too"):
        named_object(f"{other}/second.py:thing")


@pytest.mark.parametrize(("code", "cause"), [("x = (", "line 1"), ("import no_such", "no_such")])
def test_a_file_that_cannot_be_imported_is_explained(folder, code, cause):
    (folder / "mine.py").write_text(code)
    with pytest.raises(InputError, match=cause):
        named_object(f"{folder}/mine.py:x")
