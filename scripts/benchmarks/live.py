"""Live use, through the real programs: the first word, many streams, and a long talk."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

from websockets.asyncio.client import connect

import simulwait
from benchmarks.harness import Row, Setup, compare, peak_megabytes, timed

_STREAMS, _WORDS_A_SECOND, _SECONDS = 50, 3, 20
_TALK = 100_000  # words


def rows(setup: Setup, model: Path) -> Iterator[Row]:
    sentences = [line.split() for line in setup.lines("test.en")]
    turns = [
        (_first_word(setup, model), timed(subprocess.check_call, _python("-c", "import torch"))[0])
        for _ in range(5)
    ]
    ours, peer = map(median, zip(*turns, strict=True))
    yield compare("The first word of `translate`, against importing torch", ours, peer, "s", 2)

    with _program(setup, model, "serve", "--port", "0", "--beam", "1") as server:
        url = f"ws://{server.stdout.readline().decode().split('/')[2]}/ws"
        waits = [asyncio.run(_load(url, sentences, streams)) for streams in (1, _STREAMS)]
    one, many = (1e3 * quantiles(own, n=20)[-1] for own in waits)
    work = f"{_STREAMS} greedy served streams: the 95th percentile of a word's wait, against one"
    yield compare(work, many, one, "ms")

    translate = simulwait.load(model, device=setup.device).translate
    words = [word for sentence in sentences for word in sentence if word.isalpha()]
    translate([" ".join(words[:50])])
    long, short = (timed(translate, [" ".join(words[:count])])[0] for count in (2000, 200))
    yield compare("A line of 2,000 words without punctuation, against 200", long, short, "s", 2)


def long_talk(setup: Setup, model: Path) -> Iterator[Row]:
    sentences, peaks = [line.split() for line in setup.lines("test.en")], []
    with _program(setup, model, "translate", "--split-sentences") as pipe:
        talk, said = cycle(sentences), 0
        for mark in _TALK // 10, _TALK:
            while said < mark:
                words = [*next(talk)[:-1], "."]
                pipe.stdin.write(f"{' '.join(words)} ".encode())
                pipe.stdout.readline()
                said += len(words)
            peaks.append(peak_megabytes(pipe.pid))
    yield compare(f"Peak memory after {_TALK:,} piped words, against a tenth", *peaks[::-1], "MB")


def _python(*words: str) -> list[str]:
    return [sys.executable, *words]


@contextmanager
def _program(setup: Setup, model: Path, *words: str) -> Iterator[subprocess.Popen]:
    command = _python("-m", "simulwait.cli", *words, "--model", str(model))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*command, "--device", setup.device], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def _first_word(setup: Setup, model: Path) -> float:
    start = time.perf_counter()
    with _program(setup, model, "translate") as pipe:
        pipe.stdin.write(f"{setup.lines('test.en')[0]}\n".encode())
        pipe.stdout.read(1)
        return time.perf_counter() - start


async def _load(url: str, sentences: list[list[str]], streams: int) -> list[float]:
    """A wait counts from when the word was due, so it includes any backlog. The wait for a
    sentence's last word lasts until the rest of its translation has come."""
    waits, start = [], time.perf_counter() + 1

    async def speak(number: int) -> None:
        own = sentences[number::streams]
        talk = ((word, n == len(s)) for s in cycle(own) for n, word in enumerate(s, 1))
        async with connect(url, proxy=None) as socket:
            await socket.recv()
            for n, (word, last) in enumerate(islice(talk, _WORDS_A_SECOND * _SECONDS)):
                due = start + (n + number / streams) / _WORDS_A_SECOND
                await asyncio.sleep(due - time.perf_counter())
                for message in [{"type": "word", "text": word}, {"type": "end"}][: 1 + last]:
                    await socket.send(json.dumps(message))
                    assert json.loads(await socket.recv())["type"] == "written"
                waits.append(time.perf_counter() - due)

    await asyncio.gather(*map(speak, range(streams)))
    return waits
