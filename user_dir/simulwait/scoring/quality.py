"""BLEU and chrF by sacrebleu, and RIBES."""

import logging
from collections.abc import Sequence

import numpy
from sacrebleu.metrics import BLEU, CHRF

from simulwait.data.text import is_unsegmented
from simulwait.errors import InputError
from simulwait.scoring.ribes import ribes

logger = logging.getLogger(__name__)

# Those that find words where there are no spaces. RIBES uses these too; otherwise it splits at
# spaces, as its official scorer does.
SEGMENTERS = ("ja-mecab", "ko-mecab", "zh", "char")
TOKENIZERS = ("13a", "none", "intl", *SEGMENTERS)


def segmentation_warning(
    hypotheses: Sequence[str], references: Sequence[str], tokenize: str
) -> str | None:
    """The reason why BLEU would be far too low for a good translation, if there is one."""
    unspaced = is_unsegmented(references)
    if unspaced and tokenize not in SEGMENTERS:
        return (
            f"the references have no spaces between words and the tokenizer {tokenize!r} splits "
            "at spaces, so BLEU and RIBES will be near 0; use ja-mecab, zh or char"
        )
    if any(hypotheses) and is_unsegmented(hypotheses) != unspaced and tokenize != "char":
        return "only one of hypothesis and reference has spaces between its words; scores suffer"
    return None


class Quality:
    """Scores of a corpus, and the statistics of its sentences for resampling."""

    def __init__(self, hypotheses: Sequence[str], references: Sequence[str], tokenize: str) -> None:
        if tokenize not in TOKENIZERS:
            raise InputError(f"unknown tokenizer {tokenize!r}; choose from {', '.join(TOKENIZERS)}")
        try:
            self._bleu = BLEU(tokenize=tokenize, force=True)
        except RuntimeError:
            extra = tokenize.partition("-")[0]
            raise InputError(f"{tokenize} needs MeCab: pip install 'sacrebleu[{extra}]'") from None
        if warning := segmentation_warning(hypotheses, references, tokenize):
            logger.warning(warning)
        self._hypotheses, self._references = list(hypotheses), list(references)
        cut = self._bleu.tokenizer if tokenize in SEGMENTERS else str
        pairs = zip(hypotheses, references, strict=True)
        self.ribes = numpy.array([100 * ribes(cut(said), cut(meant)) for said, meant in pairs])

    def scores(self) -> dict[str, float | str]:
        chrf = CHRF()
        return {
            "bleu": self._bleu.corpus_score(self._hypotheses, [self._references]).score,
            "chrf": chrf.corpus_score(self._hypotheses, [self._references]).score,
            "ribes": float(self.ribes.mean()),
            "bleu_signature": str(self._bleu.get_signature()),
            "chrf_signature": str(chrf.get_signature()),
        }

    def bleu_statistics(self) -> numpy.ndarray:
        """[sentences, 10]: matches and totals of 1- to 4-grams, then both lengths."""
        pairs = zip(self._hypotheses, self._references, strict=True)
        scores = [self._bleu.corpus_score([said], [[meant]]) for said, meant in pairs]
        return numpy.array([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in scores])


def bleu_from_statistics(sums: Sequence[int]) -> float:
    counts = list(sums)
    return BLEU.compute_bleu(counts[:4], counts[4:8], *counts[8:], smooth_method="exp").score
