"""An export's HTTP server, with the requests and answers of MLflow's."""

import argparse
import asyncio
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from uvicorn.protocols.http.h11_impl import H11Protocol

from classline.models.classifier import Classifier
from classline.project.errors import UserError, exit_on_user_error
from classline.serving.bodies import CSV, JSON, parse_body
from classline.serving.responses import respond

LOOPBACK = "127.0.0.1"
PORT = 8000
LAST_PORT = 65_535
MEGABYTE = 1_000_000
# Enough for a few of a phone's photos in base64.
MOST_MEGABYTES = 32
# An empty record takes three bytes, and its prediction a hundred times as much memory.
MIN_BYTES_PER_ROW = 32
MIN_ROW_LIMIT = 10_000
# The time that a client has for its headers, and for each `MIN_PROGRESS_BYTES` of its body.
READ_TIMEOUT_SECONDS = 15
MIN_PROGRESS_BYTES = 16_384
# The time that requests which have arrived get to finish after SIGTERM.
SHUTDOWN_TIMEOUT_SECONDS = 25


class TimeoutProtocol(H11Protocol):
    """Close connections whose headers stall, and at shutdown those whose upload is unfinished."""

    def __init__(self, read_timeout: float, **options: Any) -> None:
        super().__init__(**options)
        self._read_timeout = read_timeout
        self._header_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_header_timer()

    def on_response_complete(self) -> None:
        self._restart_header_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._header_timer:
            self._header_timer.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        if self.cycle and self.cycle.more_body:
            self.transport.close()
        else:
            super().shutdown()

    def _restart_header_timer(self) -> None:
        if self._header_timer:
            self._header_timer.cancel()
        self._header_timer = self.loop.call_later(self._read_timeout, self._close_if_idle)

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


def create_config(
    classifier: Classifier,
    max_megabytes: float = MOST_MEGABYTES,
    read_timeout: float = READ_TIMEOUT_SECONDS,
    **options: Any,
) -> uvicorn.Config:
    """Return the server's configuration. `options` are those of `uvicorn.Config`."""
    protocol: Any = partial(TimeoutProtocol, read_timeout)
    return uvicorn.Config(
        create_app(classifier, max_megabytes, read_timeout),
        http=protocol,
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        **options,
    )


def create_app(
    classifier: Classifier,
    max_megabytes: float = MOST_MEGABYTES,
    read_timeout: float = READ_TIMEOUT_SECONDS,
) -> Starlette:
    """Return the ASGI application. A body past the limit gets status 413, and a stalled one 408."""
    max_bytes = round(max_megabytes * MEGABYTE)
    max_rows = max(max_bytes // MIN_BYTES_PER_ROW, MIN_ROW_LIMIT)
    # One request at a time bounds the memory, and its own thread lets health checks through.
    worker = ThreadPoolExecutor(1)

    async def invocations(request: Request) -> Response:
        content_type = request.headers.get("content-type", JSON).lower().replace('"', "")
        media_type, *parameters = map(str.strip, content_type.split(";"))
        if media_type not in (JSON, CSV) or set(parameters) - {"charset=utf-8"}:
            message = f"Send {JSON} or {CSV}, in UTF-8."
            return _refusal("BAD_REQUEST", message, HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
        try:
            body = await _read_body(request, read_timeout)
        except ClientDisconnect:
            return _refusal("BAD_REQUEST", "The request was cut short.")
        except TimeoutError:
            message = f"Fewer than {MIN_PROGRESS_BYTES:,} bytes arrived in {read_timeout} seconds."
            response = _refusal("BAD_REQUEST", message, HTTPStatus.REQUEST_TIMEOUT)
            response.headers["Connection"] = "close"
            return response
        future = worker.submit(_answer, classifier, body, media_type, max_rows)
        return await asyncio.wrap_future(future)

    async def health(request: Request) -> Response:
        return _json({"status": "ok"})

    routes = [
        Route("/invocations", invocations, methods=["POST"]),
        Route("/health", health),
        Route("/ping", health),
    ]
    return Starlette(routes=routes, max_body_size=max_bytes)


async def _read_body(request: Request, read_timeout: float) -> bytes:
    """Raise `TimeoutError` if the upload stalls or trickles. A slow, steady one may take long."""
    chunks = []
    new_bytes = 0
    async with asyncio.timeout(read_timeout) as timeout:
        async for chunk in request.stream():
            chunks.append(chunk)
            new_bytes += len(chunk)
            if new_bytes >= MIN_PROGRESS_BYTES and not timeout.expired():
                new_bytes = 0
                timeout.reschedule(asyncio.get_running_loop().time() + read_timeout)
    return b"".join(chunks)


def _answer(classifier: Classifier, body: bytes, media_type: str, max_rows: int) -> Response:
    try:
        request = parse_body(body, media_type)
    except UserError as error:
        return _refusal("BAD_REQUEST", str(error))
    try:
        answers = respond(classifier, request, max_rows)
    except UserError as error:
        return _refusal("INVALID_PARAMETER_VALUE", str(error))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        # NumPy and pandas raise these for columns of unequal length, and the like.
        logging.getLogger(__name__).warning("Refused a request: %r", error)
        return _refusal("BAD_REQUEST", f"The request holds no rows that can be read: {error}.")
    return _json({"predictions": answers.to_dict("records")})


def _refusal(code: str, message: str, status: int = HTTPStatus.BAD_REQUEST) -> Response:
    return _json({"error_code": code, "message": message}, status)


def _json(content: object, status: int = HTTPStatus.OK) -> Response:
    return Response(json.dumps(content), status, media_type=JSON)


def main(package: str, load: Callable[[], Classifier]) -> None:
    """Serves the model as the command line asks. The port opens once the model has loaded."""
    parser = argparse.ArgumentParser(
        f"python -m {package}",
        description="Answers POST /invocations and GET /health.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    option = parser.add_argument
    option("--host", default=LOOPBACK, help="0.0.0.0 lets other machines in, with no password")
    option("--port", type=int, default=PORT, help="the port to listen on")
    option("--max-megabytes", type=float, default=MOST_MEGABYTES, help="the largest request")
    options = parser.parse_args()
    if not 0 <= options.port <= LAST_PORT:
        parser.error(f"--port must be from 0 to {LAST_PORT}")
    if not 0 < options.max_megabytes < float("inf"):
        parser.error("--max-megabytes must be a number above 0")
    with exit_on_user_error():
        config = create_config(load(), options.max_megabytes, host=options.host, port=options.port)
    with suppress(KeyboardInterrupt):  # Uvicorn raises it again once it has shut down
        uvicorn.Server(config).run()
