"""One client's conversation: a JSON reply to each message. See docs/live.md."""

import asyncio
import json
import time
from dataclasses import asdict, replace
from importlib.util import find_spec
from typing import Any

from simulwait import policies
from simulwait.core.errors import InputError
from simulwait.core.events import End, Event, Input, SentenceEnd, Text, Words
from simulwait.core.model import Drafter
from simulwait.core.stream import Stream
from simulwait.core.words import Word
from simulwait.live.speech.recognisers import MODULES
from simulwait.live.talk.assembly import TalkOptions, assemble
from simulwait.live.talk.resuming import in_order
from simulwait.live.talk.talk import Talk
from simulwait.live.web import details
from simulwait.live.web.pcm import Pcm
from simulwait.live.web.rounds import Rounds
from simulwait.policies.steered import Steered

VERSION = 1
MAX_WORD = 500  # characters in a message's text
_SHORT = 50  # characters; a longer text would slow down the round that it was in
_SHOWN = 4000  # characters of earlier sentences that a reply's text holds, at the least
_SPEED, _BURST = 4, 60  # seconds of sound that a client may send in a second, and at once
_EARLIER = 15  # seconds of sound that a client may send again after a reconnection

# A client may set only the options that are numbers or switches, so it cannot name a file.
_TYPES = {float: (int, float), int: (int,), bool: (bool,)}
_OPTIONS = {name: _TYPES[o.kind] for name, o in policies.OPTIONS.items() if o.kind in _TYPES}


class Service:
    """What all conversations share: the options of a talk with one translator, and the rounds."""

    def __init__(self, options: TalkOptions) -> None:
        self._options, self._rounds = options, Rounds()
        (self.translator,) = options.translators

    def greeting(self) -> dict[str, Any]:
        """The message that a new client is sent first."""
        info = self.translator.model.info
        default, for_sound = (
            policies.with_default(info.default_policy, stream.policy)
            for stream in (self._options.stream, self._options.stream.for_sound(self.translator))
        )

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
            "learned": info.lag_table is not None
            and not isinstance(info.lag_table.policy, Steered),
            "default": {name: v if name in _OPTIONS else None for name, v in default.items()},
            "waitk_unit": "words" if isinstance(self.translator.model, Drafter) else "pieces",
            "source_lang": info.source_lang,
            "target_lang": info.target_lang,
            "source_unit": "word" if info.segmented_source else "char",
            "sound": all(map(find_spec, MODULES)),
            **({"sound_default": for_sound} if for_sound != default else {}),
        }

    def talk_options(self, policy: dict[Any, Any], takes_sound: bool = False) -> TalkOptions:
        """The options of a client's talk. Its ``policy`` takes the place of the server's."""
        for name, value in policy.items():
            if type(value) not in _OPTIONS.get(name, ()) or abs(value) > 1e6:
                raise InputError(f"start takes no {name} of {json.dumps(value)}")
        options = self._options
        kept = {} if policy.keys() & policies.POLICIES else options.stream.policy
        stream = replace(options.stream, policy={**kept, **policy})
        return replace(options, stream=stream, sound=options.sound if takes_sound else None)

    async def events(self, talk: Talk, *inputs: Input) -> list[Event]:
        """As ``talk.push``, but the steps are shared with other clients where that is quick."""
        talk.feed(*inputs)
        words = [word.text for item in inputs if isinstance(item, Words) for word in item.words]
        alone = self.translator.model.info.is_remote or sum(map(len, words)) > _SHORT
        for stream in talk.streams:
            if isinstance(stream, Stream):
                await self._rounds.catch_up(stream, alone)
        return talk.take()


class Conversation:
    """One client's talk, with the answer to each of its messages."""

    def __init__(self, service: Service) -> None:
        self._service, self._talk = service, assemble(service.talk_options({}))
        self._options: dict[str, Any] = {}
        self._texts = [""]  # of the last sentences, and then of the open one
        self._pcm: Pcm | None = None
        self._last_end = 0.0  # of the last word that was recognised
        self._spent = 0.0  # the time until which the sound so far has used up the client's rate

    @property
    def listens(self) -> bool:
        return self._pcm is not None

    async def answer(self, raw: str | bytes) -> dict[str, Any]:
        """A message that is refused changes nothing."""
        try:
            if self._pcm and isinstance(raw, bytes):
                return await self._hear(self._pcm, raw)
            try:
                message = json.loads(raw)
            except (ValueError, RecursionError):
                raise InputError("the message is not JSON") from None
            return await self._answer(message)
        except InputError as error:
            return {"type": "error", "message": str(error)}

    async def _answer(self, message: Any) -> dict[str, Any]:
        match message:
            case {"type": "start", **options}:
                await self._start(options)
                return await self._reply()
            case {"type": "word", "text": str(text)} if not self._pcm:
                return await self._reply(_typed(text))
            case {"type": "end"}:
                return await self._end()
            case {"type": "try", "text": str(text), "ended": bool(ended), **policy}:
                return await self._try(_typed(text), ended, policy)
        kinds = "end, or be sound" if self._pcm else "word (with a text) or end"
        raise InputError(f"the message must be of type start, {kinds}")

    async def _start(self, options: dict[Any, Any]) -> None:
        service, policy = self._service, dict(options)
        rate, is_detailed = policy.pop("sample_rate", None), policy.pop("details", False)
        if type(is_detailed) is not bool:
            raise InputError("details must be true or false")
        pcm = None if rate is None else Pcm(rate)
        seconds, words = _earlier(policy.pop("earlier")) if pcm and "earlier" in policy else (0, [])
        wanted = service.talk_options(policy, takes_sound=bool(pcm))
        # The first sound loads a recogniser, which must not hold up the other clients.
        self._talk = await asyncio.to_thread(assemble, wanted, seconds) if pcm else assemble(wanted)
        if seconds:
            self._talk.resume(words, 0.0)
        self._pcm, self._texts, self._last_end = pcm, [""], seconds
        self._options = {name: value for name, value in options.items() if name != "earlier"}

    async def _end(self) -> dict[str, Any]:
        talk, rest = self._talk, []
        if pcm := self._pcm:
            rest = await asyncio.to_thread(lambda: talk.listen(pcm.rest()) + talk.flush())
        reply = await self._reply(*rest, End(talk.now or None, is_last=True))
        await self._start(self._options)
        return reply | {"finished": True}

    async def _hear(self, pcm: Pcm, data: bytes) -> dict[str, Any]:
        now = time.monotonic()
        spent = max(self._spent, now) + pcm.seconds(data) / _SPEED
        if (early := spent - now - _BURST / _SPEED) > 0:
            message = f"sound may come at {_SPEED} times its own speed; send this part again later"
            return {"type": "error", "message": message, "retry": early}
        self._spent = spent
        return await self._reply(*await asyncio.to_thread(self._talk.listen, pcm.samples(data)))

    async def _try(self, words: Words, ended: bool, policy: dict[Any, Any]) -> dict[str, Any]:
        talk = assemble(self._service.talk_options(policy))
        events, (channel,) = (
            await self._service.events(talk, words, *[End()] * ended),
            talk.channels,
        )
        traces = [event.trace for event in events if isinstance(event, SentenceEnd)]
        path = details.path(
            self._service.translator, channel.stream.separator, *traces, channel.stream.trace
        )
        return {"type": "path", **path}

    def _in_order(self, item: Input) -> Input:
        """A page tells by the times which recognised words belong to its finished sentences."""
        if not (self._pcm and isinstance(item, Words) and item.words):
            return item
        words = in_order(item.words, self._last_end)
        self._last_end = words[-1].end or 0.0
        return replace(item, words=words)

    async def _reply(self, *inputs: Input) -> dict[str, Any]:
        talk, texts = self._talk, self._texts
        inputs = tuple(map(self._in_order, inputs))
        events = await self._service.events(talk, *inputs)
        for event in events:
            if isinstance(event, Text):
                texts[-1] += event.text
            elif isinstance(event, SentenceEnd):
                texts.append("")
        while sum(map(len, texts[1:-1])) >= _SHOWN:
            del texts[0]
        translator, separator = self._service.translator, talk.channels[0].stream.separator
        reply: dict[str, Any] = {
            "type": "written",
            "units": [event.unit for event in events if isinstance(event, Text)],
            "text": translator.readable(separator.join(filter(None, texts))),
            "finished": False,
        }
        if self._options.get("details"):
            ends = [event for event in events if isinstance(event, SentenceEnd)]
            reply["sentences"] = [details.sentence(translator, end.trace) for end in ends]
            reply["open"] = asdict((await asyncio.to_thread(talk.open))[0])
            reply["open"]["path"] = details.path(translator, "", talk.channels[0].stream.trace)
            if self._pcm:
                heard = (word for item in inputs if isinstance(item, Words) for word in item.words)
                reply["heard"] = [[word.text, word.start, word.end, word.joins] for word in heard]
        return reply


def _earlier(given: Any) -> tuple[float, list[Word]]:
    """The seconds at the start of a client's sound that were recognised before, and their words."""
    match given:
        case {"seconds": int() | float() as seconds, "words": list(rows)} if (
            0 <= seconds <= _EARLIER
        ):
            return seconds, list(map(_earlier_word, rows))
    raise InputError(f"earlier needs its words, and its seconds from 0 to {_EARLIER}")


def _earlier_word(row: Any) -> Word:
    match row:
        case [str(text), int() | float() as start, int() | float() as end, bool(joins)]:
            if text.strip() and -1e6 < start <= end < 1e6:
                return _typed(text).words[0]._replace(start=start, end=end, joins=joins)
    raise InputError("an earlier word must be as in a reply's heard")


def _typed(text: str) -> Words:
    if len(text) > MAX_WORD:
        raise InputError(f"the text has over {MAX_WORD} characters; send it in parts")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("the text is not valid Unicode")
    return Words(None, [Word(text)])
