"""The Python API for sound: a recording goes in, and events come out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulwait.core.events import Event
from simulwait.core.words import Recogniser
from simulwait.live.speech import DEFAULT_CHUNK
from simulwait.live.speech.recognisers import Recognisers, require_speech
from simulwait.live.talk.assembly import Output, SoundOptions, StreamOptions, TalkOptions, assemble

if TYPE_CHECKING:
    from numpy import ndarray

    from simulwait.translation.translator import Translator


def listen(
    sound: str | os.PathLike[str] | Iterable[ndarray],
    *translators: Translator,
    source_lang: str | None = None,
    asr: str | os.PathLike[str] | Recogniser | None = None,
    chunk: float = DEFAULT_CHUNK,
    device: str = "cpu",
    threads: int | None = None,
    terms: Iterable[str] = (),
    **settings: Any,
) -> Iterator[Event]:
    """The events of a sound. ``simulwait.listen`` describes the arguments."""
    require_speech()
    import numpy

    from simulwait.live.speech.audio import in_blocks, read_audio

    name, own = (os.fspath(asr), None) if isinstance(asr, str | os.PathLike) else (None, asr)
    outputs = list(map(Output.of, translators))
    recognisers = Recognisers(name, chunk, device, threads)
    language, is_live = TalkOptions(outputs, source_lang=source_lang).spoken_language, False
    if isinstance(sound, str | os.PathLike):
        blocks = read_audio(Path(sound), language)
    elif isinstance(sound, numpy.ndarray):
        blocks = in_blocks([sound])
    else:
        blocks, is_live = iter(sound), True
    if not language:
        language, blocks = recognisers.detect_language(blocks)
        if not language:
            return iter(())
    new_recogniser = recognisers.recogniser if own is None else lambda language, is_live: own
    hearing = SoundOptions(new_recogniser, "live" if is_live else "recorded", list(terms))
    stream = StreamOptions.from_keywords(**settings)
    talk = assemble(TalkOptions([Output(language), *outputs], stream, hearing, language))
    return talk.run(talk.inputs_from(blocks))
