"""docs/api.md lists the public interface: all of it, and nothing else."""

import ast
import importlib
import inspect
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest

from support.members import member_owners
from support.paths import ROOT
from tapisserie_cli.main import main
from tapisserie_env import __version__

PAGE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
PACKAGES = ("tapisserie_env", "tapisserie_policies", "tapisserie_training", "tapisserie_cli")


def rows_under(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    lines = re.findall(r"(?m)^\|.*", section)[2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def listed_names():
    """By module: each name, with its parameters where the page gives them."""
    listed, module = {}, None
    for first, names, _ in rows_under("Functions, classes and constants"):
        module = first.strip("`") or module
        listed.setdefault(module, {}).update(re.findall(r"`(\w+)(?:\((.*?)\))?`", names))
    return listed


LISTED = listed_names()


def test_the_page_lists_exactly_what_the_modules_export():
    exported = {}
    for package in map(importlib.import_module, PACKAGES):
        inner = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for module in (package, *(importlib.import_module(each.name) for each in inner)):
            if hasattr(module, "__all__"):
                exported[module.__name__] = set(module.__all__)
    assert exported == {module: set(names) for module, names in LISTED.items()}


@pytest.mark.parametrize("module", LISTED)
def test_each_signature_is_as_listed(module):
    for name, listed in LISTED[module].items():
        found = getattr(importlib.import_module(module), name)
        if listed or inspect.isfunction(found):
            parameters = inspect.signature(found).parameters.values()
            assert (
                ", ".join("**" * (p.kind is p.VAR_KEYWORD) + p.name for p in parameters) == listed
            )


def test_each_listed_member_exists(tmp_path):
    owners = member_owners(tmp_path)
    listed = {owner: re.findall(r"`(\w+)`", names) for owner, names in rows_under("Members")}
    assert listed.keys() == owners.keys()
    assert [(o, name) for o in listed for name in listed[o] if not hasattr(owners[o], name)] == []


def programs():
    yield from map(Path.read_text, (ROOT / "examples").glob("*.py"))
    yield (ROOT / "training/tapisserie_training/ppo.py").read_text(encoding="utf-8")
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        yield from re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8"))


def test_the_manual_the_examples_and_the_algorithm_import_only_public_names():
    used = {
        (node.module, alias.name)
        for program in programs()
        for node in ast.walk(ast.parse(program))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tapisserie")
        for alias in node.names
    }
    assert len(used) > 20
    assert [(module, name) for module, name in used if name not in LISTED.get(module, ())] == []


def test_the_version_is_the_same_everywhere(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert capsys.readouterr().out.strip() == project["version"] == __version__
    assert f"version: {__version__}\n" in (ROOT / "CITATION.cff").read_text()
