"""What a page shows of a sentence, as JSON values."""

from dataclasses import replace
from typing import Any

from simulwait.captions.writing import by_sentence
from simulwait.core.stream import Stream
from simulwait.core.trace import Trace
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


def unfinished(translator: Translator, stream: Stream, tentative: str) -> dict[str, str]:
    """``draft`` and ``tentative`` go on from ``text`` and ``source``, and may still change."""
    text = translator.readable(stream.text)
    whole = translator.readable(stream.separator.join(filter(None, [stream.text, *stream.draft])))
    draft = whole.removeprefix(text)
    return {"source": stream.trace.source, "tentative": tentative, "text": text, "draft": draft}


def path(translator: Translator, trace: Trace, units: list[str]) -> dict[str, Any]:
    return {
        "words": split(trace.source, not translator.model.info.segmented_source),
        "units": units,
        "delays": trace.delays,
        "text": translator.readable(trace.text),
        "lag": _lag(trace),
    }
