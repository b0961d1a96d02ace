"""What the tests of the web table share."""

import contextlib
import re
import signal
import socket
import subprocess
import sys
import threading

from starlette.testclient import TestClient

from tapisserie_cli.web.app import make_app
from tapisserie_cli.web.lobby import Lobby
from tapisserie_cli.web.offer import Offer
from tapisserie_cli.web.server import make_server

SEED = 918273645


def corridor(squares):
    """A board of one row."""
    names = ["STA", *(f"{kind}{episode:02}" for episode in range(11) for kind in "PZ")]
    names += ["EXC", "DRW", "CRW", "DG1"]
    return "-".join(names + ["DRW"] * (squares - len(names))) + "\n"


class Site:
    """The app in this process, called as its page calls it."""

    def __init__(self, folder, offer=None, host="127.0.0.1", seed=SEED, name=""):
        self.lobby = Lobby(folder, seed, hints="expert")
        self.app = make_app(self.lobby, offer or Offer(), host, name)
        self.client = TestClient(self.app, base_url="http://127.0.0.1:8066")
        self.secret = self.app.state.secret
        if self.secret:
            self.client.get("/", params={"token": self.secret})

    def try_to_start(self, *players, files=(), **options):
        parts = (player.partition(":") for player in players)
        seats = [{"player": player, "name": name} for player, _, name in parts]
        form = {"seats": seats, "options": {"episodes": 3} | options, "files": list(files)}
        return self.client.post("/api/games", json=form)

    def start(self, *players, **options):
        return accepted(self.try_to_start(*players, **options))

    def get(self, state, part="", **query):
        return accepted(self.client.get(f"/api/games/{state['id']}{part}", params=query))

    def try_to(self, verb, state, **fields):
        body = {"moves": state["moves"], **fields}
        return self.client.post(f"/api/games/{state['id']}/{verb}", json=body)

    def do(self, verb, state, **fields):
        return accepted(self.try_to(verb, state, **fields))

    def step(self, state):
        """Whatever comes next. People follow the hint."""
        if state["policy_to_act"]:
            return self.do("advance", state)
        if state["next_person"] is not None:
            return self.do("hide" if state["seat"] is not None else "reveal", state)
        return self.do("move", state, action=self.do("hint", state)["odds"][0]["action"])

    def game(self, state):
        """The server's own game, secrets and all."""
        return self.lobby.find(state["id"])._game


def accepted(response):
    assert response.status_code == 200, response.text
    return response.json()


@contextlib.contextmanager
def serving_app(app):
    """Serve on loopback from this process, whatever host the app was made for. Gives the port."""
    server = make_server(app)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def serving(folder, *flags):
    """Run the real command, give its address, and check that Ctrl-C stops it quietly."""
    command = [sys.executable, "-m", "tapisserie_cli", "serve", "--port", "0", "--saves", folder]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *flags], **pipes) as server:
        try:
            line = server.stdout.readline()
            assert line, server.stderr.read()
            yield re.search(r"http://127\.0\.0\.1:\d+/", line)[0]
            server.send_signal(signal.SIGINT)
            _, complaints = server.communicate(timeout=30)
            assert server.returncode == 0
            assert "Traceback" not in complaints
        finally:
            server.kill()
