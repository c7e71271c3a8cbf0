"""Raw words in, whole words out: the decoders with their vocabularies around them."""

from collections.abc import Iterable, Iterator, Sequence

import torch

from simulwait.backbones.base import Backbone
from simulwait.card import Card
from simulwait.data import text
from simulwait.data.normalisation import without_spaces
from simulwait.decoding.batch import decode_batch
from simulwait.decoding.beam import beam_search
from simulwait.decoding.path import ReadWritePath
from simulwait.decoding.spelling import Speller
from simulwait.decoding.step import LengthLimit
from simulwait.decoding.stream import PieceStream
from simulwait.decoding.trace import Trace
from simulwait.errors import InputError
from simulwait.policies.adaptive import ShouldRead
from simulwait.policies.waitk import FULL_SENTENCE
from simulwait.selection import Request, select_policy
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
        vocabulary = self._card.source
        sources = [[*vocabulary.ids(vocabulary.sentence_pieces(" ".join(s))), EOS] for s in split]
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
                traces[row] = _trace(self._card, self.target_unit, split[row], path)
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
        request = Request(waitk, catch_up, lag, confidence, policy)
        chosen = select_policy(self._card, self._backbone, request)
        pieces = PieceStream(self._backbone, chosen, self._device)
        return Stream(self._card, pieces, unit or self.target_unit)


class Stream:
    """One sentence, translated while it arrives. Get one from ``Translator.stream``."""

    def __init__(self, card: Card, pieces: PieceStream, unit: str) -> None:
        self._card, self._pieces, self._unit = card, pieces, unit
        self._speller = Speller(card.target, unit)
        self._words: list[str] = []
        self._written: list[str] = []

    def push(self, word: str) -> list[str]:
        """Read a source word; return the target words (or characters) that are now complete."""
        words = text.words(word)
        text.check_source(words, already=len(self._words))
        source = self._card.source
        written = self._advance(source.ids(source.sentence_pieces(" ".join(words))))
        self._words += words
        return written

    def finish(self) -> list[str]:
        """End the sentence; return the rest of its translation."""
        written, rest = self._advance([EOS]), self._speller.flush()
        self._written += rest
        return written + rest

    @property
    def text(self) -> str:
        """All that ``push`` and ``finish`` have returned, spelled like the training targets."""
        return " ".join(self._written) if self._unit == "word" else self.trace.text

    @property
    def trace(self) -> Trace:
        """The sentence so far."""
        return _trace(self._card, self._unit, self._words, self._pieces.path)

    def _advance(self, tokens: list[int]) -> list[str]:
        path = self._pieces.path
        if path.finished:
            raise InputError("this stream is finished; begin another for the next sentence")
        known = len(path.tokens)
        if tokens:
            self._pieces.push(tokens)
        written = [unit for token in path.tokens[known:] for unit in self._speller.add(token)]
        self._written += written
        return written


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


def _trace(card: Card, unit: str, words: list[str], path: ReadWritePath) -> Trace:
    cut = [card.source.pieces(word) for word in words]
    word_of_piece = [number for number, pieces in enumerate(cut, 1) for _ in pieces]
    piece_delays = [min(visible, len(word_of_piece)) for visible in path.visible]
    speller, delays = Speller(card.target, unit), []
    for token, delay in zip(path.tokens, piece_delays, strict=True):
        delays += [word_of_piece[delay - 1]] * len(speller.add(token))
    delays += [len(words)] * len(speller.flush())
    pieces = [card.target.symbols[token] for token in path.tokens]
    return Trace(
        source=" ".join(words),
        text=card.target.text(pieces),
        target_unit=unit,
        delays=delays,
        source_pieces=[piece for word in cut for piece in word],
        pieces=pieces,
        piece_delays=piece_delays,
        waits=path.waits,
        repeats=path.repeats,
    )
