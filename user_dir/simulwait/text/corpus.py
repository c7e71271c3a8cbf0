"""Parallel text to subword models and filtered, numbered sentence pairs."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.core.words import without_spaces
from simulwait.text.reading import is_unsegmented, read_parallel
from simulwait.text.subwords import SubwordSpec, learn_vocabulary
from simulwait.text.tagger import Tagger, learn_tagger
from simulwait.text.vocabulary import Vocabulary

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
    """A parallel corpus as token ids, with what was learned from it."""

    vocabularies: tuple[Vocabulary, Vocabulary]
    splits: dict[str, list[Pair]]
    dropped: dict[str, int]  # training pairs, by the filter's objection
    target_unit: str
    tagger: Tagger | None


def build_corpus(
    files: dict[str, tuple[Path, Path]],
    subwords: SubwordSpec | tuple[Vocabulary, Vocabulary],
    pair_filter: PairFilter,
    distilled: Path | None = None,
) -> Corpus:
    """Only the split ``train`` is filtered: the others keep their line numbers.

    ``distilled`` has a second translation of each training source. The subwords are learned
    without it, so a teacher and its student have the same dictionaries.
    """
    texts = {split: read_parallel(*paths) for split, paths in files.items()}
    if distilled:
        texts["distilled"] = read_parallel(files["train"][0], distilled)
    known = None if isinstance(subwords, SubwordSpec) else subwords
    if known[0].is_unspaced if known else is_unsegmented(texts["train"][0]):
        # A stream gets such a source by characters, and never sees a space beside one.
        texts = {split: (list(map(without_spaces, s)), t) for split, (s, t) in texts.items()}
    whole = [pair for pair in zip(*texts["train"], strict=True) if all(pair)]
    source_name, target_name = map(str, files["train"])
    if not whole:
        raise InputError(f"{source_name} and {target_name}: no line has text on both sides")
    sources, targets = zip(*whole, strict=True)
    if not isinstance(subwords, SubwordSpec):
        source, target = subwords
    elif subwords.joined:
        both = learn_vocabulary([*sources, *targets], subwords, name=source_name, is_target=True)
        source, target = (
            Vocabulary(both.symbols, both.subwords, unspaced=is_unsegmented(side))
            for side in (sources, targets)
        )
    else:
        source = learn_vocabulary(sources, subwords, name=source_name, is_target=False)
        target = learn_vocabulary(targets, subwords, name=target_name, is_target=True)
    splits = {
        split: [
            (source.encode(left), target.encode(right)) for left, right in zip(*lines, strict=True)
        ]
        for split, lines in texts.items()
    }
    splits["train"] += splits.pop("distilled", [])
    objections = Counter(map(pair_filter.objection, splits["train"]))
    splits["train"] = [pair for pair in splits["train"] if not pair_filter.objection(pair)]
    if not splits["train"]:
        raise InputError(f"{source_name}: every pair is over --max-length or --max-ratio")
    dropped = {reason: objections[reason] for reason in ("empty", "too_long", "ratio")}
    unit = "char" if is_unsegmented(targets) else "word"
    tagger = None if source.is_unspaced else learn_tagger(sources)
    return Corpus((source, target), splits, dropped, unit, tagger)
