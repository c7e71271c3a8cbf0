"""Serves the page and the WebSocket on one port, and keeps each client within its limits."""

import asyncio
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from simulwait.apps.web.protocol import Conversation, Service

MAX_MESSAGE, MAX_SOUND = 4096, 400_000  # bytes
_GAP = 0.01  # seconds from one of a client's messages to its next
_KINDS = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FILES = {f"/{file.name}": file for file in Path(__file__).with_name("page").iterdir()}
_FILES["/"] = _FILES["/index.html"]
_CONTENT_POLICY = "default-src 'self'; img-src data:; media-src blob:; frame-ancestors 'none'"


class Server:
    def __init__(self, service: Service, origins: Sequence[str], max_connections: int) -> None:
        self._service, self._room = service, max_connections
        self._origins = {origin.rstrip("/").lower() for origin in origins}
        self._greeting = json.dumps(service.greeting())

    async def run(self, host: str, port: int) -> None:
        # The library logs a traceback for each client that fails its handshake.
        logging.getLogger("websockets.server").setLevel(logging.CRITICAL)
        async with serve(
            self._converse,
            host,
            port,
            process_request=self._route,
            max_size=MAX_SOUND,
            max_queue=4,
            compression=None,
            close_timeout=1,
        ) as server:
            port = next(iter(server.sockets)).getsockname()[1]
            # Names, not the Host header: a foreign site can point its own name at this address.
            self._origins |= {f"http://{h}:{port}" for h in ("127.0.0.1", "localhost", "[::1]")}
            shown = f"[{host}]" if ":" in host else host
            print(f"Serving at http://{shown}:{port}/", flush=True)
            await server.serve_forever()

    def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        path = request.path.partition("?")[0]
        if path == "/ws":
            if self._origins.issuperset(request.headers.get_all("Origin")):  # programs send none
                return None
            return connection.respond(HTTPStatus.FORBIDDEN, "Name this page with --origin.\n")
        if path not in _FILES:
            return connection.respond(HTTPStatus.NOT_FOUND, "Not found.\n")
        kind, content = _KINDS[_FILES[path].suffix], _FILES[path].read_text("utf-8")
        response = connection.respond(HTTPStatus.OK, content)
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = f"{kind}; charset=utf-8"
        response.headers["Content-Security-Policy"] = _CONTENT_POLICY
        return response

    async def _converse(self, connection: ServerConnection) -> None:
        if not self._room:
            await connection.close(CloseCode.TRY_AGAIN_LATER, "the server is full")
            return
        self._room -= 1
        try:
            with suppress(ConnectionClosed):
                await self._answer_all(connection)
        except Exception:
            logging.getLogger(__name__).exception("a conversation failed")
            raise
        finally:
            self._room += 1

    async def _answer_all(self, connection: ServerConnection) -> None:
        loop, conversation = asyncio.get_running_loop(), Conversation(self._service)
        await connection.send(self._greeting)
        async for message in connection:
            is_sound = conversation.listens and isinstance(message, bytes)
            size = len(message.encode() if isinstance(message, str) else message)
            if size > MAX_MESSAGE and not is_sound:
                await connection.close(CloseCode.MESSAGE_TOO_BIG, f"over {MAX_MESSAGE} bytes")
                return
            earliest = loop.time() + _GAP
            await connection.send(json.dumps(await conversation.answer(message)))
            await asyncio.sleep(earliest - loop.time())
