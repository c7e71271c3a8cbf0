"""Keeps the files of `subtitle` up to date with a talk's events, so that a kill loses nothing."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulwait.core.events import Event, SentenceEnd, Text, Turn
from simulwait.core.trace import Trace
from simulwait.core.words import unsplit
from simulwait.live.captions.layout import Caption
from simulwait.live.captions.writing import SubtitleFile
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.seconds import talk_log
from simulwait.text.files import is_device, write_text


class LogFile:
    """A talk's log on disk. It is one line of JSON, so each save replaces the whole file."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self._name = path, name
        self._line = talk_log(name, [], 0)  # of the finished sentences

    def add(self, sentence: Trace) -> None:
        self._line = self._followed_by(sentence)

    def _followed_by(self, sentence: Trace) -> dict[str, Any]:
        old, new = self._line, talk_log(self._name, [sentence], 0)
        space = " " if sentence.target_unit == "word" else ""
        first, second = old["transcript"], new["transcript"]
        border = unsplit([first[-1:], second[:1]], characters=True).strip()
        return old | {
            "prediction": space.join(filter(None, [old["prediction"], new["prediction"]])),
            "delays": old["delays"] + new["delays"],
            "elapsed": old["elapsed"] + new["elapsed"],
            "transcript": first[:-1] + border + second[1:],
        }

    def save(self, unfinished: Trace | None, seconds: float, is_last: bool) -> None:
        if is_last or not is_device(self.path):
            line = self._followed_by(unfinished) if unfinished else self._line
            line = line | {"source_length": round(1000 * seconds)}
            write_text(self.path, json.dumps(line, ensure_ascii=False) + "\n")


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
        return not (self.sentences or self._open)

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
        self._write(seconds, is_last=True)

    def _write(self, seconds: float, is_last: bool) -> None:
        if self._subtitles:
            self._subtitles.save(self._caption(self._open) if self._open else None, is_last)
        if self._log:
            self._log.save(self._open, seconds, is_last)
        self._is_saved = True
