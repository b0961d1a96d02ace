"""Beyond loopback, the table lets in only its owner. Nothing here really listens there."""

import re
import socket
from types import SimpleNamespace

import pytest
from starlette.testclient import TestClient

from support.browser_tools import click, new_page, refused, settle
from support.web_tools import Site, serving_app
from tapisserie_cli.commands import serve
from tapisserie_cli.main import main
from tapisserie_cli.web.links import links
from tapisserie_cli.web.owner import OPEN_THE_LINK


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, host="0.0.0.0")


@pytest.fixture
def visitor(site):
    return TestClient(site.app, base_url="http://127.0.0.1:8066")


@pytest.fixture
def networks(monkeypatch):
    cards = {
        "lo": ["127.0.0.1", "::1"],
        "unplugged": ["198.51.100.1"],
        "wifi": ["192.0.2.1", "2001:db8::1", "fe80::1%wifi"],
    }

    def entry(text):
        return SimpleNamespace(
            address=text, family=socket.AF_INET6 if ":" in text else socket.AF_INET
        )

    addresses = {name: list(map(entry, texts)) for name, texts in cards.items()}
    statuses = {name: SimpleNamespace(isup=name != "unplugged") for name in cards}
    monkeypatch.setattr("psutil.net_if_addrs", lambda: addresses)
    monkeypatch.setattr("psutil.net_if_stats", lambda: statuses)


def test_every_route_needs_the_secret_whatever_the_method(site, visitor):
    state = site.start("human", "easy")
    paths = [route.path.format(game=state["id"]) for route in site.app.routes]
    for path in [*paths, "/missing", "/api/setup/"]:
        for method in ("GET", "HEAD", "POST", "DELETE", "OPTIONS"):
            assert visitor.request(method, path, json={}).status_code == 403, (method, path)
    assert site.get(state) == state


def test_a_refusal_says_to_open_the_link(visitor):
    page = visitor.get("/")
    assert page.text == visitor.get("/api/setup").json()["error"] == OPEN_THE_LINK
    assert page.headers["content-security-policy"].startswith("default-src 'none'")


@pytest.mark.parametrize("wrong", ["", "{short}", "{secret}0", "{secret}é", "%ff", "%00", '"'])
def test_a_wrong_secret_is_refused_and_not_repeated(site, visitor, wrong):
    short = site.secret[:-1]
    wrong = wrong.format(secret=site.secret, short=short)
    cookie = {"cookie": f"tapisserie-8066={wrong}".encode()}
    for answer in (visitor.get(f"/?token={wrong}"), visitor.get("/", headers=cookie)):
        assert answer.status_code == 403
        assert short not in f"{answer.text} {answer.headers}"


def test_the_link_trades_its_secret_for_a_cookie(site, visitor):
    answer = visitor.get(f"/?token={site.secret}", follow_redirects=False)
    assert (answer.status_code, answer.headers["location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=lax"} < set(answer.headers["set-cookie"].split("; "))
    assert visitor.get("/api/setup").status_code == 200


def test_an_old_link_does_not_put_the_owner_out(site):
    answer = site.client.get("/?token=old")
    assert (answer.status_code, answer.url.query) == (200, b"")


def test_the_cookie_does_not_let_other_sites_play(site):
    answer = site.client.post("/api/games", json={}, headers={"origin": "http://127.0.0.1:9"})
    assert answer.json() == {"error": "other sites may not play here"}


def test_tables_on_two_ports_have_a_secret_and_a_cookie_each(site, tmp_path):
    other = Site(tmp_path, host="0.0.0.0")
    browser = TestClient(other.app, base_url="http://127.0.0.1:8067", cookies=site.client.cookies)
    assert browser.get(f"/?token={site.secret}").status_code == 403
    assert browser.get(f"/?token={other.secret}").status_code == 200
    assert sorted(browser.cookies.values()) == sorted([site.secret, other.secret])


def test_a_stranger_uses_up_nothing(site, visitor, monkeypatch):
    monkeypatch.setattr("tapisserie_cli.web.lobby.MAX_NEW_GAMES", 1)
    owner, site.client = site.client, visitor
    answer = site.try_to_start("human", "easy")
    assert (answer.status_code, answer.headers["connection"]) == (403, "close")
    site.client = owner
    assert site.try_to_start("human", "easy").status_code == 200


@pytest.mark.usefixtures("networks")
@pytest.mark.parametrize(
    ("bound", "hosts"),
    [
        ("0.0.0.0", ["192.0.2.1", "127.0.0.1"]),
        ("::", ["[2001:db8::1]", "[::1]"]),
        ("192.0.2.7", ["192.0.2.7"]),
    ],
)
def test_the_first_link_is_one_that_another_machine_can_open(bound, hosts):
    assert links(bound, 8066, "abc") == [f"http://{host}:8066/?token=abc" for host in hosts]


@pytest.mark.usefixtures("networks")
@pytest.mark.parametrize(
    ("flag", "bound", "status_without_secret"),
    [("table.example", "127.0.1.1", 200), ("localhost", "192.0.2.1", 403), ("0", "0.0.0.0", 403)],
)
def test_the_bound_address_decides_and_each_printed_link_opens(
    tmp_path, monkeypatch, capsys, flag, bound, status_without_secret
):
    class Unbound(socket.socket):
        def getsockname(self):
            return bound, 8066

    apps = []
    unstarted = SimpleNamespace(run=lambda sockets: None)
    monkeypatch.setattr(serve, "_listen", lambda *_: Unbound())
    monkeypatch.setattr(serve, "warm_up", lambda _: None)
    monkeypatch.setattr(serve, "make_server", lambda app: apps.append(app) or unstarted)
    assert main(["serve", "--host", flag, "--saves", str(tmp_path)]) == 0
    printed = re.findall(r"http://\S+", capsys.readouterr().out)
    assert {TestClient(*apps).get(link).status_code for link in printed} == {200}
    assert {"?token=" in link for link in printed} == {status_without_secret == 403}
    assert TestClient(*apps).get(f"http://{flag}:8066/").status_code == status_without_secret


@pytest.mark.parametrize("name", ["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def test_a_browser_plays_once_it_has_opened_the_link(site, browsers, name):
    game = site.start("human", "easy")["id"]
    with (
        serving_app(site.app) as port,
        new_page(browsers(name), f"http://127.0.0.1:{port}/") as page,
    ):
        page.goto(page.address)
        assert OPEN_THE_LINK in page.inner_text("body")
        refused(page, 403)
        referers = []
        page.on("request", lambda sent: referers.append(sent.headers.get("referer", "")))
        page.goto(f"{page.address}?token={site.secret}#{game}")
        settle(page, 0)
        assert page.url == f"{page.address}#{game}"
        page.reload()
        settle(page, 0)
        click(page, "[data-action]")
        page.wait_for_selector(".game:not([data-moves='0'])")
        assert site.secret not in page.evaluate("document.cookie") + "".join(referers)
