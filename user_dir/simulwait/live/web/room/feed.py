"""Sends one language to its listeners.

A listener has no queue, only the number of the first line that it lacks. Each update holds all
the text from that line on. So an update that is lost or repeated does no harm, and a listener who
does not read costs no more than one who does.
"""

import asyncio
import json
import socket
from typing import Any, NamedTuple

from websockets.asyncio.server import ServerConnection
from websockets.frames import CloseCode

from simulwait.live.room.day import Day
from simulwait.live.room.recorded import RecordedTalk
from simulwait.live.room.transcript import Line
from simulwait.live.web import site

LINES = 50  # in one update at the most
_CACHED = 32  # updates
_SEND_BUFFER = 32_768  # bytes that the system holds for a listener who does not read


class Update(NamedTuple):
    """A message for listeners, and the line from which the next one goes on."""

    message: bytes
    next_line: int
    has_more: bool


class Reader(NamedTuple):
    """What a listener asks of a feed."""

    first: int | None = None  # the number of the first line; by default it gets the last lines
    wants_original: bool = False
    is_staff: bool = False  # The room's own pages are not counted as listeners.


def _shown(line: Line, wants_original: bool) -> dict[str, Any]:
    if line.is_gap:
        return {"text": line.text, "gap": True}
    return {"text": line.text, "original": line.original} if wants_original else {"text": line.text}


class Feed:
    """The updates of one language, which all of its listeners share.

    It is of the talk with that ``number``. Without one, it goes on from each talk to the next.
    """

    def __init__(self, day: Day, language: str, number: int | None) -> None:
        self._day, self.language, self._number = day, language, number
        self._changed = asyncio.Event()
        # Listeners who keep up all share one update.
        self._updates: dict[tuple[RecordedTalk, int | None, bool], Update] = {}
        self._published = "", ""
        self.listeners = 0

    @property
    def talk(self) -> RecordedTalk:
        return self._day.talks[self._number or self._day.number]

    def publish(self) -> None:
        self._updates, changed, self._changed = {}, self._changed, asyncio.Event()
        self._published = self._day.version, self.talk.state(self.language)
        changed.set()

    def publish_new_state(self) -> None:
        if self._published != (self._day.version, self.talk.state(self.language)):
            self.publish()

    def update(self, talk: RecordedTalk, first: int | None, wants_original: bool) -> Update:
        """From line number ``first`` on, or by default the last lines."""
        if (key := (talk, first, wants_original)) not in self._updates:
            if len(self._updates) >= _CACHED:
                self._updates.clear()
            self._updates[key] = self._make_update(*key)
        return self._updates[key]

    def _make_update(self, talk: RecordedTalk, first: int | None, wants_original: bool) -> Update:
        # The state is read first, so that an update that says "ended" has the last word.
        state = "failing" if talk.is_failing(self.language) else talk.state(self.language)
        transcript = talk.transcripts[self.language]
        version, total, open_text, original = transcript.snapshot
        first = max(0, total - LINES) if first is None else min(first, total)
        stop = min(first + LINES, total)
        message = {
            "talk": talk.journal.header.get("talk"),
            "room": self._day.version,
            "version": version,
            "state": state,
            "from": first,
            "lines": [_shown(line, wants_original) for line in transcript.lines(first, stop)],
            "open": open_text if stop == total else None,
        }
        message |= {"original": original} if wants_original else {}
        return Update(json.dumps(message, ensure_ascii=False).encode(), stop, stop < total)

    async def serve(self, connection: ServerConnection, reader: Reader) -> None:
        listener = connection.transport.get_extra_info("socket")
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
        self.listeners += not reader.is_staff
        try:
            await site.while_open(connection, self._send(connection, reader), connection.recv())
        finally:
            self.listeners -= not reader.is_staff
        if self.language in self.talk.offered:
            await connection.close(CloseCode.POLICY_VIOLATION, "listeners can only read")
        else:
            await connection.close(CloseCode.GOING_AWAY, "this talk lacks the language")

    async def _send(self, connection: ServerConnection, reader: Reader) -> None:
        talk, first = self.talk, reader.first
        while self.language in talk.offered:
            changed = self._changed
            message, first, has_more = self.update(talk, first, reader.wants_original)
            # This waits while the listener's buffer is full.
            await connection.send(message, text=True)
            await (asyncio.sleep(0) if has_more else changed.wait())
            if talk is not self.talk:
                talk, first = self.talk, None
