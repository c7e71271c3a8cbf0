"""The sentences that `learn` takes from a user's text, and their translations."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from simulwait.core import words as splitting
from simulwait.core.errors import InputError
from simulwait.core.words import Word
from simulwait.pretrained.engine import Engine, Request
from simulwait.pretrained.hub import Files
from simulwait.pretrained.learn.examples import Pair, encode
from simulwait.pretrained.model import PretrainedModel
from simulwait.pretrained.source import InputFormat
from simulwait.text.reading import lines_for, source_lines

_SHORTEST, _LONGEST = 3, 96  # pieces in a sentence
_TRANSLATED_TOGETHER = 48


class CorpusSentence(NamedTuple):
    """A sentence of the user's text, with its translation if the user has one."""

    words: tuple[str, ...]
    reference: str | None = None


def read_lines(text: Path, references: Path | None) -> list[tuple[str, str | None]]:
    """Each line of the text, with its line of the references if there are any."""
    lines = list(source_lines(text, False))
    translations = lines_for(references, len(lines)) if references else [None] * len(lines)
    return list(zip(lines, translations, strict=True))


def _split(model: PretrainedModel, line: str, reference: str | None) -> Iterator[CorpusSentence]:
    """A line with a reference stays whole, because the reference cannot be cut with it."""
    words, finder = splitting.split(line, not model.info.segmented_source), model.segmenter()
    cuts = []
    if reference is None:
        cuts = [cut for word in words for cut in finder.push(Word(word))] + [*finder.finish()]
    for length in [*(cut.length for cut in cuts), len(words)]:
        sentence, words = tuple(words[:length]), words[length:]
        yield CorpusSentence(sentence, reference and " ".join(reference.split()))


def shuffled_sentences(
    model: PretrainedModel, lines: Sequence[tuple[str, str | None]], fewest: int, text: Path
) -> list[CorpusSentence]:
    """The distinct sentences of a usable length, shuffled. Fewer than ``fewest`` are refused."""
    longest = min(_LONGEST, model.longest)
    distinct = {
        sentence.words: sentence
        for line in lines
        for sentence in _split(model, *line)
        if sentence.reference != "" and _SHORTEST <= model.size(sentence.words) <= longest
    }
    if len(sentences := list(distinct.values())) < fewest:
        raise InputError(
            f"{text}: has {len(sentences)} different sentences of {_SHORTEST} to {longest} "
            f"pieces; give at least {fewest}, and for tuning some thousands if you can"
        )
    random.Random(1).shuffle(sentences)
    return sentences


def translated(
    form: InputFormat, engine: Engine, sentences: Sequence[CorpusSentence]
) -> Iterator[Pair]:
    """The model's own translations. One that does not end is left out."""
    for first in range(0, len(sentences), _TRANSLATED_TOGETHER):
        batch = [list(words) for words, _ in sentences[first : first + _TRANSLATED_TOGETHER]]
        sources = [encode(form, words) for words in batch]
        start = form.prompt.start
        requests = [Request(s.pieces, start, s.limit, text=s.glossed.text) for s in sources]
        for words, output in zip(batch, engine.extend(requests, 1, False), strict=True):
            if output.pieces[1:] and output.pieces[-1] in form.pieces.ends:
                yield words, output.pieces


def with_references(
    files: Files, form: InputFormat, sentences: Sequence[CorpusSentence]
) -> list[Pair]:
    """A reference that is far too long for its source is left out."""
    pairs, end = [], files.tokenizer.eos_token_id
    end = end if end in form.pieces.ends else max(form.pieces.ends)
    for words, reference in sorted(sentences, key=lambda sentence: len(sentence.words)):
        pieces = [*form.pieces.of_target(reference or "", is_first=True), end]
        if 1 < len(pieces) <= encode(form, words).limit:
            pairs.append((list(words), pieces))
    if sentences and not pairs:
        raise InputError("every reference is far longer than its source; are the files parallel?")
    return pairs
