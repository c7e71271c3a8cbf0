"""Recognition and the cascade on recordings: against whisper-base, offline Whisper and
WhisperLiveKit, and over an hour. A recording's transcript is the .txt (or .en) file of the same
name. It is English, unless the name is a language's code, as in de.opus."""

import hashlib
import re
import time
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import faster_whisper
import jiwer
import numpy
from huggingface_hub import cached_assets_path, snapshot_download
from transformers.models.whisper import english_normalizer

import simulwait
from benchmarks.harness import Row, compare, peak_megabytes, resident_megabytes
from simulwait.core.events import SentenceEnd
from simulwait.core.trace import Trace
from simulwait.core.words import Recogniser, Word, without_spaces
from simulwait.live.speech import DEFAULT_CHUNK, RATE
from simulwait.live.speech.audio import in_blocks, read_audio
from simulwait.live.speech.loading import default_model, load_speech_model
from simulwait.live.speech.streaming import StreamingRecogniser
from simulwait.live.speech.whisper.loading import whisper_files
from simulwait.live.speech.whisper.model import EXAMPLES
from simulwait.live.talk.assembly import (
    Arrival,
    Output,
    SoundOptions,
    StreamOptions,
    TalkOptions,
    assemble,
)
from simulwait.live.talk.seconds import talk_log, trailing
from simulwait.live.talk.talk import Talk
from simulwait.pretrained.conversion import converted
from simulwait.pretrained.hub import open_files
from simulwait.scoring import talks
from simulwait.scoring.quality import Quality
from simulwait.text.languages import parse
from simulwait.text.reading import read_lines
from simulwait.translation.translator import Translator

_ASR, _QUICK_ASR = "openai/whisper-base", "openai/whisper-tiny"
SOUNDS = ".wav", ".flac", ".ogg", ".opus", ".mp3"
_model = cache(load_speech_model)


class Recording(NamedTuple):
    language: str
    sound: numpy.ndarray
    said: str


def recordings(folder: Path) -> list[Recording]:
    found = []
    for path in sorted(path for path in folder.iterdir() if path.suffix in SOUNDS):
        text = path.with_suffix(".txt" if path.with_suffix(".txt").exists() else ".en")
        language = path.stem if re.fullmatch("[a-z]{2}", path.stem) else "en"
        sound = numpy.concatenate(list(read_audio(path)))
        found.append(Recording(language, sound, " ".join(read_lines(text))))
    return found


def error_rate(group: list[Recording], heard: list[str]) -> float:
    """In percent of the words, or in Chinese of the characters, after Whisper's normalisers."""
    language, plain = group[0].language, english_normalizer.BasicTextNormalizer()
    plain = english_normalizer.EnglishTextNormalizer({}) if language == "en" else plain
    sides = [plain(recording.said) for recording in group], list(map(plain, heard))
    if language == "zh":
        return 100 * jiwer.cer(*([text.replace(" ", "") for text in side] for side in sides))
    return 100 * jiwer.wer(*sides)


def _sentence_ends(texts: list[str]) -> int:
    return sum(len(re.findall(r"""[.?!]["']?(?: |$)|[。？！]""", text)) for text in texts)


def new_recogniser(
    language: str, device: str, name: str | None = None, **options: Any
) -> StreamingRecogniser:
    """Without a name, it has the default model."""
    model = _model(name or default_model(language, device), device)
    return StreamingRecogniser(model.transcriber(language), **options)


def live(recording: Recording, device: str, name: str) -> tuple[str, list[float], float]:
    """The text, the seconds from each word's end until it was committed, and the CPU time."""
    recogniser, now = new_recogniser(recording.language, device, name), 0.0
    began, timed = time.process_time(), list[tuple[Word, float]]()
    for block in in_blocks([recording.sound]):
        now += len(block) / RATE
        timed += [(word, now) for word in recogniser.push(block)]
    timed += [(word, now) for word in recogniser.flush()]
    text = "".join(" " * (not word.joins) + word.text for word, _ in timed)
    waits = [at - (word.end or 0) for word, at in timed if not word.joins]
    return without_spaces(text.strip()), waits, time.process_time() - began


def offline(recording: Recording, device: str) -> str:
    """faster-whisper at its defaults, with a beam of 5. For Chinese it gets our example of the
    script. The text is kept for the next run."""
    settings = f"{_ASR} {device} {faster_whisper.__version__}".encode()
    key = hashlib.sha256(settings + recording.sound.tobytes()).hexdigest()[:16]
    if not (file := cached_assets_path("simulwait", "benchmark") / f"{key}.txt").exists():
        kind, language = "int8" if device == "cpu" else "float16", recording.language
        files = whisper_files(open_files(_ASR), kind)
        model = faster_whisper.WhisperModel(_ASR, device, 0, kind, files=files)
        example = EXAMPLES.get(parse(language).script)
        segments, _ = model.transcribe(recording.sound, language=language, initial_prompt=example)
        file.write_text("".join(segment.text for segment in segments), "utf-8")
    return file.read_text("utf-8")


def _live_kit(recording: Recording) -> tuple[str, float]:
    """Its default policy, SimulStreaming, with the same int8 encoder and the same chunk."""
    from whisperlivekit.core import TranscriptionEngine, online_factory

    engine = TranscriptionEngine(
        decoder_model_path=snapshot_download(_ASR, allow_patterns=["*.json", "*.safetensors"]),
        encoder_model_path=str(converted(open_files(_ASR), "int8")),
        lan="en",
        min_chunk_size=DEFAULT_CHUNK,
        warmup_file="",
        vac=False,
    )
    peer, sound = online_factory(engine.args, engine.asr), recording.sound
    began, text, size = time.process_time(), "", round(DEFAULT_CHUNK * RATE)
    for start in range(0, len(sound), size):
        peer.insert_audio_chunk(sound[start : start + size], (start + size) / RATE)
        text += "".join(token.text for token in peer.process_iter(start + size >= len(sound))[0])
    return text, time.process_time() - began


def recognition(folder: Path, device: str) -> Iterator[Row]:
    """The default recogniser, and then whisper-base. WhisperLiveKit is a peer of that if it is
    installed."""
    found = recordings(folder)
    for language in dict.fromkeys(recording.language for recording in found):
        group = [recording for recording in found if recording.language == language]
        whole = [offline(recording, device) for recording in group]
        length, seconds = sum(len(recording.sound) for recording in group) / RATE, []
        for name in dict.fromkeys([default_model(language, device), _ASR]):
            texts, waits, times = map(
                list, zip(*(live(r, device, name) for r in group), strict=True)
            )
            errors, peer = error_rate(group, texts), f"of {name} in {language}, against offline"
            yield compare(f"Word errors {peer} {_ASR}", errors, error_rate(group, whole), "%", 1)
            yield compare("Its sentence ends", _sentence_ends(texts), _sentence_ends(whole), "")
            yield "From a word's end until it is committed", f"{fmean(chain(*waits)):.2f} s", "", ""
            yield compare("CPU time, against the sound's length", sum(times), length, "s")
            seconds.append(sum(times))
        yield compare(f"CPU time of the default, against {_ASR}", seconds[0], seconds[-1], "s")
        if language == "en" and find_spec("whisperlivekit"):
            theirs, their_times = map(list, zip(*map(_live_kit, group), strict=True))
            peer = f"of {_ASR}, against WhisperLiveKit"
            yield compare(f"Word errors {peer}", errors, error_rate(group, theirs), "%", 1)
            yield compare(f"CPU time {peer}", seconds[-1], sum(their_times), "s")
    yield "Peak memory, with both models", f"{peak_megabytes():,.0f} MB", "", ""


def _options(
    translator: Translator, lag: float, recogniser: Recogniser, arrival: Arrival
) -> TalkOptions:
    sound = SoundOptions(lambda language, is_live: recogniser, arrival)
    return TalkOptions([Output.of(translator)], StreamOptions({"lag": lag}), sound)


def _sentences(talk: Talk, sound: Iterable[numpy.ndarray]) -> Iterator[Trace]:
    events = talk.run(talk.inputs_from(sound))
    return (event.trace for event in events if isinstance(event, SentenceEnd))


def cascade(folder: Path, model: str, lag: float, device: str) -> Iterator[Row]:
    """Its clock counts CPU time, as on a core of its own. The talk that scripts/speak.py makes has
    a reference translation, so it is scored too."""
    translator = simulwait.load(model, device=device, source_lang="en", target_lang="de")
    clock = time.process_time if device == "cpu" else time.perf_counter
    sentences, seconds, length = list[Trace](), 0.0, 0.0
    for recording in recordings(folder):
        talk = assemble(
            _options(translator, lag, new_recogniser("en", device), "stepped"), clock=clock
        )
        began = clock()
        sentences += _sentences(talk, in_blocks([recording.sound]))
        seconds, length = seconds + clock() - began, length + talk.now
    yield compare("The cascade's CPU time, against the sound's length", seconds, length, "s")
    real, ideal = (trailing(sentences, computing)["lag"] for computing in (True, False))
    yield compare("Its lag with computing, against ideal", real, ideal, "s", 2)
    if (folder / "talk.yaml").exists():
        log, references = talk_log("talk.wav", sentences, length), read_lines(folder / "talk.de")
        spoken = talks.Spoken(**{name: log.get(name) for name in talks.Spoken._fields})
        said, lags = talks.resegmented([spoken], "word", references, folder / "talk.yaml")
        yield "Its chrF", f"{Quality(said, references, None).scores()['chrf']:.1f}", "", ""
        real, ideal = lags["ca_long_yaal"] / 1e3, lags["long_yaal"] / 1e3
        yield compare("LongYAAL with computing, against ideal", real, ideal, "s", 2)


def hour(folder: Path, model: str, lag: float, device: str) -> Iterator[Row]:
    """The recordings, again and again, with the quicker Whisper and twice the chunk."""
    translator = simulwait.load(model, device=device, source_lang="en", target_lang="de")
    recogniser = new_recogniser("en", device, _QUICK_ASR, chunk=2 * DEFAULT_CHUNK)
    talk = assemble(_options(translator, lag, recogniser, "live"))
    blocks = list(in_blocks(recording.sound for recording in recordings(folder)))
    lags: list[list[float]] = [[] for _ in range(6)]
    memory = [0.0] * 6
    for sentence in _sentences(talk, islice(cycle(blocks), 3600 * RATE // len(blocks[0]))):
        part = min(5, int(talk.now // 600))
        lags[part] += filter(None, [trailing([sentence], computing=True).get("lag")])
        memory[part] = max(memory[part], resident_megabytes())
    work = "in the last ten minutes of an hour, against the first"
    yield compare(f"Lag with computing {work}", fmean(lags[-1]), fmean(lags[0]), "s", 2)
    yield compare(f"Memory {work}", memory[-1], memory[0], "MB")
