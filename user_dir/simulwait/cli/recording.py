"""Keeps the files of `subtitle` up to date with a talk's events, so that a kill loses nothing."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulwait.core.checks import UNTRANSLATED
from simulwait.core.events import Event, SentenceEnd, Text, Turn
from simulwait.core.trace import Trace
from simulwait.core.words import unsplit
from simulwait.live.captions.layout import Caption
from simulwait.live.captions.writing import SubtitleFile
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.seconds import talk_log
from simulwait.text.files import is_device, replacing

_GROWING = {"prediction": '""', "delays": "[]", "elapsed": "[]", "transcript": '""'}
_LEAST_ROOM = 1024  # bytes for each of those fields


class LogFile:
    """A talk's log on disk. It is one line of JSON, in which several fields grow at once.

    Until the talk ends, spaces follow each such field, and a save writes only the new words over
    them. When a field has no room left, the file is written anew with twice the room.
    """

    def __init__(self, path: Path, name: str, settings: dict[str, Any]) -> None:
        self.path, self._fixed = path, {"source": name, **settings}
        self._settled = {name: bytearray() for name in _GROWING}  # JSON of the finished sentences
        self._last_heard = ""  # the transcript's last character
        self._rooms: dict[str, range] = {}  # each field's bytes in the file, after its first mark
        self._saved: dict[str, tuple[int, int]] = {}  # its settled bytes there, and all its bytes
        self._end = 0  # where the source's length stands, which is the last field

    def add(self, sentence: Trace) -> None:
        """Adds a finished sentence."""
        for name, content in self._continuation(sentence).items():
            self._settled[name] += content
        self._last_heard = sentence.source[-1:] or self._last_heard

    def _continuation(self, sentence: Trace) -> dict[str, bytes]:
        """The JSON that a sentence adds to each field."""
        line = talk_log("", [sentence], 0)
        is_spaced = " " in unsplit([self._last_heard, line["transcript"][:1]], characters=True)
        joints = {
            "prediction": " " * (sentence.target_unit == "word"),
            "transcript": " " * is_spaced,
        }
        added = {}
        for name, settled in self._settled.items():
            content = json.dumps(line[name], ensure_ascii=False)[1:-1]
            added[name] = (joints.get(name, ", ") * bool(settled and content) + content).encode()
        return added

    def save(self, unfinished: Trace | None, seconds: float, is_last: bool) -> None:
        """Writes the sentences that were added, and the ``unfinished`` one after them."""
        if is_device(self.path) and not is_last:
            return
        tails = self._continuation(unfinished) if unfinished else dict.fromkeys(_GROWING, b"")
        tails = {name: tail + _GROWING[name][1].encode() for name, tail in tails.items()}
        sizes = {name: len(self._settled[name]) + len(tail) for name, tail in tails.items()}
        end = f"{round(1000 * seconds)}}}\n".encode()
        if is_last or any(size > len(self._rooms.get(name, ())) for name, size in sizes.items()):
            self._write_anew(tails, end, has_room=not is_last)
        else:
            with self.path.open("r+b") as file:
                for name, (start, stop) in self._saved.items():
                    file.seek(self._rooms[name].start + start)
                    file.write((self._settled[name][start:] + tails[name]).ljust(stop - start))
                file.seek(self._end)
                file.write(end)
        self._saved = {name: (len(self._settled[name]), size) for name, size in sizes.items()}

    def _write_anew(self, tails: dict[str, bytes], end: bytes, has_room: bool) -> None:
        line = json.dumps(self._fixed, ensure_ascii=False)[:-1].encode(errors="replace")
        for name, marks in _GROWING.items():
            content = bytes(self._settled[name]) + tails[name]
            line += f', "{name}": {marks[0]}'.encode()
            room = max(_LEAST_ROOM, 2 * len(content)) if has_room else len(content)
            self._rooms[name] = range(len(line), len(line) + room)
            line += content.ljust(room)
        line += b', "source_length": '
        self._end = len(line)
        with replacing(self.path) as draft:
            draft.write_bytes(line + end)


class Recording:
    """Stores one language of a talk. Nothing is written before its first word."""

    def __init__(
        self, channel: Channel, subtitles: SubtitleFile | None, log: LogFile | None
    ) -> None:
        self.sentences: list[Trace] = []
        self._channel, self._subtitles, self._log = channel, subtitles, log
        self._turn = ""
        self._units: list[Text] = []  # of the open sentence
        self._open: Trace | None = None
        self._is_saved = True
        self._busy_until = 0.0

    @property
    def is_empty(self) -> bool:
        """Whether no word has been committed."""
        return not (self.sentences or self._open)

    @property
    def untranslated(self) -> int:
        """The number of sentences on which the model has failed."""
        return sum(
            t.text.count(UNTRANSLATED) > t.source.count(UNTRANSLATED) for t in self.sentences
        )

    def take(self, events: Sequence[Event]) -> None:
        """Takes what one ``push`` of the talk gave out."""
        relevant = [event for event in events if event.language == self._channel.language]
        for event in relevant:
            if isinstance(event, Turn):
                self._turn = f"{event.speaker}: " if event.speaker else "- "
            elif isinstance(event, Text) and not event.unit and self._units:
                # A mark or a part of a word that was heard late joins its word.
                self._units[-1] = replace(self._units[-1], text=self._units[-1].text + event.text)
            elif isinstance(event, Text):
                self._units.append(event)
            elif isinstance(event, SentenceEnd):
                self.sentences.append(event.trace)
                if self._subtitles:
                    self._subtitles.add(self._caption(event.trace))
                if self._log:
                    self._log.add(event.trace)
                self._turn, self._units = "", []
        if relevant:
            self._is_saved, self._open = False, None
            if self._units:
                ready = [unit.ready for unit in self._units]
                self._open = replace(self._channel.stream.trace, computed_times=ready)

    def _caption(self, trace: Trace) -> Caption:
        parts = [(unit.time, unit.text) for unit in self._units]
        text, (start, end) = "".join(text for _, text in parts), trace.span or (0, 0)
        return Caption(text, start, end, self._turn, parts, trace.source)

    def save(self, seconds: float, may_wait: bool = False) -> None:
        """Writes what is new. If it ``may_wait``, saving takes at most a twentieth of the time."""
        began = time.monotonic()
        if not (self._is_saved or self.is_empty or (may_wait and began < self._busy_until)):
            self._write(seconds, is_last=False)
            self._busy_until = began + 20 * (time.monotonic() - began)

    def close(self, seconds: float) -> None:
        """Writes the files for the last time."""
        self._write(seconds, is_last=True)

    def _write(self, seconds: float, is_last: bool) -> None:
        if self._subtitles:
            self._subtitles.save(self._caption(self._open) if self._open else None, is_last)
        if self._log:
            self._log.save(self._open, seconds, is_last)
        self._is_saved = True
