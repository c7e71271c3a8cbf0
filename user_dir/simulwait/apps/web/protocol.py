"""One client's conversation: a JSON reply to each JSON message. See docs/live.md."""

import json
from typing import Any

from simulwait import policies
from simulwait.apps.web.rounds import Rounds
from simulwait.core.errors import InputError
from simulwait.models.translator import Translator

VERSION = 1
MAX_WORD = 500  # characters in a message's text
_SHOWN = 4000  # characters of earlier sentences that a reply's text holds, at the least

# A client names no file.
_TYPES = {float: (int, float), int: (int,), bool: (bool,)}
_OPTIONS = {name: _TYPES[o.kind] for name, o in policies.OPTIONS.items() if o.kind in _TYPES}


def greeting(translator: Translator) -> dict[str, Any]:
    def takes(name: str) -> bool:
        try:
            policies.select(translator.model.info, {name: max(1, policies.OPTIONS[name].least)})
        except InputError:
            return False
        return True

    names = [name for name in policies.POLICIES if name in _OPTIONS and takes(name)]
    info = translator.model.info
    about = {"learned": bool(info.lags), "waitk_unit": "words" if translator.in_words else "pieces"}
    return {"type": "hello", "version": VERSION, "policies": names, **about}


class Conversation:
    """``settings`` are the server's own. A client's policy takes the place of the one in them."""

    def __init__(self, translator: Translator, settings: dict[str, Any], rounds: Rounds) -> None:
        self._translator, self._settings, self._rounds = translator, settings, rounds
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
                case {"type": "word", "text": str(word)}:
                    self._feed(word)
                case {"type": "end"}:
                    self._stream.close()
                case _:
                    return _error("the message must be of type start, word (with a text) or end")
        except InputError as error:
            return _error(str(error))
        reply = await self._written()
        if self._stream.closed:
            self._start(self._policy)
        return reply

    def _start(self, policy: dict[Any, Any]) -> None:
        for name, value in policy.items():
            if type(value) not in _OPTIONS.get(name, ()) or abs(value) > 1e6:
                raise InputError(f"start takes no {name} of {json.dumps(value)}")
        dropped = policies.OPTIONS if policy.keys() & policies.POLICIES else ()
        kept = {name: value for name, value in self._settings.items() if name not in dropped}
        self._stream = self._translator.stream(**kept | policy)
        self._policy, self._earlier = policy, [""]

    def _feed(self, word: str) -> None:
        if len(word) > MAX_WORD:
            raise InputError(f"the text has over {MAX_WORD} characters; send it in parts")
        if any("\ud800" <= character <= "\udfff" for character in word):
            raise InputError("the text is not valid Unicode")
        self._stream.feed(word)

    async def _written(self) -> dict[str, Any]:
        stream, earlier = self._stream, self._earlier
        if stream.busy:
            await self._rounds.catch_up(stream)
        units = stream.take()
        earlier += [trace.text for trace in stream.pop_sentences()]
        while sum(map(len, earlier[1:])) >= _SHOWN:
            del earlier[0]
        text = self._translator.readable(
            stream.separator.join(filter(None, [*earlier, stream.text]))
        )
        return {"type": "written", "units": units, "text": text, "finished": stream.closed}


def _error(message: str) -> dict[str, Any]:
    return {"type": "error", "message": message}
