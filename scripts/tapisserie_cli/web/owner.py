"""Beyond loopback, only the browsers that have opened the printed link are let in."""

from hmac import compare_digest
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp

OPEN_THE_LINK = (  # in both languages, since only the page knows which its reader chose
    'Open the link that "tapisserie serve" printed. '
    "Ouvrez le lien que « tapisserie serve » a affiché."
)


class OwnerOnly(BaseHTTPMiddleware):
    """Asks every request for the secret. It goes behind the `Guard`, which checks the host."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        super().__init__(app)
        self._secret = secret

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        # A browser shares a host's cookies between its ports.
        cookie = f"tapisserie-{urlsplit('//' + request.headers['host']).port or 80}"
        token = request.query_params.get("token", "")
        if not (self._is_secret(token) or self._is_secret(request.cookies.get(cookie, ""))):
            return _refusal(request)
        if token and request.scope["path"] == "/":
            # No page loads from the link, so it is in no address bar and no Referer.
            response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
            # Under "strict", a link followed from a mail or a chat would arrive without it.
            response.set_cookie(cookie, self._secret, httponly=True, samesite="lax")
            return response
        return await call_next(request)

    def _is_secret(self, text: str) -> bool:
        return compare_digest(text.encode(), self._secret.encode())  # it takes no non-ASCII str


def _refusal(request: Request) -> Response:
    hang_up = {"Connection": "close"}  # a stranger keeps none of the owner's connections
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": OPEN_THE_LINK}, HTTPStatus.FORBIDDEN, hang_up)
    return PlainTextResponse(OPEN_THE_LINK, HTTPStatus.FORBIDDEN, hang_up)
