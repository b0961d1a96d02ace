import contextlib
import functools
import itertools

import pytest
from playwright.sync_api import sync_playwright

from support.browser_tools import PROGRAMS, SIZES, launched, new_page
from support.played_games import Terminal
from support.web_tools import Site, serving


@pytest.fixture
def terminal(tmp_path, monkeypatch, capsys):
    return Terminal(tmp_path / "saves", monkeypatch, capsys)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(scope="module")
def saves(tmp_path_factory):
    """The folder of the server at `address`."""
    return tmp_path_factory.mktemp("saves")


@pytest.fixture(scope="module")
def address(saves):
    with serving(saves) as address:
        yield address


@pytest.fixture(scope="module")
def browsers():
    """Launches each when it is first asked for."""
    with sync_playwright() as playwright, contextlib.ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(launched(playwright, name)))


def pytest_generate_tests(metafunc):
    """Each browser at each size. All but Chromium on a phone are slow, unless a test names them.

    A module that sets `ON_EVERY_SIZE` also runs on a small phone, and on one held sideways.
    """
    if "screen" in metafunc.fixturenames:
        marks = metafunc.definition.iter_markers("also_on")
        usual = {("chromium", "phone"), *(mark.args for mark in marks)}
        sizes = SIZES if hasattr(metafunc.module, "ON_EVERY_SIZE") else ("phone", "laptop")
        grid = [
            pytest.param(pair, id="-".join(pair), marks=() if pair in usual else pytest.mark.slow)
            for pair in itertools.product(PROGRAMS, sizes)
        ]
        metafunc.parametrize("screen", grid)


@pytest.fixture
def page(browsers, address, screen):
    with new_page(browsers(screen[0]), address, screen[1], has_touch=True) as page:
        yield page
