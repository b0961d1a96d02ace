"""What every request must pass before it reaches a game."""

import ipaddress
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp

from tapisserie_cli.hosting.phrases import RefusalError
from tapisserie_env.utils.errors import InputError, printable, quoted, unknown_key
from tapisserie_env.utils.parsing import parse_json

MAX_BODY_BYTES = 8192
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES = {  # of a player's refusals; the others are a 400
    "stale": HTTPStatus.CONFLICT,
    "other_offer": HTTPStatus.CONFLICT,
    "no_game": HTTPStatus.NOT_FOUND,
    "absent_policy": HTTPStatus.FAILED_DEPENDENCY,
    "too_many_games": HTTPStatus.TOO_MANY_REQUESTS,
    "unsaved_move": HTTPStatus.INSUFFICIENT_STORAGE,
    "no_folder": HTTPStatus.INSUFFICIENT_STORAGE,
}


class ForeignRequestError(InputError):
    """A request that our own page never makes."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def refusal(error: InputError, language: str = "en") -> Response:
    status = error.status if isinstance(error, ForeignRequestError) else HTTPStatus.BAD_REQUEST
    told = error if isinstance(error, RefusalError) else RefusalError("bad_request", str(error))
    return JSONResponse(complaint(told, language), _STATUSES.get(told.key, status))


def complaint(error: RefusalError, language: str) -> dict[str, str]:
    """`detail` has the cause in English, where the sentence in `language` leaves it out."""
    sentence = error.said(language)
    detail = {} if error.detail in sentence else {"detail": printable(error.detail)}
    return {"error": printable(sentence)} | detail


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard(BaseHTTPMiddleware):
    """Refuses other sites' requests, and adds the security headers to every answer."""

    def __init__(self, app: ASGIApp, host: str, name: str) -> None:
        super().__init__(app)
        self._host, self._name = host, name.lower()

    async def dispatch(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        host = request.headers.get("host", "")
        if not self._is_ours(host):
            response = refusal(
                ForeignRequestError(HTTPStatus.FORBIDDEN, "this host name is not served")
            )
        elif _is_foreign(request, host):
            response = refusal(
                ForeignRequestError(HTTPStatus.FORBIDDEN, "other sites may not play here")
            )
        else:
            response = await call_next(request)
        response.headers.update(HEADERS)
        return response

    def _is_ours(self, host: str) -> bool:
        """Any other name may be one that a hostile site has pointed at this machine."""
        try:
            parts = urlsplit(f"//{host}")
            name, _ = parts.hostname or "", parts.port  # reading the port checks it
            if parts.netloc != host or "@" in host:
                return False
            if is_loopback(name) or name == self._name:
                return True
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return not is_loopback(self._host)


def _is_foreign(request: Request, host: str) -> bool:
    own = f"http://{host}"
    if request.headers.get("origin", own) != own:
        return True
    is_link_to_the_page = request.method == "GET" and request.scope["path"] == "/"
    site = request.headers.get("sec-fetch-site", "none")
    return site not in ("same-origin", "none") and not is_link_to_the_page


async def read_json(request: Request) -> object:
    """The request's body, which is never read past the limit."""
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise ForeignRequestError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send application/json")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                message = f"a request has at most {MAX_BODY_BYTES} bytes"
                raise ForeignRequestError(HTTPStatus(413), message)
        text = body.decode()
    except ClientDisconnect:
        raise InputError("the request was cut short") from None
    except UnicodeDecodeError:
        raise InputError("the request is not UTF-8") from None
    return parse_json(text, source="request")


def checked(value: object, /, **kinds: type) -> dict[str, Any]:
    """A JSON object that has exactly these fields, of exactly these types."""
    if not isinstance(value, dict):
        raise InputError(f"expected an object with {', '.join(kinds)}, not {quoted(value)}")
    for key in value.keys() - kinds.keys():
        raise unknown_key(key, kinds, what="field")
    for key, kind in kinds.items():
        if type(value.get(key)) is not kind:
            raise InputError(f"{key} must be of type {kind.__name__}, not {quoted(value.get(key))}")
    return value
