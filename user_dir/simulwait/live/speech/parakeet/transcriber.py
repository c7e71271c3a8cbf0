import numpy
from simulwait.live.speech import RATE
from simulwait.live.speech.parakeet.encoding import GrowingEncoding
from simulwait.live.speech.parakeet.search import Text, read, forced_scores, search
from simulwait.live.speech.transcriber import *

_ALIGNED, _SLACK, _HISTORY = 2, 0.3, 1000


class NoBias:
    def __init__(self, model):
        self.general = numpy.array(
            [
                -1e4 * (p.startswith("<") and n != model.network.blank)
                for n, p in enumerate(model.pieces)
            ],
            "f",
        )

    def add(self, row, state):
        pass

    def after(self, state, token):
        return None

    def final(self, state):
        return 0


class ParakeetTranscriber:
    longest, waits = 28.0, Waits(5.0, 0.25, 2.8)

    def __init__(self, model, language):
        self._model, self._bias = model, NoBias(model)
        self._encoding = None
        self._read = {}

    def tokens(self, text):
        return self._model.tokenizer.encode(text.strip(), add_special_tokens=False).ids

    def add_terms(self, terms):
        pass

    def _texts(self, tokens, keep):
        net = self._model.network
        texts, old = [], self._read
        key, new = (), {}
        for token in [net.blank, *tokens]:
            key = (*key, token)
            before = texts[-1] if texts else None
            text = new[key] = old.get(key) or Text(
                token, before, before and self._bias.after(before.bias_state, token)
            )
            if text.prediction is None:
                read(net, [text])
            texts.append(text)
        if keep:
            self._read = new
        return texts

    def transcribe(self, window):
        model, net = self._model, self._model.network
        offset, encoding = window.offset or 0, self._encoding
        if window.offset is None or not encoding or encoding.end < offset:
            encoding = GrowingEncoding(net, model.spectrogram, offset)
        if window.offset is not None:
            self._encoding = encoding
        encoding.extend(window.sound[encoding.end - offset :])
        origin, step, frames = (encoding.start - offset) / RATE, 0.08, encoding.frames
        at = lambda t: min(max(0, round((t - origin) / step)), len(frames))
        known = list(window.committed)[-_HISTORY:]
        texts = self._texts(all_tokens(known), window.offset is not None)
        entries = {at(0): 0.0}
        if known:
            last = known[-_ALIGNED:]
            a, b = at(last[0].start - _SLACK), at(last[-1].end + 2 * _SLACK)
            entries = {a: 0.0}
            if b > a:
                scores = forced_scores(net, frames[a:b], texts[-1 - len(all_tokens(last)) :])
                entries = {a + n: float(s) for n, s in enumerate(scores) if s > -numpy.inf}
        emitted = search(net, frames, texts[-1], entries, self._bias)
        parts = [
            TimedWord(
                model.pieces[e.token],
                [e.token],
                origin + step * e.frame,
                min(window.seconds, origin + step * (e.frame + max(1, e.duration))),
                e.probability,
            )
            for e in emitted
        ]
        return [w for w in whole_words(parts) if w.text.strip()]
