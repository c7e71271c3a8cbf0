"""The cascade on a talk that scripts/speak.py made: against offline Whisper, against
WhisperLiveKit, and over an hour."""

import json
import time
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice, repeat
from pathlib import Path
from statistics import fmean
from typing import Any

import jiwer
import numpy
import torch
from faster_whisper import WhisperModel
from huggingface_hub import snapshot_download
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

import simulwait
from benchmarks.harness import Row, compare, resident_megabytes
from simulwait.core.trace import Trace
from simulwait.models.pretrained.conversion import converted
from simulwait.models.pretrained.hub import open_files
from simulwait.scoring import talks
from simulwait.scoring.quality import Quality
from simulwait.speech import DEFAULT_CHUNK
from simulwait.speech.audio import RATE, read_audio
from simulwait.speech.interpreter import LIVE_PATIENCE, Interpreter
from simulwait.speech.listener import Listener
from simulwait.speech.whisper import Whisper
from simulwait.talk.seconds import talk_log, trailing
from simulwait.text.reading import read_lines

_ASR, _QUICK_ASR = "openai/whisper-base", "openai/whisper-tiny"
_T5 = "google-t5/t5-small"
_PEER_SENTENCES = 14


@cache
def _whisper(device: str, name: str = _ASR) -> Whisper:
    return Whisper(name, "en", torch.device(device))


def _wer(lines: list[str], heard: str) -> float:
    plain = EnglishTextNormalizer({})
    return 100 * jiwer.wer(plain(" ".join(lines)), plain(heard))


def _sentences(interpreter: Interpreter, sound: Iterator[numpy.ndarray]) -> Iterator[Trace]:
    for samples in sound:
        interpreter.push(samples)
        yield from interpreter.stream.pop_sentences()
    interpreter.finish()
    yield from interpreter.stream.pop_sentences()


def _scores(talk: Path, log: dict[str, Any]) -> dict[str, Any]:
    references = read_lines(talk / "talk.de")
    spoken = talks.Spoken(**{name: log.get(name) for name in talks.Spoken._fields})
    said, lags = talks.resegmented([spoken], "word", references, talk / "talk.yaml")
    return Quality(said, references, None).scores() | lags


def _offline(talk: Path, device: str) -> tuple[str, float]:
    """faster-whisper at its defaults, with a beam of 5, and then whole sentences by T5-small."""
    translator = simulwait.load(_T5, device=device, source_lang="en", target_lang="de")
    model: WhisperModel = _whisper(device).model
    segments, about = model.transcribe(str(talk / "talk.wav"), language="en")
    heard = "".join(segment.text for segment in segments)
    (trace,) = translator.translate([heard], lag=float("inf"))
    times = [1e3 * about.duration] * len(trace.delays)
    log = {"source": "talk.wav", "prediction": trace.text, "delays": times, "elapsed": times}
    return heard, _scores(talk, log | {"source_length": times[0]})["chrf"]


def cascade(talk: Path, model: str, lag: float, device: str) -> Iterator[Row]:
    translator = simulwait.load(model, device=device, source_lang="en", target_lang="de")
    interpreter = Interpreter(Listener(_whisper(device)), translator.stream(lag=lag))
    began = time.perf_counter()
    sentences = list(_sentences(interpreter, read_audio(talk / "talk.wav")))
    seconds, log = time.perf_counter() - began, talk_log("talk.wav", sentences, interpreter.now)
    scores, said = _scores(talk, log), read_lines(talk / "talk.en")
    heard, chrf = _offline(talk, device)
    wers = _wer(said, log["transcript"]), _wer(said, heard)
    yield compare("Word errors, against offline Whisper", *wers, "%", 1)
    yield compare("chrF, against the offline cascade", scores["chrf"], chrf, "", 1)
    lags = scores["ca_long_yaal"] / 1e3, scores["long_yaal"] / 1e3
    yield compare("LongYAAL with computing, against ideal", *lags, "s", 2)
    yield compare("The cascade's time, against the talk's", seconds, interpreter.now, "s")


def _live_kit() -> Any:
    """Its default policy, SimulStreaming, with the same int8 encoder."""
    from whisperlivekit.core import TranscriptionEngine, online_factory

    encoder = converted(open_files(_ASR), "int8")
    assert encoder
    engine = TranscriptionEngine(
        decoder_model_path=snapshot_download(_ASR, allow_patterns=["*.json", "*.safetensors"]),
        encoder_model_path=str(encoder),
        lan="en",
        min_chunk_size=DEFAULT_CHUNK,
        warmup_file="",
        vac=False,
    )
    return online_factory(engine.args, engine.asr)


def recognition(talk: Path, device: str) -> Iterator[Row]:
    """The two take turns at each chunk of the first sentences."""
    said, size = read_lines(talk / "talk.en")[:_PEER_SENTENCES], round(DEFAULT_CHUNK * RATE)
    last = json.loads(read_lines(talk / "talk.yaml")[len(said) - 1].removeprefix("- "))
    end = round((last["offset"] + last["duration"]) * RATE)
    sound = numpy.concatenate(list(read_audio(talk / "talk.wav")))[:end]
    listener, peer = Listener(_whisper(device)), _live_kit()

    def ours(start: int, is_last: bool) -> str:
        listener.feed(sound[start : start + size])
        if is_last:
            listener.close()
        return "".join(f" {word.text}" for word in listener.recognise())

    def theirs(start: int, is_last: bool) -> str:
        peer.insert_audio_chunk(sound[start : start + size], (start + size) / RATE)
        return "".join(token.text for token in peer.process_iter(is_last)[0])

    seconds, heard = [0.0, 0.0], ["", ""]
    for start in range(0, end, size):
        for n, listen in enumerate((ours, theirs)):
            began = time.process_time()
            heard[n] += listen(start, start + size >= end)
            seconds[n] += time.process_time() - began
    work = f"CPU time to recognise {end / RATE:.0f} s, against WhisperLiveKit"
    yield compare(work, seconds[0], seconds[1], "s")
    yield compare("Its word errors", _wer(said, heard[0]), _wer(said, heard[1]), "%", 1)


def hour(talk: Path, model: str, lag: float, device: str) -> Iterator[Row]:
    """The talk, again and again, with the quicker Whisper and twice the chunk."""
    translator = simulwait.load(model, device=device, source_lang="en", target_lang="de")
    listener, stream = Listener(_whisper(device, _QUICK_ASR)), translator.stream(lag=lag)
    interpreter = Interpreter(listener, stream, 2 * DEFAULT_CHUNK, LIVE_PATIENCE)
    sound = chain.from_iterable(map(read_audio, repeat(talk / "talk.wav")))
    first = next(sound)
    sound = chain([first], islice(sound, 3600 * RATE // len(first)))
    lags: list[list[float]] = [[] for _ in range(6)]
    memory = [0.0] * 6
    for sentence in _sentences(interpreter, sound):
        part = min(5, int(interpreter.now // 600))
        lags[part] += filter(None, [trailing([sentence], computing=True).get("lag")])
        memory[part] = max(memory[part], resident_megabytes())
    work = "in the last ten minutes of an hour, against the first"
    yield compare(f"Lag with computing {work}", fmean(lags[-1]), fmean(lags[0]), "s", 2)
    yield compare(f"Memory {work}", memory[-1], memory[0], "MB")
