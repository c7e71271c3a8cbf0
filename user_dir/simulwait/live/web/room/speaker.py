"""The speaker's connection: sound and the controls. Nothing is done before it shows the key."""

import asyncio
import hmac
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from simulwait.core.errors import InputError
from simulwait.live.room.day import Day
from simulwait.live.room.room import Room
from simulwait.live.web import site
from simulwait.live.web.pcm import Pcm

_KEY_WAIT, _STATUS_STEP = 10.0, 0.25  # seconds
_SHORTEST_KEY = 16
_LONGEST_TEXT = 200  # characters of a term or a title


def read_key(folder: Path) -> str:
    """The speaker's key, which is made if the folder has none.

    A folder keeps its key, so that the speaker's page can reconnect after a restart.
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


def _text(value: Any) -> str:
    if not isinstance(value, str) or len(value) > _LONGEST_TEXT:
        raise InputError(f"a title, a term or a translation has at most {_LONGEST_TEXT} characters")
    return " ".join(value.encode(errors="replace").decode().split())


class _Microphone(NamedTuple):
    connection: ServerConnection
    room: Room
    pcm: Pcm


class Speakers:
    """The connections of the speaker's pages.

    Any number of pages may hold the controls. The last one to offer sound is heard.
    """

    def __init__(
        self, day: Day, key: str, takes_sound: bool, status: Callable[[], dict[str, Any]]
    ) -> None:
        self._day, self._key, self._takes_sound, self._status = day, key, takes_sound, status
        self._microphone: _Microphone | None = None

    def _microphone_of(self, connection: ServerConnection) -> _Microphone | None:
        """A microphone is heard until another is started, or its talk is followed by another."""
        own = self._microphone
        return own if own and own.connection is connection and own.room is self._day.room else None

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
        terms = self._day.room.terms
        hello = {"type": "hello", "takes_sound": self._takes_sound, "terms": terms}
        await connection.send(json.dumps(hello | {"talk": self._day.number}))
        while True:
            room = self._day.room
            status = {"type": "status", **self._status(), "lacks_sound": room.lacks_sound}
            status["lacks"] = self._day.models.lacks
            if self._microphone_of(connection):
                status["settled"] = room.settled
            if terms != room.terms:
                terms = status["terms"] = room.terms
            await connection.send(json.dumps(status))
            await asyncio.sleep(_STATUS_STEP)

    async def _obey(self, connection: ServerConnection) -> None:
        """An answer has the ``id`` of its message, so that a page knows what it must send again."""
        async for raw in connection:
            while self._day.room.is_full and isinstance(raw, bytes):
                await asyncio.sleep(_STATUS_STEP)
            message = raw if isinstance(raw, bytes) else _parsed(raw)
            try:
                answer = await self._answer(connection, message)
            except InputError as error:
                answer = {"type": "error", "message": str(error)}
            if answer and isinstance(message, dict) and isinstance(message.get("id"), int):
                answer["id"] = message["id"]
            if answer:
                await connection.send(json.dumps(answer))

    async def _answer(self, connection: ServerConnection, message: Any) -> dict[str, Any] | None:
        room = self._day.room
        match message:
            case bytes():
                if not (microphone := self._microphone_of(connection)):
                    return {"type": "replaced"}
                microphone.room.hear(microphone.pcm.samples(message))
                return None
            case {"type": "pause" | "resume" | "end" as command}:
                room.command(command)
                return {"type": "done", "command": command}
            case {"type": "sound", "name": str(name), "sample_rate": rate, **rest}:
                return self._begin_sound(connection, f"page {name[:64]}", Pcm(rate), rest)
            case {"type": "term", "source": source, **rest}:
                return _add_term(room, source, rest.get("targets", {}), rest.get("replaces", ""))
            case {"type": "remove", "source": source}:
                room.remove_term(_text(source))
                return {"type": "terms", "terms": room.terms, "refusals": []}
            case {"type": "title", "title": title, **rest}:
                if rest.get("talk", self._day.number) == self._day.number:
                    room.rename(_text(title))
                return {"type": "done", "command": "title"}
            case {"type": "new", **rest}:
                # A page names the talk that it saw, so a repeated message begins one talk.
                if rest.get("talk", self._day.number) == self._day.number:
                    title, spoken = _text(rest.get("title", "")), _text(rest.get("spoken", ""))
                    await asyncio.to_thread(self._day.new_talk, title, spoken)
                return {"type": "done", "command": "new", "talk": self._day.number}
        kinds = "sound, pause, resume, end, new, title, term or remove"
        raise InputError(f"the message must be sound, or of type {kinds}")

    def _begin_sound(
        self, connection: ServerConnection, name: str, pcm: Pcm, rest: dict[Any, Any]
    ) -> dict[str, Any]:
        """A page that reconnects says from which second on it still ``holds`` its sound."""
        if not self._takes_sound:
            raise InputError("this room takes its sound from --input")
        room, holds = self._day.room, rest.get("holds")
        if holds is not None:
            if not (type(holds) in (int, float) and 0 <= holds < 1e7):
                raise InputError("holds must be a number of seconds")
            room.rewind(name, holds)
            if (position := room.position(name)) is None:
                return {"type": "replaced"}
            room.skip(max(0.0, holds - position))
        room.connect(name)
        self._microphone = _Microphone(connection, room, pcm)
        return {"type": "send", "from": room.position(name)}


def _add_term(room: Room, source: Any, targets: Any, replaces: Any) -> dict[str, Any]:
    if not isinstance(targets, dict):
        raise InputError("a term's targets must be an object, with a text for each language")
    source, replaces = _text(source), _text(replaces)
    refusals = room.add_term(source, {code: _text(text) for code, text in targets.items()})
    if replaces != source:
        room.remove_term(replaces)
    return {"type": "terms", "terms": room.terms, "refusals": refusals}
