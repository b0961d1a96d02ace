"""What the server refuses. Every request here stays in this process."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.web_tools import Site
from tapisserie_cli.web.guard import MAX_BODY_BYTES

JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("saves")


@pytest.fixture(scope="module")
def site(folder):
    return Site(folder)


@pytest.fixture(scope="module")
def dealt(site):
    return site.start("human", "easy")


@pytest.fixture
def state(site, dealt, folder):
    """A game that the test must leave as it is, with no other beside it."""
    saves = {path: path.read_bytes() for path in folder.iterdir()}
    yield dealt
    assert site.get(dealt) == dealt
    assert {path: path.read_bytes() for path in folder.iterdir()} == saves


def legal_move(site, state, **headers):
    body = {"moves": 0, "action": state["choices"][0]["action"]}
    return site.client.post(f"/api/games/{state['id']}/move", json=body, headers=headers)


def test_of_several_copies_of_a_move_one_is_played(tmp_path):
    site = Site(tmp_path)
    state = site.start("human", "easy")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: legal_move(site, state), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    assert site.get(state)["moves"] == 1


@pytest.mark.parametrize("verb", ["advance", "hide", "reveal", "hint"])
def test_a_stale_request_is_refused(site, state, verb):
    assert site.try_to(verb, state | {"moves": 1}).status_code == 409


@pytest.mark.parametrize("action", [40, 81, -1, 10**30, True, 1.0, "3", None, [3]])
def test_an_illegal_move_is_refused(site, state, action):
    assert site.try_to("move", state, action=action).status_code == 400


def test_no_policy_moves_for_a_person(site, state):
    assert site.try_to("advance", state).json() == {"error": "no policy is to act"}


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:9"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "other.example:8066", "origin": "http://other.example:8066"},
        {"host": "127.0.0.1.other.example"},
        {"host": "other.example@127.0.0.1"},
        {"host": "192.0.2.1:8066"},
        {"host": "[::1"},
        {"host": ""},
    ],
)
def test_other_sites_can_neither_play_nor_look(site, state, headers):
    assert legal_move(site, state, **headers).status_code == 403
    assert site.client.get(f"/api/games/{state['id']}", headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("bound", "name", "host", "status"),
    [
        ("127.0.0.1", "", "localhost:1234", 200),
        ("127.0.0.1", "", "[::1]:8066", 200),
        ("0.0.0.0", "", "192.0.2.1:8066", 200),
        ("0.0.0.0", "", "other.example:8066", 403),
        ("192.0.2.1", "Table.example", "table.example:8066", 200),
        ("127.0.1.1", "Table.example", "table.example:8066", 200),
        ("127.0.1.1", "Table.example", "192.0.2.1:8066", 403),
    ],
)
def test_which_host_names_are_served(tmp_path, bound, name, host, status):
    site = Site(tmp_path, host=bound, name=name)
    answer = site.client.get("/art.css", params={"token": site.secret}, headers={"host": host})
    assert answer.status_code == status


def test_a_link_from_another_site_opens_the_page(site):
    assert site.client.get("/", headers={"sec-fetch-site": "cross-site"}).status_code == 200


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b" " * (MAX_BODY_BYTES + 1), 413, "at most"),
        (b"[" * 4000 + b"]" * 4000, 400, "nested too deeply"),
        (b'{"moves": 0, "moves": 0}', 400, "twice"),
        (b'{"moves": 0, "acton": 0}', 400, "did you mean 'action'"),
        (b'{"moves": 0, "\\ud800": 0}', 400, "unknown field"),
        (b'{"moves": NaN}', 400, "finite"),
        (b"[]", 400, "expected an object"),
        (b"\xff", 400, "UTF-8"),
        (b"", 400, "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_body_is_refused_with_its_cause(site, state, body, status, cause):
    for content in (body, iter([body])):  # with its length, and without
        answer = site.client.post(f"/api/games/{state['id']}/move", content=content, headers=JSON)
        assert answer.status_code == status
        assert cause in answer.json()["error"]


def test_a_plain_form_is_refused(site, state):
    assert legal_move(site, state, **{"content-type": "text/plain"}).status_code == 415


@pytest.mark.parametrize(
    ("players", "form", "cause"),
    [
        (["human", "policy.onnx"], {}, "unknown player"),
        (["human", "extra-0"], {}, "unknown player"),
        (["human", "easy"], {"board": "board.txt"}, "unknown option"),
        (["human", "easy"], {"seed": 1}, "unknown option"),
        (["human", "easy"], {"files": ["board.txt"]}, "command line"),
        (["human", "easy"], {"files": [{}]}, "command line"),
        (["human", "easy"], {"hand_size": 50}, "hand_size"),
        (["human", "easy"], {"episodes": [[0]]}, "episodes"),
        (["human", "easy"], {"crow_victim": {}}, "crow_victim"),
        (["human"], {}, "players"),
        (["easy"] * 7, {}, "players"),
        (["human:" + "a" * 41, "easy"], {}, "name"),
        (["human:Ada", "human:ada"], {}, "two players"),
    ],
)
@pytest.mark.usefixtures("state")
def test_a_wrong_set_up_starts_nothing(site, players, form, cause):
    answer = site.try_to_start(*players, **form)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]


def test_a_game_is_not_found_by_its_file(site, state, folder):
    (save,) = folder.iterdir()
    for path in (f"/api/games/{save.name}", f"/api/games/{save.stem}", "/static/%2e%2e/app.py"):
        assert site.client.get(path).status_code == 404


def test_an_unusable_saves_folder_is_reported(tmp_path):
    (tmp_path / "file").touch()
    answer = Site(tmp_path / "file").try_to_start("human", "easy")
    assert answer.status_code == 507
    assert "saves folder" in answer.json()["error"]


@pytest.mark.parametrize("path", ["/", "/art.svg", "/static/main.js", "/api/setup", "/missing"])
def test_every_answer_carries_the_strict_policy(site, path):
    policy = site.client.get(path).headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert {word for word in policy.replace(";", "").split() if "-" not in word} == {
        "'none'",
        "'self'",
    }
