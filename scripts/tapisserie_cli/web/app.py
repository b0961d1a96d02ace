"""The page's routes. They are the page's own, and may change in any release."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tapisserie_cli.hosting.game import HostedGame, UnsavedMoveError
from tapisserie_cli.web.guard import Guard, RefusedError, checked, read_json, refusal
from tapisserie_cli.web.lobby import Lobby
from tapisserie_cli.web.offer import Offer
from tapisserie_cli.web.scene import scene
from tapisserie_cli.web.state import ranked_moves, state, thought
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.render.art import art_file
from tapisserie_env.utils.errors import InputError, unknown_key

STATIC = Path(__file__).parent / "static"
MEDIA_TYPES = {  # never the system's, which on some machines calls them all plain text
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class Call:
    """One request, read and ready for its handler."""

    lobby: Lobby
    offer: Offer
    language: str
    game: str
    body: object

    def hosted(self) -> HostedGame:
        return self.lobby.find(self.game)

    def current_game(self, **kinds: type) -> tuple[HostedGame, dict[str, Any]]:
        """The game and the body's fields, if the page has seen every move so far."""
        fields, hosted = checked(self.body, moves=int, **kinds), self.hosted()
        if fields["moves"] != hosted.moves:
            raise RefusedError(HTTPStatus.CONFLICT, "the game has moved on since that request")
        return hosted, fields


Handler = Callable[[Call], dict[str, Any]]


def _setup(call: Call) -> dict[str, Any]:
    return call.offer.form(call.language) | {"unfinished": call.lobby.unfinished()}


def _start(call: Call) -> dict[str, Any]:
    return state(call.lobby.start(*call.offer.read(call.body, call.language)), call.language)


def _state(call: Call) -> dict[str, Any]:
    return state(call.hosted(), call.language)


def _scene(call: Call) -> dict[str, Any]:
    return scene(call.hosted(), call.language)


def _move(call: Call) -> dict[str, Any]:
    hosted, fields = call.current_game(action=int)
    hosted.play(fields["action"])
    return state(hosted, call.language)


def _advance(call: Call) -> dict[str, Any]:
    hosted, _ = call.current_game()
    move = hosted.play_policy()
    return state(hosted, call.language) | {"thought": thought(move, hosted, call.language)}


def _hide(call: Call) -> dict[str, Any]:
    hosted, _ = call.current_game()
    hosted.look_away()
    return state(hosted, call.language)


def _reveal(call: Call) -> dict[str, Any]:
    hosted, _ = call.current_game()
    hosted.hand_over()
    return state(hosted, call.language)


def _hint(call: Call) -> dict[str, Any]:
    hosted, _ = call.current_game()
    top, view = hosted.hint(), hosted.view()
    assert view.seat is not None
    return {"odds": ranked_moves(top, view.seat, view.phase, hosted, call.language)}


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

    def answer(handler: Handler, call: Call) -> Response:
        with lobby.lock_of(call.game) if call.game else nullcontext():
            return JSONResponse(handler(call))

    def route(method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                body = await read_json(request) if method == "POST" else None
                game = request.path_params.get("game", "")
                call = Call(lobby, offer, _language(request), game, body)
                # A thread of its own: requests that wait for one game could fill a shared pool.
                return await to_thread.run_sync(answer, handler, call, limiter=CapacityLimiter(1))
            except InputError as error:
                return refusal(error)
            except OSError as error:
                lost = "the move was not played, as " * isinstance(error, UnsavedMoveError)
                message = f"{lost}the saves folder cannot be used: {error.strerror}"
                return refusal(RefusedError(HTTPStatus.INSUFFICIENT_STORAGE, message))

        return Route(path, endpoint, methods=[method])

    static = (file for file in STATIC.iterdir() if file.suffix in MEDIA_TYPES)
    return Starlette(
        routes=[
            *(route(*each) for each in _ROUTES),
            _file("/", (STATIC / "index.html").read_text("utf-8"), ".html"),
            _file("/art.svg", art_file("art.svg"), ".svg"),
            _file("/art.css", art_file("art.css"), ".css"),
            *(_file(f"/static/{f.name}", f.read_text("utf-8"), f.suffix) for f in static),
        ],
        middleware=[Middleware(Guard, host=host)],
    )


def _language(request: Request) -> str:
    language = request.query_params.get("language", LANGUAGES[0])
    if language not in LANGUAGES:
        raise unknown_key(language, LANGUAGES, what="language")
    return language


def _file(path: str, text: str, suffix: str) -> Route:
    return Route(path, lambda _: Response(text, media_type=MEDIA_TYPES[suffix]))
