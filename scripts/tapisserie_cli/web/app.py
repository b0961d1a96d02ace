"""The site: the page's files, and its routes behind their guard."""

import secrets
from contextlib import nullcontext
from pathlib import Path

from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tapisserie_cli.hosting.game import UnsavedMoveError
from tapisserie_cli.hosting.phrases import RefusalError
from tapisserie_cli.web.guard import Guard, is_loopback, read_json, refusal
from tapisserie_cli.web.lobby import Lobby
from tapisserie_cli.web.offer import Offer
from tapisserie_cli.web.owner import OwnerOnly
from tapisserie_cli.web.routes import ROUTES, Call, Handler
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


def make_app(lobby: Lobby, offer: Offer, host: str = "127.0.0.1", name: str = "") -> Starlette:
    """The whole site, for a server that is bound to `host`, and that may also be called `name`.

    Beyond loopback it asks for a new secret, which is its `state.secret`.
    """

    def answer(handler: Handler, call: Call) -> Response:
        with lobby.lock_of(call.game) if call.game else nullcontext():
            return JSONResponse(handler(call))

    def route(method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            language = request.query_params.get("language", LANGUAGES[0])
            if language not in LANGUAGES:
                return refusal(unknown_key(language, LANGUAGES, what="language"))
            try:
                body = await read_json(request) if method == "POST" else None
                game = request.path_params.get("game", "")
                call = Call(lobby, offer, language, game, request.query_params, body)
                # A thread of its own: requests that wait for one game could fill a shared pool.
                return await to_thread.run_sync(answer, handler, call, limiter=CapacityLimiter(1))
            except InputError as error:
                return refusal(error, language)
            except OSError as error:
                key = "unsaved_move" if isinstance(error, UnsavedMoveError) else "no_folder"
                return refusal(RefusalError(key, str(error.strerror)), language)

        return Route(path, endpoint, methods=[method])

    static = (file for file in STATIC.iterdir() if file.suffix in MEDIA_TYPES)
    secret = None if is_loopback(host) else secrets.token_hex(16)
    middleware = [Middleware(Guard, host=host, name=name or host)]
    if secret:
        middleware.append(Middleware(OwnerOnly, secret=secret))
    app = Starlette(
        routes=[
            *(route(*each) for each in ROUTES),
            _file("/", (STATIC / "index.html").read_text("utf-8"), ".html"),
            _file("/art.svg", art_file("art.svg"), ".svg"),
            _file("/art.css", art_file("art.css"), ".css"),
            *(_file(f"/static/{f.name}", f.read_text("utf-8"), f.suffix) for f in static),
        ],
        middleware=middleware,
    )
    app.state.secret = secret
    return app


def _file(path: str, text: str, suffix: str) -> Route:
    return Route(path, lambda _: Response(text, media_type=MEDIA_TYPES[suffix]))
