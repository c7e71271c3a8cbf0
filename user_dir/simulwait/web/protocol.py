"""One client's conversation: a JSON reply to each JSON message. See docs/live.md."""

import json
from typing import Any

from simulwait.errors import InputError
from simulwait.selection import Request
from simulwait.translator import Translator, begin
from simulwait.web.rounds import Rounds

VERSION = 1
MAX_SENTENCE = 500  # characters

_POLICY_TYPES = {"lag": (int, float), "confidence": (int, float), "waitk": (int,)}


def greeting(translator: Translator) -> dict[str, Any]:
    def takes(name: str) -> bool:
        try:
            translator.stream(**{name: 1})  # type: ignore[arg-type]
        except InputError:
            return False
        return True

    return {"type": "hello", "version": VERSION, "policies": list(filter(takes, _POLICY_TYPES))}


class Conversation:
    def __init__(self, translator: Translator, rounds: Rounds) -> None:
        self._translator, self._rounds = translator, rounds
        self._start({})

    async def answer(self, raw: str | bytes) -> dict[str, Any]:
        """A message that is refused changes nothing."""
        try:
            message = json.loads(raw)
        except (ValueError, RecursionError):
            return _error("the message is not JSON")
        try:
            match message:
                case {"type": "start", **policy}:
                    self._start(policy)
                    return await self._written()
                case {"type": "word", "text": str(word)}:
                    self._hear(word)
                    return await self._written()
                case {"type": "end"}:
                    self._sentence.end()
                    reply = await self._written()
                    self._start(self._policy)
                    return reply
        except InputError as error:
            return _error(str(error))
        return _error("the message must be of type start, word (with a text) or end")

    def _start(self, policy: dict[Any, Any]) -> None:
        for name, value in policy.items():
            kinds = (bool,) if name == "catch_up" else _POLICY_TYPES.get(name, ())
            if type(value) not in kinds or abs(value) > 1e6:
                raise InputError(f"start takes no {name} of {json.dumps(value)}")
        self._sentence = begin(self._translator, Request(**policy))
        self._policy, self._characters = policy, 0

    def _hear(self, word: str) -> None:
        if self._characters + len(word) > MAX_SENTENCE:
            raise InputError(f"the sentence has over {MAX_SENTENCE} characters; end it sooner")
        if any("\ud800" <= character <= "\udfff" for character in word):
            raise InputError("the text is not valid Unicode")
        self._characters += len(word)
        self._sentence.hear(word)

    async def _written(self) -> dict[str, Any]:
        sentence = self._sentence
        if sentence.pieces.busy:
            await self._rounds.catch_up(sentence.pieces)
        units, finished = sentence.take(), sentence.pieces.ended
        text = self._translator.readable(sentence.text)
        return {"type": "written", "units": units, "text": text, "finished": finished}


def _error(message: str) -> dict[str, Any]:
    return {"type": "error", "message": message}
