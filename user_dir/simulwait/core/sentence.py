"""A sentence in words and in time, around its hypothesis in tokens."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from simulwait.core.checks import Checks
from simulwait.core.errors import InputError
from simulwait.core.model import Drafter, Token
from simulwait.core.spelling import Speller
from simulwait.core.trace import Trace
from simulwait.core.words import Cut, Word, unsplit

if TYPE_CHECKING:  # Captions of the spoken language need no torch.
    from simulwait.core.decoder import Decoder, Decoding

_EARLIER_SENTENCES = 3  # that a model is told of


class Moment(NamedTuple):
    """How far a stream had come when something arrived."""

    words: int
    time: float | None


def _is_symbol(word: str) -> bool:
    """Whether the word is a symbol such as ♪ or an emoji, which needs no translating."""
    kinds = {unicodedata.category(character) for character in word}
    return "So" in kinds and kinds <= {"So", "Sk", "Mn", "Cf"}


class Sentence:
    """One sentence of a stream: its words, its hypothesis, and the units that it has written.

    After ``read`` or ``end``, step what is ``unfinished`` until nothing is; then ``spell``.
    Each position remembers when it arrived, so the delays do not depend on when steps are taken.
    The model is given nothing until there is a word that it can read: other text passes through.
    """

    def __init__(
        self,
        decoder: Decoder,
        unit: str,
        before: int = 0,
        earlier: Sequence[str] = (),
    ) -> None:
        self.hypothesis = decoder.begin()
        self.before, self._earlier = before, earlier  # the stream's words and sentences before it
        self.words: list[Word] = []
        self.units: list[str] = []
        self.moments: list[Moment] = []  # of each unit
        self._decoder, self._unit, self._codec = decoder, unit, decoder.model.codec(earlier)
        self._speller = Speller(unit)
        self._texts: list[str] = []  # of the words
        self._shown: list[str] = []  # the same, as the checks show them to the model
        self._checks = self.hypothesis.checks = Checks(decoder.checks(), self._texts)
        self._review = self._checks.review(self.hypothesis)
        self._retry: Decoding | None = None  # the translation that the review is waiting for
        self._begun = False  # whether a word has come that the model can read
        self._starts: list[int] = []  # the first position of each word that is dealt with
        self._arrivals: list[Moment] = []  # of each position
        self._symbols: list[int] = []  # the words that are set aside for the translation's end
        self._piece_delays: list[int] = []
        self._early_pieces = 0  # those that had arrived before the decoder could have them
        self._length = 0  # in source pieces, without a mark that the segmenter adds
        self._end: Moment | None = None
        self._cut: Cut | None = None  # an end that waits until the decoder has caught up
        self._spelled = False

    def following(self) -> Sentence:
        """The next sentence of its stream, once this one has ended."""
        earlier = [*self._earlier, self._unsplit(self.words)] if self.words else self._earlier
        before = self.before + len(self.words)
        return Sentence(self._decoder, self._unit, before, earlier[-_EARLIER_SENTENCES:])

    def read(self, word: Word, now: Moment) -> None:
        self.words.append(word)
        self._texts.append(word.text)
        self._give_to_model(now)
        if self._begun and self.before + len(self.words) < now.words:
            self._early_pieces = len(self.hypothesis.source)

    def _give_to_model(self, now: Moment) -> None:
        starts, source = self._starts, self.hypothesis.source
        for n in range(len(self._shown), len(self._texts)):
            if (shown := self._checks.show(self._texts[n], n, self._end is not None)) is None:
                break
            self._shown.append(shown)
            self._begun = self._begun or self._codec.can_read(shown)
        for text in self._shown[len(starts) :]:
            if not text.isascii() and _is_symbol(text):
                if source:
                    self._symbols.append(len(starts))
                else:
                    self._write(f"{text} ", now)
                starts.append(len(source))
            elif self._begun:
                starts.append(len(source))
                self._arrive(self._codec.encode(text) if text else [], now)
            else:
                return

    def join(self, text: str, now: Moment) -> None:
        """The last word turns out to go on, with a mark or with more letters."""
        self._texts[-1] += text
        self.words[-1] = self.words[-1]._replace(text=self._texts[-1])
        if len(self._starts) < len(self.words):
            del self._shown[len(self.words) - 1 :]
            self._give_to_model(now)
        elif self.hypothesis.source:
            self._attach(text, now)

    def _attach(self, text: str, now: Moment) -> None:
        h = self.hypothesis
        if isinstance(self._decoder.model, Drafter):  # Its tokens are whole words.
            ((h.pieces[-1], h.source[-1]),) = self._codec.encode(h.pieces[-1] + text)
            h.draft = None
        else:
            self._arrive(self._codec.encode(text), now)

    def read_ahead(self, tentative: Sequence[str]) -> None:
        """Show the model some words that may follow, until the next one arrives. Only a model that
        reads each prefix afresh can forget them again."""
        h, texts = self.hypothesis, [*self._texts, *tentative]
        if isinstance(self._decoder.model, Drafter) and h.read < len(h.source) and not self._end:
            with suppress(InputError):  # They would make the sentence too long.
                self._decoder.proposer.check(texts)
                encoded = map(self._codec.copy().encode, texts[len(self._starts) :])
                h.ahead = list(chain.from_iterable(encoded))

    def read_together(self) -> None:
        """The words that have arrived became known at one time."""
        h = self.hypothesis
        h.wanted = max(h.wanted, h.policy.wanted_of_burst(len(h.source)))

    def _arrive(self, pieces: Sequence[tuple[str, Token]], now: Moment) -> None:
        self.hypothesis.arrive(pieces, len(self._starts))
        self._arrivals += [now] * len(pieces)

    def end(self, cut: Cut, now: Moment) -> list[Word]:
        """Returns the words that turn out to be the next sentence's."""
        self._end, surplus = now, self.words[cut.length :]
        del self.words[cut.length :], self._shown[cut.length :]
        # Words that the model is still to step through must not change under it.
        if cut.length < len(self._starts) or (
            cut.mark and isinstance(self._decoder.model, Drafter)
        ):
            self._cut = cut
        else:
            del self._texts[cut.length :]
            self._give_to_model(now)
            self._close(self._codec.end_source(), cut.mark)
        return surplus

    def _close(self, rest: Sequence[tuple[str, Token]], mark: str) -> None:
        assert self._end
        self._arrive(rest, self._end)
        self._length = len(self.hypothesis.source)
        if mark and self.hypothesis.source:
            self._attach(mark, self._end)
        self.hypothesis.end(self._decoder.model.info.source_end)
        self._arrivals.append(self._end)

    def unfinished(self) -> list[Decoding]:
        """The hypothesis that the decoder can step now: the sentence's own, or a check's retry."""
        h = self.hypothesis
        if self._cut and not h.busy:
            self._cut_short(self._cut)
        if h.finished and h.source[1:] and not (self._retry and self._retry.busy):
            try:
                request = self._review.send(self._retry) if self._retry else next(self._review)
                self._retry = self._decoder.retry(h, request)
            except StopIteration:
                self._retry = None
        return [self._retry] if self._retry else [h] * h.busy

    def _cut_short(self, cut: Cut) -> None:
        assert self._end
        self.spell()
        del self._texts[cut.length :]
        self._give_to_model(self._end)
        starts, self._cut = [*self._starts, len(self.hypothesis.source)], None
        positions = starts[min(cut.length, len(self._starts))]
        self._early_pieces = len(self.hypothesis.source)
        self._arrivals = [self._end] * positions
        self.hypothesis.cut(positions)
        self._close(self._codec.end_source(positions), cut.mark)

    def _write(self, text: str, when: Moment) -> None:
        if units := self._speller.add(text):
            self.units += units
            self.moments += [when] * len(units)

    def spell(self) -> None:
        """Bring ``units`` up to date."""
        h, done = self.hypothesis, len(self._piece_delays)
        for token, visible in zip(h.target[done:], h.visible[done:], strict=True):
            text = self._checks.correct(self._codec.decode(token, visible), h.words[visible - 1])
            self._write(text, self._arrivals[visible - 1])
            read = min(visible, self._length) if h.ended else visible
            self._piece_delays.append(max(read, self._early_pieces))
        if h.finished and not self._spelled:
            assert self._end
            copied = [n for n in self._symbols if n < len(self.words)]
            copied += range(len(self._starts), len(self.words))
            rest = self._unsplit([self.words[n] for n in copied])
            last = self._checks.correct(self._codec.end_target(), len(self.words), is_last=True)
            missing = self._checks.missing() if h.source[1:] else []
            self._write(" ".join([last, *missing, rest, ""]), self._end)
            self._spelled = True

    def _unsplit(self, words: list[Word]) -> str:
        return unsplit([word.text for word in words], not self._decoder.model.info.segmented_source)

    @property
    def text(self) -> str:
        return self._speller.text

    def draft(self) -> list[str]:
        h, codec, speller = self.hypothesis, self._codec.copy(), copy(self._speller)
        text = "".join(codec.decode(token, len(h.source)) for token in self._decoder.preview(h))
        text = self._checks.copy().correct(text + codec.end_target(), len(self.words), is_last=True)
        return speller.add(f"{text} ")

    def trace(self) -> Trace:
        """The sentence's trace. The delays count from its start, and may run past its end."""
        model, h, words = self._decoder.model, self.hypothesis, self.words
        pieces = h.pieces[: self._length] if h.ended else list(h.pieces)
        start, end = (words[0].start, words[-1].end) if words else (None, None)
        times = [moment.time for moment in self.moments if moment.time is not None]
        return Trace(
            source=self._unsplit(words),
            text=self.text,
            target_unit=self._unit,
            delays=[moment.words - self.before for moment in self.moments],
            source_length=len(words),
            source_pieces=pieces,
            pieces=[model.piece(token) for token in h.target[: len(self._piece_delays)]],
            piece_delays=list(self._piece_delays),
            source_piece_count=len(pieces),
            waits=h.waits,
            repeats=h.repeats,
            forced_waits=h.forced_waits,
            span=None if start is None or end is None else (start, end),
            times=None if end is None else times,
        )
