"""A sentence in words and in time, around its read/write path in tokens."""

import unicodedata
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

from simulwait.core.decoder import Decoder, Decoding
from simulwait.core.model import Token
from simulwait.core.spelling import Speller
from simulwait.core.trace import Trace
from simulwait.core.words import Cut, Word, unsplit

_EARLIER_SENTENCES = 3  # that a model is told of


class Moment(NamedTuple):
    """How far a stream had come when something arrived."""

    words: int
    time: float | None


def _is_symbol(word: str) -> bool:
    """Such as ♪ or an emoji, which need no translating."""
    kinds = {unicodedata.category(character) for character in word}
    return "So" in kinds and kinds <= {"So", "Sk", "Mn", "Cf"}


class Sentence:
    """After ``read`` or ``end``, step ``path`` for as long as it is ``busy``; then ``spell``.

    Each position remembers when it arrived, so the delays do not depend on when steps are taken.
    The model is given nothing until there is a word that it can read: other text passes through.
    """

    def __init__(
        self, decoder: Decoder, unit: str, before: int, earlier: Sequence[str] = ()
    ) -> None:
        self.path, self.before = decoder.begin(), before  # the stream's words before it
        self._earlier = earlier
        self.words: list[Word] = []
        self.units: list[str] = []
        self.moments: list[Moment] = []  # of each unit
        self.computed: list[float] = []  # when each was ready, which the stream notes
        self._decoder, self._unit, self._codec = decoder, unit, decoder.model.codec(earlier)
        self._speller = Speller(unit)
        self._begun = False
        self._starts: list[int] = []  # the first position of each word that is dealt with
        self._arrivals: list[Moment] = []  # of each position
        self._symbols: list[int] = []  # the words that are set aside for the translation's end
        self._piece_delays: list[int] = []
        self._early_pieces = 0  # those that had arrived before the decoder could have them
        self._length = 0  # in source pieces, without a mark that the segmenter adds
        self._end: Moment | None = None
        self._cut: Cut | None = None  # lies before words that the path is still working on
        self._spelled = False

    def following(self) -> "Sentence":
        """The next of its stream, once this one has ended."""
        earlier = [*self._earlier, self._unsplit(self.words)] if self.words else self._earlier
        before = self.before + len(self.words)
        return Sentence(self._decoder, self._unit, before, earlier[-_EARLIER_SENTENCES:])

    def read(self, word: Word, now: Moment) -> None:
        words, starts = self.words, self._starts
        words.append(word)
        self._begun = self._begun or self._codec.can_read(word.text)
        while len(starts) < len(words):
            text = words[len(starts)].text
            if not text.isascii() and _is_symbol(text):
                if starts and self.path.source:
                    self._symbols.append(len(starts))
                else:
                    self._write(f"{text} ", now)
                starts.append(len(self.path.source))
            elif self._begun:
                starts.append(len(self.path.source))
                self._arrive(self._codec.encode(text), now)
            else:
                return
        if self.before + len(words) < now.words:
            self._early_pieces = len(self.path.source)

    def join(self, text: str, now: Moment) -> None:
        """The last word turns out to go on, with a mark or with more letters."""
        self.words[-1] = self.words[-1]._replace(text=self.words[-1].text + text)
        if len(self._starts) == len(self.words) and self.path.source:
            self._attach(text, now)

    def _attach(self, text: str, now: Moment) -> None:
        h = self.path
        if self._decoder.drafter:  # Its tokens are whole words.
            ((h.pieces[-1], h.source[-1]),) = self._codec.encode(h.pieces[-1] + text)
            h.draft = None
        else:
            self._arrive(self._codec.encode(text), now)

    def read_together(self) -> None:
        """The words that have arrived became known at one time."""
        h = self.path
        h.wanted = max(h.wanted, h.policy.wanted_of_burst(len(h.source)))

    def _arrive(self, pieces: Sequence[tuple[str, Token]], now: Moment) -> None:
        self.path.arrive(pieces, len(self._starts))
        self._arrivals += [now] * len(pieces)

    def end(self, cut: Cut, now: Moment) -> list[Word]:
        """Returns the words that turn out to be the next sentence's."""
        self._end, surplus = now, self.words[cut.length :]
        del self.words[cut.length :]
        # Words that the model is still to step through must not change under it.
        if cut.length < len(self._starts) or (cut.mark and self._decoder.drafter):
            self._cut = cut
        else:
            self._close(self._codec.end_source(), cut.mark)
        return surplus

    def _close(self, rest: Sequence[tuple[str, Token]], mark: str) -> None:
        assert self._end
        self._arrive(rest, self._end)
        self._length = len(self.path.source)
        if mark and self.path.source:
            self._attach(mark, self._end)
        self.path.end(self._decoder.model.info.source_end)
        self._arrivals.append(self._end)

    @property
    def busy(self) -> bool:
        if self._cut and not self.path.busy:
            self._cut_short(self._cut)
        return self.path.busy

    def unfinished(self) -> list[Decoding]:
        """The hypotheses that the decoder can step now."""
        return [self.path] if self.busy else []

    def _cut_short(self, cut: Cut) -> None:
        assert self._end
        self.spell()
        positions, self._cut = [*self._starts, len(self.path.source)][: cut.length + 1][-1], None
        self._early_pieces = len(self.path.source)
        self._arrivals = [self._end] * positions
        self.path.cut(positions)
        self._close(self._codec.end_source(positions), cut.mark)

    def _write(self, text: str, when: Moment) -> None:
        if units := self._speller.add(text):
            self.units += units
            self.moments += [when] * len(units)

    def spell(self) -> None:
        """Bring ``units`` up to date."""
        path, done = self.path, len(self._piece_delays)
        for token, visible in zip(path.target[done:], path.visible[done:], strict=True):
            self._write(self._codec.decode(token, visible), self._arrivals[visible - 1])
            read = min(visible, self._length) if path.ended else visible
            self._piece_delays.append(max(read, self._early_pieces))
        if path.finished and not self._spelled:
            assert self._end
            copied = [n for n in self._symbols if n < len(self.words)]
            copied += range(len(self._starts), len(self.words))
            rest = self._unsplit([self.words[n] for n in copied])
            self._write(f"{self._codec.end_target()} {rest} ", self._end)
            self._spelled = True

    def _unsplit(self, words: list[Word]) -> str:
        return unsplit([word.text for word in words], not self._decoder.model.info.segmented_source)

    @property
    def text(self) -> str:
        return self._speller.text

    def draft(self) -> list[str]:
        codec, speller, read = self._codec.copy(), copy(self._speller), len(self.path.source)
        text = "".join(codec.decode(token, read) for token in self._decoder.preview(self.path))
        return speller.add(f"{text}{codec.end_target()} ")

    def trace(self) -> Trace:
        """Its delays count from its own start, and may run past its end."""
        model, path, words = self._decoder.model, self.path, self.words
        pieces = path.pieces[: self._length] if path.ended else list(path.pieces)
        start, end = (words[0].start, words[-1].end) if words else (None, None)
        times = [moment.time for moment in self.moments if moment.time is not None]
        return Trace(
            source=self._unsplit(words),
            text=self.text,
            target_unit=self._unit,
            delays=[moment.words - self.before for moment in self.moments],
            source_length=len(words),
            source_pieces=pieces,
            pieces=[model.piece(token) for token in path.target[: len(self._piece_delays)]],
            piece_delays=list(self._piece_delays),
            source_piece_count=len(pieces),
            waits=path.waits,
            repeats=path.repeats,
            forced_waits=path.forced_waits,
            span=None if start is None or end is None else (start, end),
            times=None if end is None else times,
            computed_times=None if end is None else list(self.computed),
        )
