"""The speaker's connection: sound and the controls. Nothing is done before it shows the key."""

import asyncio
import hmac
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from simulwait.core.errors import InputError
from simulwait.live.room.room import Room
from simulwait.live.web import site
from simulwait.live.web.pcm import Pcm

_KEY_WAIT, _STATUS_STEP = 10.0, 0.25  # seconds
_SHORTEST_KEY = 16
_LONGEST_TERM = 200  # characters


def read_key(folder: Path) -> str:
    """The speaker's key, which is made if the folder has none.

    A talk keeps its key, so that the speaker's page can reconnect after a restart.
    """
    path = folder / "key"
    path.touch(0o600)
    if not (key := path.read_text(encoding="utf-8-sig", errors="replace").strip()):
        path.write_text(f"{(key := secrets.token_urlsafe(18))}\n", encoding="utf-8")
    if len(key) < _SHORTEST_KEY:
        raise InputError(f"{path}: is too short for a key; delete it to have a new one made")
    return key


def _parsed(raw: str | bytes) -> Any:
    """None for anything but JSON text."""
    with suppress(ValueError, RecursionError):
        return json.loads(raw) if isinstance(raw, str) else None


class Speakers:
    """The connections of the speaker's pages.

    Any number of pages may hold the controls. The last one to offer sound is heard.
    """

    def __init__(
        self, room: Room, key: str, takes_sound: bool, status: Callable[[], dict[str, Any]]
    ) -> None:
        self._room, self._key, self._takes_sound, self._status = room, key, takes_sound, status
        self._microphone: tuple[ServerConnection, Pcm] | None = None

    async def serve(self, connection: ServerConnection) -> None:
        if await self._shows_key(connection):
            await site.while_open(connection, self._obey(connection), self._report(connection))
        else:
            await connection.close(CloseCode.POLICY_VIOLATION, "the key is wrong")

    async def _shows_key(self, connection: ServerConnection) -> bool:
        with suppress(ConnectionClosed, asyncio.TimeoutError):
            match _parsed(await asyncio.wait_for(connection.recv(), _KEY_WAIT)):
                case {"key": str(key)}:
                    return hmac.compare_digest(key.encode(errors="replace"), self._key.encode())
        return False

    async def _report(self, connection: ServerConnection) -> None:
        hello = {"type": "hello", "takes_sound": self._takes_sound, "terms": self._room.terms}
        await connection.send(json.dumps(hello))
        while True:
            status = {"type": "status", **self._status()}
            if self._microphone and self._microphone[0] is connection:
                status["settled"] = self._room.settled
            await connection.send(json.dumps(status))
            await asyncio.sleep(_STATUS_STEP)

    async def _obey(self, connection: ServerConnection) -> None:
        async for raw in connection:
            while self._room.is_full and isinstance(raw, bytes):
                await asyncio.sleep(_STATUS_STEP)
            try:
                answer = self._answer(connection, raw)
            except InputError as error:
                answer = {"type": "error", "message": str(error)}
            if answer:
                await connection.send(json.dumps(answer))

    def _answer(self, connection: ServerConnection, raw: str | bytes) -> dict[str, Any] | None:
        if isinstance(raw, bytes):
            if not self._microphone or self._microphone[0] is not connection:
                return {"type": "replaced"}
            self._room.hear(self._microphone[1].samples(raw))
            return None
        match _parsed(raw):
            case {"type": "pause" | "resume" | "end" as command}:
                self._room.command(command)
                return {"type": "done", "command": command}
            case {"type": "sound", "name": str(name), "sample_rate": rate, **rest}:
                return self._begin_sound(connection, f"page {name[:64]}", Pcm(rate), rest)
            case {"type": "term", "source": str(source), **rest}:
                return self._add_term(source, rest.get("targets", {}))
        raise InputError("the message must be sound, or of type sound, pause, resume, end or term")

    def _begin_sound(
        self, connection: ServerConnection, name: str, pcm: Pcm, rest: dict[Any, Any]
    ) -> dict[str, Any]:
        """A page that reconnects says from which second on it still ``holds`` its sound."""
        if not self._takes_sound:
            raise InputError("this room takes its sound from --input")
        holds, position = rest.get("holds"), self._room.position(name)
        if holds is not None and not (type(holds) in (int, float) and 0 <= holds < 1e7):
            raise InputError("holds must be a number of seconds")
        if holds is not None and position is None:
            return {"type": "replaced"}
        self._room.connect(name)
        self._room.skip(max(0.0, (holds or 0) - (position or 0)))
        self._microphone = connection, pcm
        return {"type": "send", "from": self._room.position(name)}

    def _add_term(self, source: str, targets: Any) -> dict[str, Any]:
        texts = [source, *targets.values()] if isinstance(targets, dict) else [None]
        if not all(isinstance(t, str) and len(t) <= _LONGEST_TERM for t in texts):
            raise InputError(f"a term and its translations are at most {_LONGEST_TERM} characters")
        refusals = self._room.add_term(source, targets)
        return {"type": "terms", "terms": self._room.terms, "refusals": refusals}
