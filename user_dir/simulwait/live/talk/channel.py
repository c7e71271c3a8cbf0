"""One language of a talk. This is the only place where committed units become readable text."""

import re
from collections.abc import Callable
from dataclasses import replace

from simulwait.core.events import End, Event, Gap, Input, Open, Pause, SentenceEnd, Text, Words
from simulwait.core.stream import BaseStream
from simulwait.core.trace import Trace
from simulwait.live.talk.verbatim import Verbatim
from simulwait.text.marks import has_stop


class Channel:
    """One language of a talk: it feeds a stream, and turns what that writes into events.

    It keeps only the open sentence, so a long talk needs no more memory than a short one.
    """

    def __init__(
        self,
        language: str,
        stream: BaseStream,
        readable: Callable[[str], str] = str,
        ahead: Callable[[str], list[str]] | None = None,
    ) -> None:
        self._ahead = ahead  # It picks the tentative words that the stream may see.
        self.language, self.stream, self._readable = language, stream, readable
        self.is_verbatim = isinstance(stream, Verbatim)
        self._last_word: float | None = None  # when it ended, while its sentence may be open
        self._marks: list[tuple[int, Event]] = []  # turns and gaps, after so many sentences
        self._text = ""  # of the open sentence
        self._ready: list[float] = []  # of each of its units

    def feed(self, item: Input, now: float) -> None:
        stream = self.stream
        if isinstance(item, Words):
            at = None if item.time is None else max(item.time, now)
            for word in item.words:
                feed = stream.feed_suffix if word.joins else stream.feed
                feed("\n" * word.breaks + word.text, word.start, word.end, at)
                self._last_word = word.end and max(word.end, self._last_word or 0)
            if self._ahead and item.tentative and item.words and not has_stop(item.words[-1].text):
                stream.read_ahead(self._ahead(item.tentative))
        elif isinstance(item, Pause):
            if self._last_word is not None:
                due = self._last_word + stream.ending_pause
                if item.time >= due:
                    self.feed(End(max(due, now)), now)
        elif isinstance(item, End):
            self._last_word = None
            (stream.close if item.is_last else stream.feed_end)(item.time)
        else:
            self.feed(End(item.time if isinstance(item, Gap) else None), now)
            self._marks.append((stream.ended, replace(item, language=self.language)))

    def take(self, now: float, ready: float) -> list[Event]:
        """The events since the last call. The stream must not be ``busy``."""
        has_grown, events = bool(self.stream.take()) or self.is_verbatim, self._marks_after(0)
        for count, trace in enumerate(self.stream.pop_sentences(), 1):
            events += self._new_text(trace, now, ready)
            trace = replace(trace, computed_times=trace.span and self._ready)
            events += [SentenceEnd(now, self.language, self._text, trace)]
            events += self._marks_after(count)
            self._text, self._ready = "", []
        self._marks = []
        return events + (self._new_text(self.stream.trace, now, ready) if has_grown else [])

    def _marks_after(self, sentences: int) -> list[Event]:
        return [mark for count, mark in self._marks if count == sentences]

    def _new_text(self, trace: Trace, now: float, ready: float) -> list[Event]:
        units = list(re.finditer(r"\S+" if trace.target_unit == "word" else r"\S", trace.text))
        events: list[Event] = []
        if self.is_verbatim and self._ready:  # its last word may have got a suffix
            suffix = trace.text[len(self._text) : units[len(self._ready) - 1].end()]
            events += [Text(now, ready, self.language, "", suffix)] if suffix else []
            self._text += suffix
        for n in range(len(self._ready), len(units)):
            added = self._readable(trace.text[: units[n].end()])[len(self._text) :]
            time = trace.times[n] if trace.times else now
            events.append(Text(time, ready, self.language, units[n][0], added))
            self._text += added
            self._ready.append(ready)
        return events

    def open(self, now: float, tentative: str) -> Open:
        stream = self.stream
        whole = self._readable(stream.separator.join(filter(None, [stream.text, *stream.draft])))
        draft = whole[len(self._text) :]
        if self.is_verbatim and tentative:
            draft = (stream.separator if self._text else "") + tentative
        return Open(now, self.language, self._text, draft, stream.trace.source, tentative)
