"""What a page shows of a sentence, as JSON values."""

from dataclasses import replace
from typing import Any

from simulwait.captions.writing import by_sentence
from simulwait.core.trace import Trace, joined
from simulwait.core.words import split
from simulwait.models.translator import Translator
from simulwait.scoring.latency import word_latencies
from simulwait.talk.seconds import trailing

_SECONDS_A_WORD = 0.4  # at which typed text is taken to be spoken, for its subtitles


def _lag(trace: Trace) -> float | None:
    """LAAL, with the translation's own length for want of a reference."""
    if not trace.delays:
        return None
    return word_latencies(trace.delays, trace.source_length, len(trace.delays))["laal"]


def sentence(translator: Translator, trace: Trace) -> dict[str, Any]:
    timed = trace
    if not trace.span:
        span = 0, _SECONDS_A_WORD * trace.source_length
        timed = replace(trace, span=span, times=[0] * len(trace.delays))
    return {
        "source": trace.source,
        "words": trace.source_length,
        "text": translator.readable(trace.text),
        "lag": _lag(trace),
        "seconds": trailing([trace], computing=True).get("lag"),
        "span": trace.span,
        "cues": by_sentence([timed], translator.readable),
    }


def path(translator: Translator, separator: str, *sentences: Trace) -> dict[str, Any]:
    """The read/write path through sentences that follow each other."""
    by_character = not translator.model.info.segmented_source
    trace = joined([s for s in sentences if s.source] or sentences[:1], separator, by_character)
    return {
        "words": split(trace.source, by_character),
        "units": trace.text.split() if trace.target_unit == "word" else list(trace.prediction),
        "delays": trace.delays,
        "text": translator.readable(trace.text),
        "lag": _lag(trace),
    }
