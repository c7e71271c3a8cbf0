"""What both servers need: the pages' files, plain HTTP replies, and a port with optional TLS."""

import asyncio
import logging
import ssl
from collections.abc import Awaitable, Callable, Coroutine
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Response

from simulwait.core.errors import InputError

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".vtt": "text/vtt",
}
_FILES = {file.name: file for file in Path(__file__).with_name("page").iterdir()}
_CONTENT_POLICY = (
    "default-src 'self'; img-src 'self' data:; media-src blob:; frame-ancestors 'none'"
)


class Address(NamedTuple):
    """Where a server listens, and with which certificate."""

    host: str
    port: int
    tls: ssl.SSLContext | None = None

    def url(self, host: str | None = None) -> str:
        scheme, host = "https" if self.tls else "http", host or self.host
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{self.port}"


def load_certificate(certificate: Path, private_key: Path | None) -> ssl.SSLContext:
    """The TLS context for a PEM certificate. Its key may be in the same file."""
    for path in filter(None, [certificate, private_key]):
        path.open("rb").close()  # The library's own error would not name the file.
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, private_key, password="")
    except ssl.SSLError:
        raise InputError(
            f"{certificate}: cannot be used; give a PEM certificate, and its PEM key without a "
            "password as --certificate-key"
        ) from None
    return context


def reply(content: str | bytes, suffix: str = ".txt", status: int = HTTPStatus.OK) -> Response:
    """An HTTP reply, whose content type follows from a file's ``suffix``."""
    body = content.encode() if isinstance(content, str) else content
    headers = {
        "Connection": "close",
        "Content-Length": str(len(body)),
        "Content-Type": f"{_TYPES[suffix]}; charset=utf-8",
        "Content-Security-Policy": _CONTENT_POLICY,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
    }
    return Response(int(status), HTTPStatus(status).phrase, Headers(headers), body)


def refuse(status: HTTPStatus, message: str) -> Response:
    """An HTTP error with a line of text."""
    return reply(f"{message}\n", status=status)


def page_file(path: str, pages: dict[str, str]) -> Response:
    """A script, a style sheet, or one of ``pages``, which maps a path to its HTML file."""
    file = _FILES.get(pages.get(path, path[1:]))
    if not file or (file.suffix == ".html" and path not in pages):
        return refuse(HTTPStatus.NOT_FOUND, "Not found.")
    return reply(file.read_bytes(), file.suffix)


async def listen(
    address: Address, handle: Callable[[ServerConnection], Awaitable[None]], **options: Any
) -> tuple[Server, Address]:
    """A running server, and its address with the port that it got."""
    # The library logs a traceback for each client that fails its handshake.
    logging.getLogger("websockets.server").setLevel(logging.CRITICAL)
    server = await serve(
        handle,
        address.host,
        address.port,
        ssl=address.tls,
        max_queue=4,
        compression=None,
        close_timeout=1,
        backlog=2048,  # After a restart, all listeners come back at once.
        **options,
    )
    return server, address._replace(port=next(iter(server.sockets)).getsockname()[1])


async def while_open(connection: ServerConnection, *jobs: Coroutine[Any, Any, object]) -> None:
    """Run the jobs until one ends or the client leaves. The others are then cancelled."""
    tasks = [asyncio.create_task(job) for job in (*jobs, connection.wait_closed())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    for error in [task.exception() for task in done]:
        if error and not isinstance(error, ConnectionClosed):
            logging.getLogger(__name__).error("a connection failed", exc_info=error)
            raise error
