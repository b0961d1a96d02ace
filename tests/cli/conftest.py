import pytest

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


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture(params=SIZES)
def page(browser, address, request):
    """In each browser, at each size."""
    with new_page(browser, address, request.param, has_touch=True) as page:
        yield page
