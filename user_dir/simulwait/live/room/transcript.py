"""What has been committed in one language. Finished lines are kept only in the journal."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

from simulwait.live.captions import writing
from simulwait.live.captions.layout import Caption
from simulwait.live.talk.journal import Journal, Record

GAP_MARK = "[…]"
_LEAST_SPAN = 3.0  # seconds for which the open sentence is a subtitle


class Line(NamedTuple):
    """A finished sentence, or a gap in the talk. Its times are in seconds."""

    text: str
    start: float
    end: float
    is_gap: bool = False
    original: str = ""  # the words that it translates


class Snapshot(NamedTuple):
    """A transcript's state at one moment."""

    version: int  # grows with every change
    total: int  # finished lines
    open: str  # the committed text of the sentence after them
    original: str = ""  # the words of that sentence that have been heard


class Transcript:
    """The committed text of one language. One thread writes to it, and any thread may read it."""

    def __init__(self, journal: Journal, language: str) -> None:
        self.language, self._journal = language, journal
        self._offsets = array("Q")
        self.snapshot = Snapshot(0, 0, "")
        self.open_times: list[float] = []  # when each unit of the open sentence was committed
        self.done = 0.0  # The finished lines cover the source up to this time.
        # The spans of source after that which the model has read at once, because it was behind.
        self.batches: list[tuple[float, float]] = []
        self._is_after_sentence = False

    def add_text(self, text: str, time: float, clock: float) -> None:
        """``time`` is on the talk's clock, and ``clock`` is the time of day."""
        self._record("text", text=text, time=round(time, 3), clock=round(clock, 3))

    def end_sentence(self, start: float, end: float, original: str = "") -> None:
        given = {"original": original} if original else {}
        self._record("sentence", text=self.snapshot.open, start=start, end=end, **given)
        self._journal.sync()

    def set_original(self, text: str) -> None:
        """The source of the open sentence so far. The journal has its words already."""
        self.snapshot = self.snapshot._replace(original=text)

    def add_gap(self, start: float, end: float) -> None:
        """The open sentence ends where it stands."""
        if self.snapshot.open:
            self.end_sentence(min(self.done, start), start, self.snapshot.original)
        self._record("gap", start=start, end=end)

    def note_batch(self, start: float, end: float) -> None:
        """The times are those at which the first and the last part of its words end."""
        self._record("batch", start=start, end=end)

    def _record(self, kind: str, **fields: object) -> None:
        """The journal has a record before any listener can see it."""
        record = {"type": kind, "language": self.language, **fields}
        self.apply(record, self._journal.append(record))

    def apply(self, record: Record, offset: int) -> None:
        if record["type"] == "batch":
            self.batches.append((record["start"], record["end"]))
            return
        text = original = ""
        if record["type"] == "text":
            text = (self.snapshot.open + record["text"]).lstrip()
            original = self.snapshot.original
            self.open_times.append(record["time"])
        else:
            is_gap = record["type"] == "gap"
            # A gap is shown only after a sentence, so never first and never twice in a row.
            if self._is_after_sentence if is_gap else record["text"]:
                self._offsets.append(offset)
                self._is_after_sentence = not is_gap
            self.done, self.open_times = max(self.done, record["end"]), []
            self.batches = [batch for batch in self.batches if batch[1] > self.done]
        self.snapshot = Snapshot(offset, len(self._offsets), text, original)

    def lines(self, first: int, stop: int) -> Iterator[Line]:
        for offset in self._offsets[first:stop]:
            record = self._journal.read(offset)
            text, is_gap = record.get("text", GAP_MARK), record["type"] == "gap"
            yield Line(text, record["start"], record["end"], is_gap, record.get("original", ""))

    def _all_lines(self) -> list[Line]:
        _, count, text, _ = self.snapshot
        lines = list(self.lines(0, count))
        start = lines[-1].end if lines else 0.0
        end = max(start + _LEAST_SPAN, *self.open_times[-1:], 0)
        return [*lines, Line(text, start, end)] if text else lines

    def as_text(self) -> str:
        return "".join(f"{line.text}\n" for line in self._all_lines())

    def as_webvtt(self) -> str:
        captions = (Caption(line.text, line.start, line.end) for line in self._all_lines())
        return writing.webvtt(writing.sentence_cues(captions))
