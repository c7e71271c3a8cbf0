"""A room on loopback: English with German and French, for two listeners and for a crowd.

The real program hears a recording in real time. Its journal says when each word was committed,
and the listeners, which all run in this process, note when they get it.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
import urllib.request
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import AsyncExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, quantiles
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from numpy import ndarray
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.harness import Row, compare, peak_megabytes
from simulwait.core.trace import Trace
from simulwait.live.speech import RATE
from simulwait.live.speech.audio import BLOCK, read_audio
from simulwait.live.talk.seconds import trailing
from simulwait.live.web.room.running import allow_connections

_LANGUAGES = "de", "fr"
_SOUNDS = ".wav", ".flac", ".ogg", ".opus", ".mp3"

Arrivals = list[tuple[int, float]]  # the version of each update that a listener got, and when


class Run(NamedTuple):
    deliveries: list[float]  # seconds from a word's commit to a listener, for each pair of them
    lag: float  # mean seconds by which the listeners' captions trail the speaker
    behind: list[float]  # the slowest language's backlog, at each second
    cpu: float  # seconds that the room used during the talk
    megabytes: float


def rows(
    speech: Path, model: str, lag: float, device: str, seconds: float, crowd: int
) -> Iterator[Row]:
    recording = min(path for path in speech.iterdir() if path.suffix in _SOUNDS)
    blocks = list(islice(read_audio(recording), round(seconds * RATE / BLOCK)))
    flags = ["--model", model, "--lag", str(lag), "--device", device]
    allow_connections(crowd)
    few, many = (asyncio.run(_run(blocks, flags, count)) for count in (2, crowd))
    length, work = len(blocks) * BLOCK / RATE, f"with {crowd:,} listeners, against 2"
    yield compare(
        f"A room's CPU time with {crowd:,} listeners, against the talk's", many.cpu, length, "s"
    )
    first, last = (fmean(part) for part in _halves(many.behind))
    yield compare("Its backlog in the talk's second half, against the first", last, first, "s", 2)
    waits = (1e3 * quantiles(run.deliveries, n=20)[-1] for run in (many, few))
    yield compare(f"The 95th percentile of a word's way to a listener {work}", *waits, "ms")
    yield compare(f"The captions' lag {work}", many.lag, few.lag, "s", 2)
    yield compare(f"Peak memory {work}", many.megabytes, few.megabytes, "MB")


def _halves(values: list[float]) -> tuple[list[float], list[float]]:
    return values[: len(values) // 2], values[len(values) // 2 :]


async def _run(blocks: list[ndarray], flags: list[str], listeners: int) -> Run:
    command = [sys.executable, "-m", "simulwait.cli", "room", "--input", "-", "--port", "0"]
    command += ["--source-lang", "en", "--target-lang", ",".join(_LANGUAGES), *flags]
    command += ["--max-connections", str(listeners + 1)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        room = stack.enter_context(subprocess.Popen([*command, "--record", folder], **pipes))
        stack.callback(room.kill)
        address = room.stdout.readline().decode().split("/")[2]

        async def join(language: str, **options: Any) -> ClientConnection:
            url = f"ws://{address}/feed/{language}"
            connection = await connect(url, proxy=None, ping_interval=None, **options)
            stack.callback(connection.transport.abort)
            return connection

        await join(_LANGUAGES[0], max_queue=0)  # This one never reads.
        languages = list(islice(cycle(_LANGUAGES), listeners))
        listening = [asyncio.create_task(_listen(await join(code))) for code in languages]
        cpu, began = _cpu_seconds(room.pid), time.time()
        watching = asyncio.to_thread(_watch, address)
        _, behind = await asyncio.gather(asyncio.to_thread(_speak, room, blocks, began), watching)
        arrivals = await asyncio.gather(*listening)
        cpu, megabytes = _cpu_seconds(room.pid) - cpu, peak_megabytes(room.pid)
        records = dict(_records(Path(folder, "journal.jsonl")))
    deliveries = [
        own[bisect_left(own, (offset, 0))][1] - record["clock"]
        for language, own in zip(languages, arrivals, strict=True)
        for offset, record in records.items()
        if record.get("type") == "text" and record["language"] == language
    ]
    lag = trailing(list(_sentences(list(records.values()), began)), computing=True)["lag"]
    return Run(deliveries, lag + fmean(deliveries), behind, cpu, megabytes)


def _speak(room: subprocess.Popen, blocks: list[ndarray], began: float) -> None:
    for number, block in enumerate(blocks, 1):
        time.sleep(max(0, began + number * BLOCK / RATE - time.time()))
        room.stdin.write((block.clip(-1, 1) * 32767).astype("<i2").tobytes())
        room.stdin.flush()
    room.stdin.close()


def _watch(address: str) -> list[float]:
    fetch, behind = urllib.request.build_opener(urllib.request.ProxyHandler({})).open, []
    while (health := json.load(fetch(f"http://{address}/health")))["state"] != "ended":
        behind.append(max(language["behind"] for language in health["languages"].values()))
        time.sleep(1)
    return behind


async def _listen(connection: ClientConnection) -> Arrivals:
    arrivals = []
    while True:
        update = json.loads(await connection.recv())
        arrivals.append((update["version"], time.time()))
        if update["state"] == "ended":
            return arrivals


def _records(journal: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """With its offset, which is the version of the first update that holds it."""
    offset = 0
    for line in journal.read_bytes().splitlines(keepends=True):
        yield offset, json.loads(line)
        offset += len(line)


def _sentences(records: list[dict[str, Any]], began: float) -> Iterator[Trace]:
    """The translations, with the real times at which their words were committed."""
    ends = [word[2] for record in records for word in record.get("words", ())]
    for language in _LANGUAGES:
        units: list[dict[str, Any]] = []
        for record in (record for record in records if record.get("language") == language):
            if record["type"] == "text":
                units.append(record)
            elif record["type"] == "sentence":
                span = record["start"], record["end"]
                words = sum(span[0] < end <= span[1] for end in ends)
                times = [unit["time"] for unit in units]
                real, units = [unit["clock"] - began for unit in units], []
                yield Trace("", "", "word", [], words, span=span, times=times, computed_times=real)


def _cpu_seconds(pid: int) -> float:
    """Of another process, on Linux."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
