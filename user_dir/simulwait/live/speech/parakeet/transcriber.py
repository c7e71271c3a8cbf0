"""Parakeet as a ``Transcriber``: the words that follow the committed ones."""

from collections import deque
from collections.abc import Sequence
from functools import partial

from simulwait.live.speech import RATE
from simulwait.live.speech.gaps import after, with_gaps_filled
from simulwait.live.speech.parakeet.bias import Bias
from simulwait.live.speech.parakeet.encoding import GrowingEncoding
from simulwait.live.speech.parakeet.model import Parakeet
from simulwait.live.speech.parakeet.numbers import with_digits
from simulwait.live.speech.parakeet.search import Search, Text, arrivals, predictions
from simulwait.live.speech.transcriber import (
    TimedWord,
    Waits,
    Window,
    all_tokens,
    end_of,
    plain,
    whole_words,
)
from simulwait.text import languages
from simulwait.text.numerals import notation

# A word's frames move between recognitions. So the last committed words are aligned anew, with so
# many seconds of sound around them.
_ALIGNED, _BEFORE, _AFTER = 2, 0.3, 0.6
_GUESS = 0.35  # For noise, Parakeet writes a word such as "Yeah" with a lower probability.
_REMEMBERED = 100  # gaps without words, which are not heard a third time
_ROUNDING = 0.01  # seconds


class ParakeetTranscriber:
    """The ``Transcriber`` that runs Parakeet. It keeps the encoding of the last seconds."""

    # Given more new sound at once, Parakeet leaves out whole sentences.
    longest, stride = 28.0, 3.2
    waits = Waits(per_doubt=1.5, if_new=0.25, longest=1.2)

    def __init__(self, model: Parakeet, language: str) -> None:
        self._model, self._network = model, model.network
        self._scores = model.vocabulary.scores(language)
        self._notation = notation(languages.code_of(language))
        self._encoding = self._new_encoding(0)
        self._wordless: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED)  # spans, in samples
        self.listen_for(())

    def _new_encoding(self, offset: int) -> GrowingEncoding:
        return GrowingEncoding(self._network, self._model.spectrogram, offset)

    def tokens(self, text: str) -> list[int]:
        return self._model.vocabulary.tokens(text)

    def listen_for(self, terms: Sequence[str]) -> None:
        network = self._network
        self._bias = Bias(self._scores, network.blank, map(self.tokens, terms))
        self._texts = [Text(network.blank, network.first_state, self._bias.root)]

    def transcribe(self, window: Window) -> list[TimedWord]:
        if self._encoding.end < window.offset:
            self._encoding = self._new_encoding(window.offset)
        encoding = self._encoding
        encoding.extend(window.sound[encoding.end - window.offset :])
        start = (encoding.start - window.offset) / RATE - _ROUNDING
        known = [word for word in window.committed if word.start > start]
        if known:  # A word at which the encoding begins may be heard in it too.
            known = [word for word in window.committed if word.end > start - _BEFORE]
        is_unclear = window.last_clear <= end_of(window.committed)
        said = _words(self._parts(encoding, window, known), may_be_noise=is_unclear)
        kept = [word for word in window.tentative if word.start <= start]
        said = said if known else kept + after([*window.committed, *kept], said)
        said = with_gaps_filled(said, window, partial(self._alone, window))
        return with_digits(said, self._notation)

    def _alone(self, window: Window, since: float, until: float) -> list[TimedWord]:
        """An encoder that has lost the voice does not find it again. So if the window's end has
        words only when it is heard alone, the encoding goes on from there."""
        first, last = (window.offset + round(time * RATE) for time in (since, until))
        if (first, last) in self._wordless:
            return []
        encoding = self._new_encoding(first)
        encoding.extend(window.part(since, until))
        if not (words := _words(self._parts(encoding, window, ()), may_be_noise=True)):
            self._wordless.append((first, last))
        elif until == window.seconds:
            self._encoding = encoding
        return words

    def _parts(
        self, encoding: GrowingEncoding, window: Window, known: Sequence[TimedWord]
    ) -> list[TimedWord]:
        """The tokens that follow the ``known`` words in the encoded sound."""
        frames, step, pieces = encoding.frames, self._model.frame, self._model.vocabulary.pieces
        start, end = ((at - window.offset) / RATE for at in (encoding.start, encoding.end))

        def frame_at(second: float) -> int:
            return min(max(0, round((second - start) / step)), len(frames))

        texts = self._read(all_tokens(known))
        last = [word for word in known[-_ALIGNED:] if word.start > start - _ROUNDING]
        first = frame_at(last[0].start - _BEFORE if last else 0)
        entries = {first: 0.0}
        if last and (stop := frame_at(last[-1].end + _AFTER)) > first:
            aligned = texts[-1 - len(all_tokens(last)) :]
            entries = dict(enumerate(arrivals(self._network, frames[first:stop], aligned), first))
        emissions = Search(self._network, frames, self._bias).run(texts[-1], entries)
        return [
            TimedWord(pieces[token], [token], at, min(end, at + step * max(1, length)), probability)
            for token, frame, length, probability in emissions
            for at in [start + step * frame]
        ]

    def _read(self, tokens: list[int]) -> list[Text]:
        """The empty text, and then one for each token. Those of the last call are used again."""
        texts = self._texts
        for n, token in enumerate(tokens, 1):
            if n == len(texts) or texts[n].token != token:
                before = texts[n - 1]
                predictions(self._network, [before])
                texts[n:] = [Text(token, before.state, self._bias.after(before.term, token))]
        return texts[: 1 + len(tokens)]


def _words(parts: list[TimedWord], may_be_noise: bool) -> list[TimedWord]:
    """Where the sound may be noise, a text in which every word is a guess is dropped."""
    letters = whole_words(filter(plain, parts))
    if may_be_noise and letters and all(word.probability < _GUESS for word in letters):
        return []
    return [word for word in whole_words(parts) if word.text.strip()]
