"""Raw words in, whole words out: the decoders with their vocabularies around them."""

from collections.abc import Iterable, Iterator, Sequence

import torch

from simulwait.backbones.base import Backbone
from simulwait.card import Card
from simulwait.data import text
from simulwait.data.normalisation import without_spaces
from simulwait.decoding.batch import decode_batch
from simulwait.decoding.beam import beam_search
from simulwait.decoding.step import LengthLimit
from simulwait.decoding.stream import PieceStream, advance
from simulwait.decoding.trace import Trace
from simulwait.errors import InputError
from simulwait.policies.adaptive import ShouldRead
from simulwait.policies.waitk import FULL_SENTENCE
from simulwait.selection import Request, select_policy
from simulwait.sentence import LiveSentence, trace_of
from simulwait.symbols import EOS, PAD

_BATCH_POSITIONS = {"cpu": 16_000, "other": 32_000}


class Translator:
    """A loaded model. Get one from ``simulwait.load``.

    Its methods take at most one policy:

    - ``waitk`` imposes wait-k, in pieces. With ``catch_up`` it writes at the length ratio of the
      training corpus, and not one piece for each piece read.
    - ``lag`` has the learned policy stay about so many source words behind.
    - ``confidence`` reads while the best piece's probability is lower than that.
    - ``policy`` is a function of your own, which says for each sentence whether to read.
    """

    def __init__(self, card: Card, backbone: Backbone, device: torch.device) -> None:
        self._card, self._backbone, self._device = card, backbone, device

    @property
    def target_unit(self) -> str:
        """``word``, or ``char`` for a model whose targets are written without spaces."""
        return self._card.target_unit

    def readable(self, text: str) -> str:
        """A translation as people read it: without the corpus's spaces, if the model says so."""
        return without_spaces(text) if self._card.join else text

    def translate(
        self,
        sentences: Iterable[str],
        *,
        waitk: int | None = None,
        catch_up: bool = False,
        lag: float | None = None,
        confidence: float | None = None,
        policy: ShouldRead | None = None,
        beam: int = 1,
    ) -> list[Trace]:
        """Translate in batches, exactly as if each sentence had been streamed.

        A ``beam`` above 1 is for full-sentence translation only.
        """
        if isinstance(sentences, str):
            raise TypeError("translate takes a list of sentences, not one string")
        request = Request(waitk, catch_up, lag, confidence, policy)
        chosen = select_policy(self._card, self._backbone, request)
        if beam < 1:
            raise InputError(f"--beam must be at least 1, not {beam}")
        if beam > 1 and chosen != FULL_SENTENCE:
            raise InputError("--beam needs a full-sentence model: a written word cannot be revised")
        split = [text.words(sentence) for sentence in sentences]
        for words in split:
            text.check_source(words)
        sources = [[*self._card.source.encode(" ".join(words)), EOS] for words in split]
        traces: dict[int, Trace] = {}
        budget = _BATCH_POSITIONS["cpu" if self._device.type == "cpu" else "other"] // beam
        for rows in _batches([len(source) for source in sources], budget):
            longest = len(sources[rows[-1]])
            padded = [sources[row] + [PAD] * (longest - len(sources[row])) for row in rows]
            source = torch.tensor(padded, device=self._device)
            if beam > 1:
                paths = beam_search(self._backbone, source, beam, LengthLimit())
            else:
                paths = decode_batch(self._backbone, chosen, source, LengthLimit())
            for row, path in zip(rows, paths, strict=True):
                traces[row] = trace_of(self._card, self.target_unit, split[row], path)
        return [traces[row] for row in range(len(sources))]

    def stream(
        self,
        *,
        waitk: int | None = None,
        catch_up: bool = False,
        lag: float | None = None,
        confidence: float | None = None,
        policy: ShouldRead | None = None,
        unit: str | None = None,
    ) -> "Stream":
        """Begin translating a sentence live. Any number of streams can share one translator.

        ``unit`` is what the stream returns, ``word`` or ``char``; by default, ``target_unit``.
        """
        if unit not in (None, "word", "char"):
            raise InputError(f"unit must be word or char, not {unit!r}")
        return Stream(begin(self, Request(waitk, catch_up, lag, confidence, policy), unit))


def begin(translator: Translator, request: Request, unit: str | None = None) -> LiveSentence:
    """A stream's inside, for those who advance many at once."""
    card, backbone = translator._card, translator._backbone
    kind = object() if card.is_baseline else (backbone, request)  # fairseq's take one at a time
    pieces = PieceStream(backbone, select_policy(card, backbone, request), translator._device, kind)
    return LiveSentence(card, pieces, unit or card.target_unit)


class Stream:
    """One sentence, translated while it arrives. Get one from ``Translator.stream``."""

    def __init__(self, sentence: LiveSentence) -> None:
        self._sentence = sentence

    def push(self, word: str) -> list[str]:
        """Read a source word; return the target words (or characters) that are now complete."""
        self._sentence.hear(word)
        return self._answer()

    def finish(self) -> list[str]:
        """End the sentence; return the rest of its translation."""
        self._sentence.end()
        return self._answer()

    @property
    def text(self) -> str:
        """All that ``push`` and ``finish`` have returned, spelled like the training targets."""
        return self._sentence.text

    @property
    def trace(self) -> Trace:
        """The sentence so far."""
        return self._sentence.trace

    def _answer(self) -> list[str]:
        while self._sentence.pieces.busy:
            advance([self._sentence.pieces])
        return self._sentence.take()


def _batches(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Rows in order of length, in groups of at most ``budget`` padded positions."""
    rows: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if rows and (len(rows) + 1) * lengths[row] > budget:
            yield rows
            rows = []
        rows.append(row)
    if rows:
        yield rows
