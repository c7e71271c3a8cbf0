"""What a translator is tuned on: its own full-sentence translations, given prefixes of the source.

Shapes: M target pieces that are scored, V types, K of the teacher's best pieces.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from simulwait.pretrained.source import EncodedSource, InputFormat
from simulwait.pretrained.words import SOURCE_END, SourceWord

_WHOLE_SHARE = 0.1  # the share of examples whose source has ended
_BEFORE, _AFTER = 11, 3  # target pieces that are scored, around those that the prefix would fill
_FROM_START_SHARE = 0.1
# Prefixes of more pieces cost more and teach no more, so only this share of them is kept.
_LONG, _LONG_SHARE = 36, 0.1
_SORTED_TOGETHER = 32  # batches

Pair = tuple[list[str], list[int]]  # a source's words, and its translation's pieces with the end


class TeacherTargets(NamedTuple):
    """A source, with the teacher's K best pieces at each place of its translation."""

    words: list[str]
    best: Tensor  # [pieces, K]; the first column is the translation, with its end
    probabilities: Tensor  # [pieces, K]


class Example(NamedTuple):
    """A source prefix, and the part of its translation that is scored."""

    source: Sequence[int]
    fed: list[int]  # the target pieces before the last that is scored
    scored: slice  # of the translation
    has_ended: bool


def encode(
    form: InputFormat, words: Sequence[str], has_ended: bool = True, own_wait: bool = True
) -> EncodedSource:
    """Source words as the network's input."""
    return EncodedSource(form, (*map(SourceWord, words), *[SOURCE_END] * has_ended), own_wait)


def whole(form: InputFormat, words: Sequence[str], pieces: list[int]) -> Example:
    """The example of a whole sentence, whose whole translation is scored."""
    fed = [*form.prompt.start, *pieces[:-1]]
    return Example(encode(form, words).pieces, fed, slice(0, len(pieces)), True)


def _sizes(form: InputFormat, words: list[str]) -> list[int]:
    return list(accumulate(len(form.pieces.of_word(word)) for word in words))


def _example(form: InputFormat, targets: TeacherTargets, count: int, rng: random.Random) -> Example:
    pieces = targets.best[:, 0].tolist()
    if count > len(targets.words):
        return whole(form, targets.words, pieces)
    sizes = _sizes(form, targets.words)
    filled = round((len(pieces) - 1) * sizes[count - 1] / max(1, sizes[-1]))
    start = 0 if rng.random() < _FROM_START_SHARE else max(0, filled - _BEFORE)
    stop = min(len(pieces), filled + _AFTER)
    source = encode(form, targets.words[:count], has_ended=False).pieces
    return Example(source, [*form.prompt.start, *pieces[: stop - 1]], slice(start, stop), False)


def batches(
    form: InputFormat, corpus: Sequence[TeacherTargets], size: int
) -> Iterator[list[tuple[Example, TeacherTargets]]]:
    """Endless batches of examples, the same in every run. Prefixes are drawn without
    replacement."""
    rng = random.Random(1)
    pending: list[tuple[int, int]] = []
    while True:
        while len(pending) < size * _SORTED_TOGETHER:
            more = [(n, i + 1) for n, item in enumerate(corpus) for i in range(len(item.words))]
            ended = rng.choices(range(len(corpus)), k=round(len(more) * _WHOLE_SHARE))
            more += [(n, len(corpus[n].words) + 1) for n in ended]
            rng.shuffle(more)
            pending += [
                (n, count)
                for n, count in more
                if _sizes(form, corpus[n].words[:count])[-1] <= _LONG or rng.random() < _LONG_SHARE
            ]
        drawn = [pending.pop() for _ in range(size * _SORTED_TOGETHER)]
        pairs = [(_example(form, corpus[n], count, rng), corpus[n]) for n, count in drawn]
        pairs.sort(key=lambda pair: (len(pair[0].source) // 4, len(pair[0].fed)))
        group = [pairs[start : start + size] for start in range(0, len(pairs), size)]
        yield from rng.sample(group, len(group))


def scores(network: Any, first: int, examples: Sequence[Example]) -> Tensor:
    """The logits [M, V] of the pieces that are scored. ``first`` begins a decoder's input."""

    def padded(rows: list[Sequence[int]]) -> Tensor:
        tensors = [torch.tensor(row) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=-1).to(network.device)

    if network.config.is_encoder_decoder:
        source = padded([example.source for example in examples])
        fed = padded([[first, *example.fed] for example in examples])
        inputs = {"input_ids": source.clamp(min=0), "attention_mask": source >= 0}
        inputs["decoder_input_ids"] = fed.clamp(min=0)
    else:
        fed = padded([[*example.source, *example.fed] for example in examples])
        inputs = {"input_ids": fed.clamp(min=0)}
    counts = fed.new_tensor([[e.scored.stop - e.scored.start] for e in examples])
    from_end = (fed >= 0).flip(1).cumsum(dim=1).flip(1)
    wanted = (from_end > 0) & (from_end <= counts)
    with network.get_output_embeddings().register_forward_pre_hook(lambda _, x: x[0][wanted]):
        return network(**inputs, use_cache=False).logits.float()
