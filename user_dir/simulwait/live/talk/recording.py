"""The Python API for sound: a recording goes in, and events come out."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulwait.core.errors import InputError
from simulwait.core.events import Event, Input, Words
from simulwait.core.words import Recogniser
from simulwait.live.speech import DEFAULT_CHUNK, RATE
from simulwait.live.speech.options import Recognisers, require_speech
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.talk import LIVE_PATIENCE, Talk, as_spoken

if TYPE_CHECKING:
    from numpy import ndarray

    from simulwait.translation.translator import Translator


def transcribed(recogniser: Recogniser, sound: Iterable[ndarray]) -> Iterator[Input]:
    """A finished recording as a timed transcript: each word comes at the time when it was spoken,
    however much later sound the recogniser has used."""
    samples = 0
    for block in sound:
        samples += len(block)
        yield from as_spoken(recogniser.push(block))
    yield from as_spoken(recogniser.flush())
    yield Words(samples / RATE)


def listen(
    sound: str | os.PathLike[str] | Iterable[ndarray],
    *translators: Translator,
    source_lang: str | None = None,
    asr: str | None = None,
    chunk: float = DEFAULT_CHUNK,
    device: str = "cpu",
    threads: int | None = None,
    terms: Iterable[str] = (),
    **settings: Any,
) -> Iterator[Event]:
    """See ``simulwait.listen``."""
    require_speech()
    import numpy

    from simulwait.live.speech.audio import in_blocks, read_audio

    channels = [Channel.translated(translator, **settings) for translator in translators]
    stated = {source_lang, *(translator.model.info.source_lang for translator in translators)}
    if len(known := sorted(filter(None, stated))) > 1 and not source_lang:
        raise InputError(f"the translators have different source languages: {', '.join(known)}")
    language = source_lang or next(iter(known), None)
    recognisers, patience = Recognisers(asr, chunk, device, threads), math.inf
    if isinstance(sound, str | os.PathLike):
        blocks = read_audio(Path(sound), language)
    elif isinstance(sound, numpy.ndarray):
        blocks = in_blocks([sound])
    else:
        blocks, patience = iter(sound), LIVE_PATIENCE
    if not language:
        language, blocks = recognisers.detect_language(blocks)
        if not language:
            return iter(())
    is_offline = patience == math.inf and settings.get("lag") == math.inf
    recogniser = recognisers.recogniser(language, is_live=not is_offline)
    recogniser.add_terms(terms)
    channels.insert(0, Channel.spoken(language))
    if is_offline:
        return Talk(channels).run(transcribed(recogniser, blocks))
    talk = Talk(channels, recogniser, patience=patience)
    return talk.run(item for block in blocks for item in talk.listen(block))
