"""`serve`: the page and the WebSocket on one port, with each client kept within its limits."""

import asyncio
import json
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from simulwait.live.web import site
from simulwait.live.web.origins import OriginCheck
from simulwait.live.web.protocol import Conversation, Service

MAX_MESSAGE, MAX_SOUND = 4096, 400_000  # bytes
_GAP = 0.01  # seconds from one of a client's messages to its next
_PAGES = {"/": "index.html", "/index.html": "index.html"}


@lru_cache(maxsize=100)
def _warn_once(origin: str) -> None:
    """The remedy is for whoever runs the server, so it is not shown on the page."""
    message = "refused a page at %.200r; if that is this server's address, name it with --origin"
    logging.getLogger(__name__).warning(message, origin)


class Server:
    """The server of the page and its WebSocket. ``origins`` are the page's public addresses."""

    def __init__(self, service: Service, origins: Sequence[str], max_connections: int) -> None:
        self._service, self._free_places = service, max_connections
        self._public_urls = origins
        self._greeting = json.dumps(service.greeting())

    async def run(self, address: site.Address) -> None:
        # With a thread for each client, no client's work waits in a queue behind another's.
        threads = ThreadPoolExecutor(2 * self._free_places)
        asyncio.get_running_loop().set_default_executor(threads)
        self._origins = OriginCheck(address, self._public_urls)
        server, address = await site.listen(
            address, self._converse, process_request=self._route, max_size=MAX_SOUND
        )
        async with server:
            print(f"Serving at {address.url()}/", flush=True)
            await server.serve_forever()

    def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        path = request.path.partition("?")[0]
        if path != "/ws":
            return site.page_file(path, _PAGES)
        if self._origins.asked_address(request):
            return None
        _warn_once(", ".join(request.headers.get_all("Origin")))
        return site.refuse(HTTPStatus.FORBIDDEN, "Name this page with --origin.")

    async def _converse(self, connection: ServerConnection) -> None:
        if not self._free_places:
            await connection.close(CloseCode.TRY_AGAIN_LATER, "the server is full")
            return
        self._free_places -= 1
        try:
            await site.while_open(connection, self._answer_all(connection))
        finally:
            self._free_places += 1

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
