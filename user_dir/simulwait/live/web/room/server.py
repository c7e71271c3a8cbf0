"""A room's addresses. docs/room.md lists them."""

import asyncio
import io
import json
import re
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs

import segno
from websockets.asyncio.server import Server, ServerConnection
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from simulwait.live.room.room import Room
from simulwait.live.web import site
from simulwait.live.web.origins import OriginCheck
from simulwait.live.web.room.feed import Feed
from simulwait.live.web.room.speaker import Speakers

MAX_MESSAGE = 65_536  # bytes
_TICK = 0.25  # seconds from one look at the room's state to the next
_HEARTBEAT = 60  # ticks; a page that gets no update for twice as long reconnects
_SHARED = 2.0  # seconds for which downloads share one transcript
_PAGES = {
    "/": "watch.html",
    "/watch": "watch.html",
    "/screen": "screen.html",
    "/speak": "speak.html",
}


def _query(request: Request, name: str) -> str:
    return parse_qs(request.path.partition("?")[2]).get(name, [""])[0]


def _first_line(request: Request) -> int | None:
    text = _query(request, "from")
    return int(text) if re.fullmatch("[0-9]{1,12}", text) else None


class RoomServer:
    """The server of a room's pages, feeds and transcripts. ``url`` is where the audience reaches
    the room, if that is not the server's own address."""

    def __init__(
        self, room: Room, key: str, takes_sound: bool, url: str | None, max_connections: int
    ) -> None:
        self._room, self._url, self._free_places = room, url, max_connections
        self._feeds = {f"/feed/{code}": Feed(room, code) for code in room.languages}
        self._speakers = Speakers(room, key, takes_sound, self._health)
        self._downloads: dict[tuple[str, str, int], asyncio.Future[str]] = {}

    async def start(self, address: site.Address) -> tuple[Server, site.Address]:
        loop = asyncio.get_running_loop()

        def changed(language: str) -> None:
            with suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(self._feeds[f"/feed/{language}"].publish)

        self._room.on_change = changed
        self._origins = OriginCheck(address, filter(None, [self._url]))
        server, address = await site.listen(
            address, self._handle, process_request=self._route, max_size=MAX_MESSAGE
        )
        self._ticking = asyncio.create_task(self._tick())
        return server, address

    async def _tick(self) -> None:
        while True:
            for feed in self._feeds.values():
                feed.publish()
            for _ in range(_HEARTBEAT):
                await asyncio.sleep(_TICK)
                for feed in self._feeds.values():
                    feed.publish_new_state()

    def _health(self) -> dict[str, Any]:
        health = self._room.health()
        for code, language in health["languages"].items():
            language["listeners"] = self._feeds[f"/feed/{code}"].listeners
        return health | {"listeners": sum(feed.listeners for feed in self._feeds.values())}

    async def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        path = request.path.partition("?")[0]
        if not (asked := self._origins.asked_address(request)):
            message = "This room has another address. Its organiser can name this one with --url."
            return site.refuse(HTTPStatus.FORBIDDEN, message)
        if "Upgrade" in request.headers and (path in self._feeds or path == "/speaker"):
            return None
        if path in self._feeds:
            return site.reply(self._feeds[path].update(_first_line(request)).message, ".json")
        if path == "/health":
            health = self._health()
            status = HTTPStatus.OK if health["ok"] else HTTPStatus.SERVICE_UNAVAILABLE
            return site.reply(json.dumps(health), ".json", status)
        if match := re.fullmatch(r"/transcript/(.+)(\.txt|\.vtt)", path):
            return await self._transcript(*match.groups())
        watch = f"{self._url or f'{asked.scheme}://{asked.netloc}'}/watch"
        if path == "/room.json":
            about = {"languages": list(self._room.languages), "spoken": self._room.spoken}
            return site.reply(json.dumps(about | {"watch": watch}), ".json")
        if path == "/qr.svg":
            picture = io.BytesIO()
            segno.make_qr(watch[:500]).save(picture, "svg", light="#fff", omitsize=True)
            return site.reply(picture.getvalue(), ".svg")
        return site.page_file(path, _PAGES)

    async def _transcript(self, language: str, suffix: str) -> Response:
        if not (transcript := self._room.transcript(language)):
            languages = ", ".join(self._room.transcripts)
            return site.refuse(HTTPStatus.NOT_FOUND, f"This room's languages are {languages}.")
        # When a talk ends, many listeners download the same file at once.
        loop = asyncio.get_running_loop()
        key = transcript.language, suffix, transcript.snapshot.version
        if key not in self._downloads:
            write = transcript.as_text if suffix == ".txt" else transcript.as_webvtt
            self._downloads[key] = loop.run_in_executor(None, write)
            loop.call_later(_SHARED, self._downloads.pop, key)
        return site.reply(await asyncio.shield(self._downloads[key]), suffix)

    async def _handle(self, connection: ServerConnection) -> None:
        request = connection.request
        assert request
        feed = self._feeds.get(request.path.partition("?")[0])
        if not feed:
            await self._speakers.serve(connection)
        elif self._free_places:
            self._free_places -= 1
            try:
                await feed.serve(connection, _first_line(request), bool(_query(request, "staff")))
            finally:
                self._free_places += 1
        else:
            await connection.close(CloseCode.TRY_AGAIN_LATER, "the room is full; poll this address")
