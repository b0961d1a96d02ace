"""What is public, and which release this is."""

import ast
import importlib
import tomllib
from pathlib import Path

import pytest

from support.manual import GUIDES, REFERENCE, python_blocks
from support.paths import ROOT
from tapisserie_cli.main import main
from tapisserie_env import __version__


def exported(module):
    return getattr(importlib.import_module(module), "__all__", ())


def programs():
    yield from map(Path.read_text, (ROOT / "examples").glob("*.py"))
    yield (ROOT / "training/tapisserie_training/ppo.py").read_text(encoding="utf-8")
    for page in (*REFERENCE, *GUIDES.glob("*.md")):
        yield from python_blocks(page)


def test_the_manual_the_examples_and_the_algorithm_import_only_public_names():
    used = {
        (node.module, alias.name)
        for program in programs()
        for node in ast.walk(ast.parse(program))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tapisserie")
        for alias in node.names
    }
    assert len(used) > 20
    assert [(module, name) for module, name in used if name not in exported(module)] == []


def test_the_version_is_the_same_everywhere(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert capsys.readouterr().out.strip() == project["version"] == __version__
    assert f"version: {__version__}\n" in (ROOT / "CITATION.cff").read_text()
