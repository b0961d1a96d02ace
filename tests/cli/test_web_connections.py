"""Idle connections cannot lock the table. A small app stands in for it, on loopback."""

import asyncio
import contextlib
import socket
import threading
import time
from http.client import HTTPConnection

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from support.web_tools import serving_app
from tapisserie_cli.web import server
from tapisserie_cli.web.guard import read_json
from tapisserie_env.utils.errors import InputError

PATIENCE = 30
GET = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"
POST = (
    b"POST / HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 8000\r\n\r\n"
)
GET_LARGE = GET.replace(b"/ ", b"/?size=30000000 ")  # more than the system's buffers hold


@pytest.fixture
def table():
    """`/think` answers once the test sets `decided`."""

    async def answer(request):
        if request.method == "POST":
            with contextlib.suppress(InputError):
                await read_json(request)
        return Response(bytes(int(request.query_params.get("size", 0))))

    async def think(_):
        app.state.thinking.set()
        await asyncio.to_thread(app.state.decided.wait, PATIENCE)
        return Response()

    app = Starlette(routes=[Route("/", answer, methods=["GET", "POST"]), Route("/think", think)])
    app.state.thinking, app.state.decided = threading.Event(), threading.Event()
    with serving_app(app) as app.state.port:
        yield app.state


@pytest.fixture
def connect(table):
    with contextlib.ExitStack() as stack:
        address = ("127.0.0.1", table.port)
        yield lambda: stack.enter_context(socket.create_connection(address, PATIENCE))


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 0.2)


def ask(table, path):
    client = HTTPConnection("127.0.0.1", table.port, timeout=PATIENCE)
    client.request("GET", path, headers={"Connection": "close"})
    return client


def is_dropped_as_it_drips(client):
    try:
        for _ in range(PATIENCE * 50):
            client.send(b"a")
            time.sleep(0.02)
    except ConnectionError:
        return True
    return False


@pytest.mark.usefixtures("hasty")
def test_a_silent_connection_is_dropped(connect):
    assert connect().recv(1) == b""


@pytest.mark.usefixtures("hasty")
@pytest.mark.parametrize(
    "start",
    [
        pytest.param(GET[:-4], id="headers"),
        pytest.param(GET + GET[:-4], id="the second request's headers"),
        pytest.param(POST, id="body"),
        pytest.param(POST.replace(b"json", b"none"), id="a body that is already refused"),
        pytest.param(GET_LARGE, id="an unread answer"),
        pytest.param(GET_LARGE + GET + GET[:-4], id="a request behind an unread answer"),
    ],
)
def test_a_stalled_connection_is_dropped_though_it_drips(connect, start):
    client = connect()
    client.sendall(start)
    assert is_dropped_as_it_drips(client)


@pytest.mark.usefixtures("hasty")
def test_a_request_is_served_for_as_long_as_it_takes(table, connect):
    client = ask(table, "/think")
    assert table.thinking.wait(PATIENCE)
    assert connect().recv(1) == b""  # so the time-out has passed
    table.decided.set()
    assert client.getresponse().status == 200


def test_at_a_full_table_the_longest_idle_gives_way(table, connect, monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 10 * PATIENCE)
    served = ask(table, "/think")
    assert table.thinking.wait(PATIENCE)
    idle = [connect() for _ in range(server.MAX_CONNECTIONS)]
    assert ask(table, "/").getresponse().status == 200
    assert idle[0].recv(1) == b""
    table.decided.set()
    assert served.getresponse().status == 200
