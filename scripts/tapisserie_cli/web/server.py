"""uvicorn, set up so that idle connections cannot lock the table."""

import asyncio

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 128
IDLE_SECONDS = 10  # to read the last answer and send the whole of the next request
SHUTDOWN_SECONDS = 3


def make_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=_Connection,
        log_level="warning",
        ws="none",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)


class _Connection(H11Protocol):
    """Is dropped when its client keeps the server waiting.

    uvicorn's own time-out starts only after an answer, ends at the next byte, and then waits for
    the answer to be read.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_clock()
        if len(self.connections) >= MAX_CONNECTIONS:
            self._make_room()

    def on_response_complete(self) -> None:
        self._restart_clock()
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._restart_clock()  # the time that an answer took to make is not the reader's
        super().pause_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._clock.cancel()
        super().connection_lost(exc)

    def _is_idle(self) -> bool:
        """Whether the next step is the client's: to send, or to read."""
        is_served = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        return not is_served or self.flow.write_paused

    def _start_clock(self) -> None:
        self._clock = self.loop.call_later(IDLE_SECONDS, self._time_out)

    def _restart_clock(self) -> None:
        self._clock.cancel()
        self._start_clock()

    def _time_out(self) -> None:
        if self._is_idle():
            self._drop()
        else:
            self._start_clock()

    def _make_room(self) -> None:
        """The longest idle gives way, since new ones may come faster than old ones time out."""
        ours = (each for each in self.connections if isinstance(each, _Connection))
        min(filter(_Connection._is_idle, ours), key=lambda each: each._clock.when())._drop()

    def _drop(self) -> None:
        self.connections.discard(self)  # at once, since others may arrive before it is lost
        self.transport.abort()  # closing would wait for the client to read
