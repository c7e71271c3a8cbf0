"""What a page shows of a sentence, as JSON values."""

from typing import Any

from simulwait.core.trace import Trace, joined
from simulwait.core.words import split
from simulwait.live.captions.layout import Caption
from simulwait.live.captions.writing import sentence_cues
from simulwait.live.talk.seconds import trailing
from simulwait.scoring.latency import word_latencies
from simulwait.translation.translator import Translator

_SECONDS_A_WORD = 0.4  # Typed text has no times, so its subtitles assume this pace.


def _lag(trace: Trace) -> float | None:
    """LAAL in words. There is no reference, so the translation's own length is used."""
    if not trace.delays:
        return None
    return word_latencies(trace.delays, trace.source_length, len(trace.delays))["laal"]


def sentence(translator: Translator, trace: Trace) -> dict[str, Any]:
    """What a page shows of a finished sentence: its text, its lags, its path and its cues."""
    text = translator.readable(trace.text)
    start, end = trace.span or (0, _SECONDS_A_WORD * trace.source_length)
    return {
        "source": trace.source,
        "words": trace.source_length,
        "text": text,
        "lag": _lag(trace),
        "seconds": trailing([trace], computing=True).get("lag"),
        "span": trace.span,
        "path": path(translator, "", trace),
        "cues": [cue[:3] for cue in sentence_cues([Caption(text, start, end)])],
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
