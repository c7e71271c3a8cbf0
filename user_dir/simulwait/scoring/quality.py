"""BLEU and chrF by sacrebleu, and RIBES."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy
from sacrebleu.metrics import BLEU, CHRF

from simulwait.core.errors import InputError
from simulwait.core.words import without_spaces
from simulwait.scoring.ribes import ribes
from simulwait.text.reading import is_unsegmented

logger = logging.getLogger(__name__)

# Those that find words where there are no spaces. RIBES uses these too; otherwise it splits at
# spaces, as its official scorer does.
SEGMENTERS = ("ja-mecab", "ko-mecab", "zh", "char")
TOKENIZERS = ("13a", "none", "intl", *SEGMENTERS)


def choose_tokenizer(references: Sequence[str]) -> str:
    """By the script of text without spaces; other text gets sacrebleu's default."""
    if not is_unsegmented(references):
        return "13a"
    text = "".join(references[:1000])
    kana, han = (len(re.findall(script, text)) for script in ("[\u3041-\u30ff]", "[\u3400-\u9fff]"))
    return "char" if 4 * (kana + han) < len(text) else "ja-mecab" if 20 * kana > han else "zh"


class Quality:
    """Scores of a corpus, and the statistics of its sentences for resampling.

    If one side has no spaces between its words, the other loses its own, and both are cut alike.
    """

    def __init__(
        self, hypotheses: Sequence[str], references: Sequence[str], tokenize: str | None = None
    ) -> None:
        if is_unsegmented(references) or is_unsegmented(hypotheses):
            if tokenize in (None, *SEGMENTERS):
                said, meant = (list(map(without_spaces, side)) for side in (hypotheses, references))
                hypotheses = hypotheses if is_unsegmented(hypotheses) else said
                references = references if is_unsegmented(references) else meant
            else:
                logger.warning(
                    "the text has no spaces between its words, and the tokenizer %r splits at "
                    "spaces, so BLEU and RIBES will be near 0; leave out --tokenize",
                    tokenize,
                )
        tokenize = tokenize or choose_tokenizer(references)
        if tokenize not in TOKENIZERS:
            raise InputError(f"unknown tokenizer {tokenize!r}; choose from {', '.join(TOKENIZERS)}")
        self._bleu, self._chrf = _metrics(tokenize, tuple(references))
        self._hypotheses = list(hypotheses)
        cut = self._bleu.tokenizer if tokenize in SEGMENTERS else str
        pairs = list(zip(hypotheses, references, strict=True))
        self.ribes = numpy.array([100 * ribes(cut(said), cut(meant)) for said, meant in pairs])
        # A line that is empty on both sides is no sentence.
        self.is_sentence = numpy.array(
            [bool(said.strip() or meant.strip()) for said, meant in pairs]
        )

    def scores(self) -> dict[str, float | str]:
        return {
            "bleu": self.bleu(),
            "chrf": self._chrf.corpus_score(self._hypotheses, None).score,
            "ribes": float(self.ribes.sum() / max(1, self.is_sentence.sum())),
            "bleu_signature": str(self._bleu.get_signature()),
            "chrf_signature": str(self._chrf.get_signature()),
        }

    def bleu(self, sentences: Sequence[int] | slice = slice(None)) -> float:
        """The BLEU of some of the sentences, by default of all."""
        return bleu_from_statistics(self.bleu_statistics[sentences].sum(axis=0).tolist())

    @cached_property
    def bleu_statistics(self) -> numpy.ndarray:
        return sentence_statistics(self._bleu, self._hypotheses, None)


@lru_cache(maxsize=1)
def _metrics(tokenize: str, references: tuple[str, ...]) -> tuple[BLEU, CHRF]:
    """The metrics with the references' n-grams, which all the systems of a report share."""
    try:
        bleu = BLEU(tokenize=tokenize, force=True, references=[references])
    except RuntimeError:
        extra = tokenize.partition("-")[0]
        raise InputError(f"{tokenize} needs MeCab: pip install 'sacrebleu[{extra}]'") from None
    return bleu, CHRF(references=[references])


def sentence_statistics(
    bleu: BLEU, hypotheses: Sequence[str], references: Sequence[str] | None
) -> numpy.ndarray:
    """[sentences, 10]: matches and totals of 1- to 4-grams, then both lengths. Without
    ``references``, they are the metric's own."""
    # sacrebleu's own paired tests call this too. It gives the two lengths first.
    statistics = bleu._extract_corpus_statistics(hypotheses, [references] if references else None)
    return numpy.roll(statistics, -2, axis=1)


def bleu_from_statistics(sums: Sequence[int]) -> float:
    """Corpus BLEU from the summed n-gram matches, n-gram totals and two lengths."""
    counts = list(sums)
    return BLEU.compute_bleu(counts[:4], counts[4:8], *counts[8:], smooth_method="exp").score
