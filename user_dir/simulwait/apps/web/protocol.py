"""One client's conversation: a JSON reply to each message. See docs/live.md."""

import asyncio
import json
import time
from importlib.util import find_spec
from typing import Any, NamedTuple

from simulwait import policies
from simulwait.apps import hearing
from simulwait.apps.web import details
from simulwait.apps.web.rounds import Rounds
from simulwait.core.errors import InputError
from simulwait.core.stream import Stream
from simulwait.core.trace import Trace
from simulwait.models.translator import Translator

VERSION = 1
MAX_WORD = 500  # characters in a message's text
_SHOWN = 4000  # characters of earlier sentences that a reply's text holds, at the least
_SPEED, _BURST = 4, 60  # seconds of sound that a client may send in a second, and at once

# A client names no file.
_TYPES = {float: (int, float), int: (int,), bool: (bool,)}
_OPTIONS = {name: _TYPES[o.kind] for name, o in policies.OPTIONS.items() if o.kind in _TYPES}


class Service(NamedTuple):
    """What all conversations share. A client's policy takes the place of that in ``settings``."""

    translator: Translator
    settings: dict[str, Any]
    hearing: hearing.Hearing
    rounds: Rounds

    def greeting(self) -> dict[str, Any]:
        info = self.translator.model.info

        def takes(name: str) -> bool:
            try:
                policies.select(info, {name: max(1, policies.OPTIONS[name].least)})
            except InputError:
                return False
            return True

        return {
            "type": "hello",
            "version": VERSION,
            "policies": [name for name in policies.POLICIES if name in _OPTIONS and takes(name)],
            "learned": bool(info.lags),
            "waitk_unit": "words" if self.translator.in_words else "pieces",
            "source_lang": info.source_lang,
            "target_lang": info.target_lang,
            "source_unit": "word" if info.segmented_source else "char",
            "sound": all(map(find_spec, hearing.MODULES)),
        }

    def stream(self, policy: dict[Any, Any]) -> Stream:
        for name, value in policy.items():
            if type(value) not in _OPTIONS.get(name, ()) or abs(value) > 1e6:
                raise InputError(f"start takes no {name} of {json.dumps(value)}")
        dropped = policies.OPTIONS if policy.keys() & policies.POLICIES else ()
        kept = {name: value for name, value in self.settings.items() if name not in dropped}
        return self.translator.stream(**kept | policy)

    async def written(self, stream: Stream) -> list[str]:
        if stream.busy:
            await self.rounds.catch_up(stream)
        return stream.take()


class _Ear:
    """A client's sound on its way into a stream."""

    def __init__(self, service: Service, stream: Stream, rate: int) -> None:
        hearing.require_speech()
        from simulwait.speech import audio
        from simulwait.speech.interpreter import LIVE_PATIENCE

        self.interpreter = service.hearing.interpreter(stream, LIVE_PATIENCE)
        self._audio, self._resampler, self.rate = audio, audio.Resampler(), rate

    def push(self, data: bytes) -> list[str]:
        return self.interpreter.push(self._resampler.samples(self._audio.from_pcm(data), self.rate))

    def finish(self) -> list[str]:
        return self.interpreter.push(self._resampler.rest()) + self.interpreter.finish()


class Conversation:
    def __init__(self, service: Service) -> None:
        self._service, self._stream = service, service.stream({})
        self._options: dict[str, Any] = {}
        self._earlier = [""]
        self._ear: _Ear | None = None
        self._spent = 0.0  # the time until which the sound so far has used up the client's rate

    @property
    def listens(self) -> bool:
        return self._ear is not None

    async def answer(self, raw: str | bytes) -> dict[str, Any]:
        """A message that is refused changes nothing."""
        try:
            if self._ear and isinstance(raw, bytes):
                return await self._hear(self._ear, raw)
            try:
                message = json.loads(raw)
            except (ValueError, RecursionError):
                raise InputError("the message is not JSON") from None
            return await self._answer(message)
        except InputError as error:
            return {"type": "error", "message": str(error)}

    async def _answer(self, message: Any) -> dict[str, Any]:
        units = []
        match message:
            case {"type": "start", **options}:
                await self._start(options)
            case {"type": "word", "text": str(word)} if not self._ear:
                if len(word) > MAX_WORD:
                    raise InputError(f"the text has over {MAX_WORD} characters; send it in parts")
                self._stream.feed(_checked(word))
            case {"type": "end"} if self._ear:
                units = await asyncio.to_thread(self._ear.finish)
            case {"type": "end"}:
                self._stream.close()
            case {"type": "try", "text": str(text), "ended": bool(ended), **policy}:
                return await self._try(_checked(text), ended, policy)
            case _:
                kinds = "end, or be sound" if self._ear else "word (with a text) or end"
                raise InputError(f"the message must be of type start, {kinds}")
        reply = await self._reply(units + await self._service.written(self._stream))
        if self._stream.closed:
            await self._start(self._options)
        return reply

    async def _start(self, options: dict[Any, Any]) -> None:
        policy = dict(options)
        rate, is_detailed = policy.pop("sample_rate", None), policy.pop("details", False)
        if type(is_detailed) is not bool:
            raise InputError("details must be true or false")
        if rate is not None and not (type(rate) is int and 8000 <= rate <= 192_000):
            raise InputError("sample_rate must be a whole number from 8000 to 192000")
        stream = self._service.stream(policy)
        self._ear = await asyncio.to_thread(_Ear, self._service, stream, rate) if rate else None
        self._stream, self._options, self._earlier = stream, options, [""]

    async def _hear(self, ear: _Ear, data: bytes) -> dict[str, Any]:
        if len(data) % 2:
            raise InputError("the sound is not of whole 16-bit samples")
        now = time.monotonic()
        spent = max(self._spent, now) + len(data) / 2 / ear.rate / _SPEED
        if (early := spent - now - _BURST / _SPEED) > 0:
            message = f"sound may come at {_SPEED} times its own speed; send this part again later"
            return {"type": "error", "message": message, "retry": early}
        self._spent = spent
        return await self._reply(await asyncio.to_thread(ear.push, data))

    async def _try(self, text: str, ended: bool, policy: dict[Any, Any]) -> dict[str, Any]:
        stream = self._service.stream(policy)
        stream.feed(text)
        if ended:
            stream.close()
        units = await self._service.written(stream)
        return {"type": "path", **details.path(self._service.translator, stream.trace, units)}

    async def _reply(self, units: list[str]) -> dict[str, Any]:
        stream, earlier, ended = self._stream, self._earlier, self._stream.pop_sentences()
        earlier += [trace.text for trace in ended]
        while sum(map(len, earlier[1:])) >= _SHOWN:
            del earlier[0]
        text = stream.separator.join(filter(None, [*earlier, stream.text]))
        reply = {"type": "written", "units": units, "text": self._service.translator.readable(text)}
        if self._options.get("details"):
            reply |= await asyncio.to_thread(self._details, ended)
        return reply | {"finished": stream.closed}

    def _details(self, ended: list[Trace]) -> dict[str, Any]:
        translator, listener = (
            self._service.translator,
            self._ear and self._ear.interpreter.listener,
        )
        return {
            "sentences": [details.sentence(translator, trace) for trace in ended],
            "open": details.unfinished(
                translator, self._stream, listener.tentative if listener else ""
            ),
        }


def _checked(text: str) -> str:
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("the text is not valid Unicode")
    return text
