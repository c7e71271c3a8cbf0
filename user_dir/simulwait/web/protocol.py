"""One client's conversation: a JSON reply to each JSON message. See docs/live.md."""

import json
from typing import Any

from simulwait.errors import InputError
from simulwait.translator import Translator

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
    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._start({})

    def answer(self, raw: str | bytes) -> dict[str, Any]:
        """A message that is refused changes nothing."""
        try:
            message = json.loads(raw)
        except (ValueError, RecursionError):
            return _error("the message is not JSON")
        try:
            match message:
                case {"type": "start", **policy}:
                    self._start(policy)
                    return self._written([], finished=False)
                case {"type": "word", "text": str(word)}:
                    return self._written(self._push(word), finished=False)
                case {"type": "end"}:
                    reply = self._written(self._stream.finish(), finished=True)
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
        self._stream = self._translator.stream(**policy)
        self._policy, self._characters = policy, 0

    def _push(self, word: str) -> list[str]:
        if self._characters + len(word) > MAX_SENTENCE:
            raise InputError(f"the sentence has over {MAX_SENTENCE} characters; end it sooner")
        if any("\ud800" <= character <= "\udfff" for character in word):
            raise InputError("the text is not valid Unicode")
        self._characters += len(word)
        return self._stream.push(word)

    def _written(self, units: list[str], finished: bool) -> dict[str, Any]:
        text = self._translator.readable(self._stream.text)
        return {"type": "written", "units": units, "text": text, "finished": finished}


def _error(message: str) -> dict[str, Any]:
    return {"type": "error", "message": message}
