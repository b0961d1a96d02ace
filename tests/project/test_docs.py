"""The Python of the reference pages runs, and its assertions hold."""

import pytest

from support.manual import REFERENCE, python_blocks


@pytest.mark.parametrize("page", [*filter(python_blocks, REFERENCE)], ids=lambda page: page.name)
def test_a_pages_code_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    names = {"__name__": "manual"}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), names)
