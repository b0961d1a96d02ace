"""The page's routes. They are the page's own, and may change in any release."""

import mimetypes
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tapisserie_cli.table import Table
from tapisserie_cli.web.guard import Guard, RefusedError, checked, read_json, refusal
from tapisserie_cli.web.lobby import Lobby
from tapisserie_cli.web.offer import Offer
from tapisserie_cli.web.scene import scene
from tapisserie_cli.web.state import odds, state, thought
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.files import unknown_key
from tapisserie_env.render.art import art_file

STATIC = Path(__file__).parent / "static"


@dataclass(frozen=True)
class Call:
    """One request, read and ready for its handler."""

    lobby: Lobby
    offer: Offer
    language: str
    game: str
    body: object

    def table(self) -> Table:
        return self.lobby.find(self.game)

    def current_table(self, **kinds: type) -> tuple[Table, dict[str, Any]]:
        """The game and the body's fields, if the page has seen every move so far."""
        fields, table = checked(self.body, moves=int, **kinds), self.table()
        if fields["moves"] != table.moves:
            raise RefusedError(HTTPStatus.CONFLICT, "the game has moved on since that request")
        return table, fields


Handler = Callable[[Call], dict[str, Any]]


def _setup(call: Call) -> dict[str, Any]:
    return call.offer.form(call.language) | {"unfinished": call.lobby.unfinished()}


def _start(call: Call) -> dict[str, Any]:
    return state(call.lobby.start(*call.offer.read(call.body, call.language)), call.language)


def _state(call: Call) -> dict[str, Any]:
    return state(call.table(), call.language)


def _scene(call: Call) -> dict[str, Any]:
    return scene(call.table(), call.language)


def _move(call: Call) -> dict[str, Any]:
    table, fields = call.current_table(action=int)
    table.play(fields["action"])
    return state(table, call.language)


def _advance(call: Call) -> dict[str, Any]:
    table, _ = call.current_table()
    move = table.play_policy()
    return state(table, call.language) | {"thought": thought(move, table, call.language)}


def _hide(call: Call) -> dict[str, Any]:
    table, _ = call.current_table()
    table.look_away()
    return state(table, call.language)


def _reveal(call: Call) -> dict[str, Any]:
    table, _ = call.current_table()
    table.hand_over()
    return state(table, call.language)


def _hint(call: Call) -> dict[str, Any]:
    table, _ = call.current_table()
    top, view = table.hint(), table.view()
    assert view.seat is not None
    return {"odds": odds(top, view.seat, view.phase, table, call.language)}


_ROUTES: tuple[tuple[str, str, Handler], ...] = (
    ("GET", "/api/setup", _setup),
    ("POST", "/api/games", _start),
    ("GET", "/api/games/{game}", _state),
    ("GET", "/api/games/{game}/scene", _scene),
    ("POST", "/api/games/{game}/move", _move),
    ("POST", "/api/games/{game}/advance", _advance),
    ("POST", "/api/games/{game}/hide", _hide),
    ("POST", "/api/games/{game}/reveal", _reveal),
    ("POST", "/api/games/{game}/hint", _hint),
)


def make_app(lobby: Lobby, offer: Offer, host: str = "127.0.0.1") -> Starlette:
    """The whole site, for a server that listens on `host`."""
    # Windows' registry can call a script plain text, which a browser will not run as a module.
    mimetypes.add_type("text/javascript", ".js")
    one_at_a_time = threading.Lock()  # so two copies of a move cannot both look current

    def answer(handler: Handler, call: Call) -> Response:
        with one_at_a_time:
            return JSONResponse(handler(call))

    def route(method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                body = await read_json(request) if method == "POST" else None
                game = request.path_params.get("game", "")
                call = Call(lobby, offer, _language(request), game, body)
                return await run_in_threadpool(answer, handler, call)
            except ValueError as error:
                return refusal(error)
            except OSError as error:
                message = f"the saves folder cannot be used: {error.strerror}"
                return refusal(RefusedError(HTTPStatus.INSUFFICIENT_STORAGE, message))

        return Route(path, endpoint, methods=[method])

    return Starlette(
        routes=[
            *(route(*each) for each in _ROUTES),
            _file("/", (STATIC / "index.html").read_text("utf-8"), "text/html"),
            _file("/art.svg", art_file("art.svg"), "image/svg+xml"),
            _file("/art.css", art_file("art.css"), "text/css"),
            Mount("/static", StaticFiles(directory=STATIC)),
        ],
        middleware=[Middleware(Guard, host=host)],
    )


def _language(request: Request) -> str:
    language = request.query_params.get("language", LANGUAGES[0])
    if language not in LANGUAGES:
        raise unknown_key(language, LANGUAGES, what="language")
    return language


def _file(path: str, text: str, media_type: str) -> Route:
    return Route(path, lambda _: Response(text, media_type=media_type))
