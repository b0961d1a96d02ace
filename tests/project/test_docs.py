"""The manual's Python runs, and its links lead somewhere."""

import re

import pytest

from support.paths import ROOT
from tapisserie_training.config import Config
from tapisserie_training.config.league import LeagueSettings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_a_pages_code_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    names = {"__name__": "manual"}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_training_setting_is_explained():
    page = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    settings = [*Config.model_fields, *LeagueSettings.model_fields]
    assert [name for name in settings if not re.search(rf"`\[?{name}\]?`", page)] == []
