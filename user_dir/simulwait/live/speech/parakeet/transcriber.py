"""Parakeet as a ``Transcriber``: the words that follow the committed ones."""

from collections.abc import Sequence

from numpy import ndarray

from simulwait.live.speech import RATE
from simulwait.live.speech.gaps import with_gaps_filled
from simulwait.live.speech.parakeet.bias import Bias
from simulwait.live.speech.parakeet.encoding import GrowingEncoding
from simulwait.live.speech.parakeet.model import Parakeet
from simulwait.live.speech.parakeet.search import Search, Text, arrivals, predictions
from simulwait.live.speech.transcriber import (
    TimedWord,
    Waits,
    Window,
    all_tokens,
    whole_words,
)

# A word's frames move between recognitions. So the last committed words are aligned anew, with so
# many seconds of sound around them.
_ALIGNED, _BEFORE, _AFTER = 2, 0.3, 0.6


class ParakeetTranscriber:
    """The ``Transcriber`` that runs Parakeet. The predictor reads the committed words."""

    longest = 28.0
    waits = Waits(per_doubt=5.0, if_new=0.25, longest=2.8)

    def __init__(self, model: Parakeet, language: str) -> None:
        self._model, self._network = model, model.network
        self._scores = model.vocabulary.scores(language)
        self._encoding = self._new_encoding(0)
        self.listen_for(())

    def _new_encoding(self, offset: int) -> GrowingEncoding:
        return GrowingEncoding(self._network, self._model.spectrogram, offset)

    def tokens(self, text: str) -> list[int]:
        return self._model.vocabulary.tokens(text)

    def listen_for(self, terms: Sequence[str]) -> None:
        network = self._network
        self._bias = Bias(self._scores, network.blank, map(self.tokens, terms))
        # The empty text, and then one for each committed token of the last window.
        self._texts = [Text(network.blank, network.first_state, self._bias.root)]

    def transcribe(self, window: Window) -> list[TimedWord]:
        def hear(since: float, until: float) -> list[TimedWord]:
            """An encoder that has lost the voice does not find it again. So where the window's
            end has words only when it is heard alone, the encoding goes on from there."""
            encoding = self._new_encoding(window.offset + round(since * RATE))
            encoding.extend(window.part(since, until))
            words = self._words(encoding.frames, since, (), until)
            if words and until == window.seconds:
                self._encoding = encoding
            return words

        if self._encoding.end < window.offset:
            self._encoding = self._new_encoding(window.offset)
        encoding = self._encoding
        encoding.extend(window.sound[encoding.end - window.offset :])
        start = (encoding.start - window.offset) / RATE
        kept = [word for word in window.tentative if word.start < start - 0.01]
        known = [*window.committed, *kept]
        said = kept + self._words(encoding.frames, start, known, window.seconds)
        return with_gaps_filled(said, window, hear)

    def _words(
        self, frames: ndarray, start: float, committed: Sequence[TimedWord], end: float
    ) -> list[TimedWord]:
        """The frames begin at the second ``start`` of the window, which may be before it."""
        step, pieces = self._model.frame, self._model.vocabulary.pieces

        def frame_at(second: float) -> int:
            return min(max(0, round((second - start) / step)), len(frames))

        committed = [word for word in committed if word.start > start - 0.01]
        texts = self._read(all_tokens(committed))
        last = committed[-_ALIGNED:]
        first = frame_at(last[0].start - _BEFORE if last else 0)
        entries = {first: 0.0}
        if last and (stop := frame_at(last[-1].end + _AFTER)) > first:
            aligned = texts[-1 - len(all_tokens(last)) :]
            entries = dict(enumerate(arrivals(self._network, frames[first:stop], aligned), first))
        parts = [
            TimedWord(pieces[token], [token], at, min(end, at + step * max(1, length)), probability)
            for token, frame, length, probability in Search(self._network, frames, self._bias).run(
                texts[-1], entries
            )
            for at in [start + step * frame]
        ]
        return [word for word in whole_words(parts) if word.text.strip()]

    def _read(self, tokens: list[int]) -> list[Text]:
        """The empty text, and then one for each token. Those of the last window are used again."""
        texts = self._texts
        for n, token in enumerate(tokens, 1):
            if n == len(texts) or texts[n].token != token:
                before = texts[n - 1]
                predictions(self._network, [before])
                texts[n:] = [Text(token, before.state, self._bias.after(before.term, token))]
        return texts[: 1 + len(tokens)]
