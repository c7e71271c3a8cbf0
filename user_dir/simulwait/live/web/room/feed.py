"""Sends one language to its listeners.

A listener has no queue, only the number of the first line that it lacks. Each update holds all
the text from that line on. So an update that is lost or repeated does no harm, and a listener who
does not read costs no more than one who does.
"""

import asyncio
import json
import socket
from typing import NamedTuple

from websockets.asyncio.server import ServerConnection
from websockets.frames import CloseCode

from simulwait.live.room.room import Room
from simulwait.live.web import site

LINES = 50  # in one update at the most
_CACHED = 32  # updates
_SEND_BUFFER = 32_768  # bytes that the system holds for a listener who does not read


class Update(NamedTuple):
    """A message for listeners, and the line from which the next one goes on."""

    message: bytes
    next_line: int
    has_more: bool


class Feed:
    """The updates of one language, which all of its listeners share."""

    def __init__(self, room: Room, language: str) -> None:
        self._room, self._language = room, language
        self._changed = asyncio.Event()
        self._updates: dict[int | None, Update] = {}  # Listeners who keep up all share one.
        self._state = ""
        self.listeners = 0

    def publish(self) -> None:
        self._updates, changed, self._changed = {}, self._changed, asyncio.Event()
        self._state = self._room.state(self._language)
        changed.set()

    def publish_new_state(self) -> None:
        if self._state != self._room.state(self._language):
            self.publish()

    def update(self, first: int | None) -> Update:
        """From line number ``first`` on, or by default the last lines."""
        if first not in self._updates:
            if len(self._updates) >= _CACHED:
                self._updates.clear()
            self._updates[first] = self._make_update(first)
        return self._updates[first]

    def _make_update(self, first: int | None) -> Update:
        language = self._room.languages[self._language]
        version, total, open_text = language.transcript.snapshot
        first = max(0, total - LINES) if first is None else min(first, total)
        stop = min(first + LINES, total)
        message = {
            "talk": self._room.journal.header.get("talk"),
            "version": version,
            "state": "failing" if language.is_failing else self._state,
            "from": first,
            "lines": [
                {"text": line.text, "gap": True} if line.is_gap else {"text": line.text}
                for line in language.transcript.lines(first, stop)
            ],
            "open": open_text if stop == total else None,
        }
        return Update(json.dumps(message, ensure_ascii=False).encode(), stop, stop < total)

    async def serve(self, connection: ServerConnection, first: int | None, is_staff: bool) -> None:
        listener = connection.transport.get_extra_info("socket")
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
        self.listeners += not is_staff
        try:
            await site.while_open(connection, self._send(connection, first), connection.recv())
        finally:
            self.listeners -= not is_staff
        await connection.close(CloseCode.POLICY_VIOLATION, "listeners can only read")

    async def _send(self, connection: ServerConnection, first: int | None) -> None:
        while True:
            changed = self._changed
            message, first, has_more = self.update(first)
            await connection.send(
                message, text=True
            )  # This waits while the listener's buffer is full.
            await (asyncio.sleep(0) if has_more else changed.wait())
