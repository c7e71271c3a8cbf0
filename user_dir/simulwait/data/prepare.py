"""Parallel text to subword models and filtered, numbered sentence pairs."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from simulwait.data.subwords import SubwordSpec, learn_vocabulary
from simulwait.data.text import is_unsegmented, read_parallel
from simulwait.data.vocabulary import Vocabulary
from simulwait.errors import InputError

Pair = tuple[list[int], list[int]]


@dataclass(frozen=True)
class PairFilter:
    """The paper's filter for training pairs, in pieces."""

    max_length: int = 60
    max_ratio: float = 9.0

    def objection(self, pair: Pair) -> str | None:
        shorter, longer = sorted(map(len, pair))
        if shorter == 0:
            return "empty"
        if longer > self.max_length:
            return "too_long"
        return "ratio" if longer > self.max_ratio * shorter else None


@dataclass(frozen=True)
class Corpus:
    vocabularies: tuple[Vocabulary, Vocabulary]
    splits: dict[str, list[Pair]]
    dropped: dict[str, int]  # training pairs, by the filter's objection
    target_unit: str


def build_corpus(
    files: dict[str, tuple[Path, Path]], subwords: SubwordSpec, pair_filter: PairFilter
) -> Corpus:
    """Only the split ``train`` is filtered: the others keep their line numbers."""
    texts = {split: read_parallel(*paths) for split, paths in files.items()}
    whole = [pair for pair in zip(*texts["train"], strict=True) if all(pair)]
    source_name, target_name = map(str, files["train"])
    if not whole:
        raise InputError(f"{source_name} and {target_name}: no line has text on both sides")
    sources, targets = zip(*whole, strict=True)
    source = learn_vocabulary(sources, subwords, name=source_name, is_target=False)
    target = learn_vocabulary(targets, subwords, name=target_name, is_target=True)
    splits = {
        split: [
            (source.encode(left), target.encode(right)) for left, right in zip(*lines, strict=True)
        ]
        for split, lines in texts.items()
    }
    objections = Counter(map(pair_filter.objection, splits["train"]))
    splits["train"] = [pair for pair in splits["train"] if not pair_filter.objection(pair)]
    if not splits["train"]:
        raise InputError(f"{source_name}: every pair is over --max-length or --max-ratio")
    dropped = {reason: objections[reason] for reason in ("empty", "too_long", "ratio")}
    return Corpus((source, target), splits, dropped, "char" if is_unsegmented(targets) else "word")
