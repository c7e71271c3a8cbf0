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

from simulwait.live.room.day import Day
from simulwait.live.web import site
from simulwait.live.web.origins import OriginCheck
from simulwait.live.web.room.feed import Feed, Reader
from simulwait.live.web.room.speaker import Speakers

MAX_MESSAGE = 65_536  # bytes
_TICK = 0.25  # seconds from one look at the room's state to the next
_HEARTBEAT = 8  # ticks; a page that gets no update for three times as long says so, and reconnects
_SHARED = 2.0  # seconds for which downloads share one transcript
_PAGES = {
    "/": "watch.html",
    "/watch": "watch.html",
    "/screen": "screen.html",
    "/speak": "speak.html",
}


def _query(request: Request, name: str) -> str:
    return parse_qs(request.path.partition("?")[2]).get(name, [""])[0]


def _number(request: Request, name: str) -> int | None:
    text = _query(request, name)
    return int(text) if re.fullmatch("[0-9]{1,12}", text) else None


def _reader(request: Request) -> Reader:
    wants_original, is_staff = (bool(_query(request, name)) for name in ("original", "staff"))
    return Reader(_number(request, "from"), wants_original, is_staff)


class RoomServer:
    """The server of a room's pages, feeds and transcripts. ``url`` is where the audience reaches
    the room, if that is not the server's own address."""

    def __init__(
        self, day: Day, key: str, takes_sound: bool, url: str | None, max_connections: int
    ) -> None:
        self._day, self._url, self._free_places = day, url, max_connections
        self._feeds: dict[tuple[str, int | None], Feed] = {}  # by language and talk
        self._speakers = Speakers(day, key, takes_sound, self._health)
        self._downloads: dict[tuple[int, str, str, int], asyncio.Future[str]] = {}

    async def start(self, address: site.Address) -> tuple[Server, site.Address]:
        loop = asyncio.get_running_loop()

        def changed(language: str) -> None:
            with suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(self._publish, language)

        self._day.on_change = changed
        self._origins = OriginCheck(address, filter(None, [self._url]))
        server, address = await site.listen(
            address, self._handle, process_request=self._route, max_size=MAX_MESSAGE
        )
        self._ticking = asyncio.create_task(self._tick())
        return server, address

    def _publish(self, language: str) -> None:
        for number in None, self._day.number:
            if feed := self._feeds.get((language, number)):
                feed.publish()

    async def _tick(self) -> None:
        while True:
            for feed in self._feeds.values():
                feed.publish()
            for _ in range(_HEARTBEAT):
                await asyncio.sleep(_TICK)
                for feed in self._feeds.values():
                    feed.publish_new_state()

    def _health(self) -> dict[str, Any]:
        health, feeds = self._day.room.health(), self._feeds.values()
        for code, language in health["languages"].items():
            language["listeners"] = sum(feed.listeners for feed in feeds if feed.language == code)
        return health | {"talk": self._day.number, "listeners": sum(f.listeners for f in feeds)}

    def _feed(self, request: Request) -> Feed | None:
        """The feed at this address, if the talk that it asks for has that language."""
        number = _number(request, "talk")
        folder, _, language = request.path.partition("?")[0].rpartition("/")
        if folder != "/feed" or language not in self._day.talks[number or self._day.number].offered:
            return None
        if (language, number) not in self._feeds:
            self._feeds[language, number] = Feed(self._day, language, number)
        return self._feeds[language, number]

    def _talks(self) -> list[dict[str, Any]]:
        return [
            {
                "number": number,
                "title": talk.title,
                "spoken": talk.spoken,
                "languages": talk.offered,
                "began": talk.began,
                "state": talk.state(),
            }
            for number, talk in self._day.talks.items()
        ]

    async def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        path = request.path.partition("?")[0]
        if not (asked := self._origins.asked_address(request)):
            message = "This room has another address. Its organiser can name this one with --url."
            return site.refuse(HTTPStatus.FORBIDDEN, message)
        is_of_talk = path.startswith(("/feed/", "/transcript/")) and _query(request, "talk")
        if is_of_talk and _number(request, "talk") not in self._day.talks:
            return site.refuse(HTTPStatus.NOT_FOUND, "There is no such talk; see /talks.json.")
        feed = self._feed(request)
        if "Upgrade" in request.headers and (feed or path == "/speaker"):
            return None
        if feed:
            first, wants_original, _ = _reader(request)
            return site.reply(feed.update(feed.talk, first, wants_original).message, ".json")
        if path == "/health":
            health = self._health()
            status = HTTPStatus.OK if health["ok"] else HTTPStatus.SERVICE_UNAVAILABLE
            return site.reply(json.dumps(health), ".json", status)
        if match := re.fullmatch(r"/transcript/(.+)(\.txt|\.vtt)", path):
            return await self._transcript(_number(request, "talk"), *match.groups())
        watch = f"{self._url or f'{asked.scheme}://{asked.netloc}'}/watch"
        if path == "/talks.json":
            return site.reply(json.dumps(self._talks()), ".json")
        if path == "/room.json":
            version, talks = self._day.version, self._talks()
            about = {"languages": talks[-1]["languages"], "spoken": talks[-1]["spoken"]}
            about |= {"watch": watch, "talks": talks, "version": version}
            return site.reply(json.dumps(about), ".json")
        if path == "/qr.svg":
            picture = io.BytesIO()
            segno.make_qr(watch[:500]).save(picture, "svg", light="#fff", omitsize=True)
            return site.reply(picture.getvalue(), ".svg")
        return site.page_file(path, _PAGES)

    async def _transcript(self, number: int | None, language: str, suffix: str) -> Response:
        talk = self._day.talks[number := number or self._day.number]
        if not (transcript := talk.transcript(language)):
            languages = ", ".join(talk.offered)
            return site.refuse(HTTPStatus.NOT_FOUND, f"This talk's languages are {languages}.")
        # When a talk ends, many listeners download the same file at once.
        loop = asyncio.get_running_loop()
        key = number, transcript.language, suffix, transcript.snapshot.version
        if key not in self._downloads:
            write = transcript.as_text if suffix == ".txt" else transcript.as_webvtt
            self._downloads[key] = loop.run_in_executor(None, write)
            loop.call_later(_SHARED, self._downloads.pop, key)
        return site.reply(await asyncio.shield(self._downloads[key]), suffix)

    async def _handle(self, connection: ServerConnection) -> None:
        request = connection.request
        assert request
        if not request.path.startswith("/feed/"):
            await self._speakers.serve(connection)
        elif not (feed := self._feed(request)):
            return  # A new talk has begun during the handshake.
        elif self._free_places:
            self._free_places -= 1
            try:
                await feed.serve(connection, _reader(request))
            finally:
                self._free_places += 1
        else:
            await connection.close(CloseCode.TRY_AGAIN_LATER, "the room is full; poll this address")
