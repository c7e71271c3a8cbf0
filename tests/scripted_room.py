"""A room whose models are scripted, so that a test knows every word that must come out.

Each word is a tone, and its translation is the same word with the language before it. As a
program, this file is `simulwait` with those models.
"""

import asyncio
import json
import re
import subprocess
import sys
import time
import urllib.request
from contextlib import closing, contextmanager
from threading import Thread
from types import SimpleNamespace
from unittest.mock import patch

import numpy

from simulwait.core.words import Word
from simulwait.live.room.day import Day, Models
from simulwait.live.talk.assembly import Output, SoundOptions, StreamOptions, TalkOptions
from simulwait.live.talk.verbatim import Verbatim
from simulwait.live.web import site
from simulwait.live.web.room.server import RoomServer

KEY = "a-key-that-only-the-speaker-has"
RATE, FRAME = 16_000, 800  # A frame's spectrum has a bin for every 20 Hz.
WORDS, SECONDS = 100, 0.5  # in the vocabulary, and of each word
_LOWEST, _STEP = 400, 40  # Hz


def word(number):
    """Every fourth word ends a sentence, and some look like markup."""
    number %= WORDS
    return (f"<b>w{number}</b>" if number % 10 == 2 else f"w{number}") + "!" * (number % 4 == 3)


def words(numbers, language="en", spoken="en"):
    return [word(n) if language == spoken else f"{language}:{word(n)}" for n in numbers]


def tones(numbers):
    times = numpy.arange(int(SECONDS * RATE)) / RATE
    waves = [numpy.sin(2 * numpy.pi * (_LOWEST + _STEP * (n % WORDS)) * times) for n in numbers]
    return 0.3 * numpy.concatenate(waves).astype(numpy.float32)


class ToneRecogniser:
    """Like a real one, it gives out a word only when the next has begun or the voice has ended."""

    tentative = ""

    def __init__(self):
        self.terms, self._rest, self._frames = [], numpy.zeros(0, numpy.float32), 0
        self._held = self._last = None  # the word that is sounding, and the last one's number
        self._quiet = 0

    @property
    def is_speaking(self):
        return self._held is not None

    def add_terms(self, terms):
        self.terms += terms

    def remove_terms(self, terms):
        self.terms = [term for term in self.terms if term not in terms]

    def resume(self, samples, words):
        """Like Whisper, it goes by the words' text, and not by their times."""
        self.earlier = len(samples) / RATE, [word.text for word in words]
        self.push(samples)
        if self._held and words and "".join(self.earlier[1]).endswith(self._held.text):
            self._held = None

    def push(self, samples):
        sound, said = numpy.concatenate([self._rest, samples]), []
        count = len(sound) // FRAME
        frames, self._rest = sound[: count * FRAME].reshape(count, FRAME), sound[count * FRAME :]
        for power in numpy.abs(numpy.fft.rfft(frames)) ** 2:
            start, self._frames = self._frames * FRAME / RATE, self._frames + 1
            end, peak = self._frames * FRAME / RATE, int(power.argmax())
            number, off = divmod(20 * peak - _LOWEST, _STEP)
            if off or not 0 <= number < WORDS or power[peak] < 0.8 * power.sum() + 1:
                self._quiet += 1
                said += self.flush() if self._quiet == 6 else []
                continue
            if number != self._last:
                said += self.flush()
                self._held, self._last = Word(word(number), start, end), number
            self._held, self._quiet = self._held and self._held._replace(end=end), 0
        return said

    def flush(self):
        held, self._held = self._held, None
        return [held] if held else []


class _Prefixing(Verbatim):
    def __init__(self, translator):
        super().__init__("en")
        self._translator = translator

    def feed(self, text, *times):
        self._translator.before_word(text)
        language = self._translator.model.info.target_lang
        super().feed(self._translator.glossary.get(text, f"{language}:{text}"), *times)


class ScriptedTranslator:
    readable, terms = staticmethod(str), ()

    def __init__(self, language, before_word=lambda text: None):
        info = SimpleNamespace(source_lang="en", target_lang=language, default_policy={})
        self.model = SimpleNamespace(info=info)
        self.glossary, self.before_word = {}, before_word

    def stream(self, **settings):
        return _Prefixing(self)

    def add_term(self, source, target=None):
        self.glossary[source] = target or source


@contextmanager
def open_day(folder, translators=None, recogniser=ToneRecogniser, clock=time.time, **policy):
    """Leaving the block is like a kill: the room gets no chance to finish anything. The room
    never takes a slow test for a stalled source. Its languages are en, de and fr."""
    given = {code: ScriptedTranslator(code) for code in ("de", "fr")} | (translators or {})
    sound = SoundOptions(lambda language, is_live: recogniser(), "stepped")

    def load(spoken):
        pairs = (given | {"en": ScriptedTranslator("en")}).items()
        outputs = [Output(code, translator) for code, translator in pairs if code != spoken]
        return Models(TalkOptions(outputs, StreamOptions(policy), sound, spoken))

    with (
        patch("simulwait.live.room.recognition._STALLED", None),
        closing(Day(folder, "en", clock)) as day,
    ):
        day.start(load)
        yield day


@contextmanager
def open_room(*arguments, **keywords):
    """The current talk of ``open_day``, which has that as its ``day``."""
    with open_day(*arguments, **keywords) as day:
        day.room.day = day
        yield day.room


def say(room, numbers, waits=True):
    """The last word is held back until more sound comes, or the talk ends."""
    room.connect("test")
    room.hear(tones(numbers))
    assert not waits or room.wait(60)


@contextmanager
def served(folder, url=None, places=10, tls=None, port=0, **keywords):
    """A room in this process. Its ``url`` is where it listens."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()

    async def stop():
        listening.close()
        await listening.wait_closed()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()

    with open_room(folder, **keywords) as room:
        starting = RoomServer(room.day, KEY, True, url, places).start(
            site.Address("127.0.0.1", port, tls)
        )
        listening, address = asyncio.run_coroutine_threadsafe(starting, loop).result()
        room.url, room.port, room.connections = address.url(), address.port, listening
        room.key = KEY
        try:
            yield room
        finally:
            asyncio.run_coroutine_threadsafe(stop(), loop).result()
            loop.call_soon_threadsafe(loop.stop)


def fetch(url, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=headers), timeout=60) as response:
        return response.read().decode()


def eventually(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def room_process(folder, *flags, program=(sys.executable, __file__), **options):
    languages = "--source-lang", "en", "--target-lang", "de,fr"
    argv = [*program, "room", "--port", "0", *languages, "--record", *map(str, [folder, *flags])]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            printed = "".join(process.stdout.readline() for _ in range(5))
            process.url = re.search(r"Serving at (\S+)/", printed)[1]
            process.key = re.search(r"/speak#key=(\S+)", printed)[1]
            process.health = lambda: json.loads(fetch(f"{process.url}/health"))
            process.transcript = lambda name: fetch(f"{process.url}/transcript/{name}")
            yield process
        finally:
            process.kill()


if __name__ == "__main__":
    from simulwait.cli import main

    def load(name, *, target_lang, **unused):
        return ScriptedTranslator(target_lang)

    recogniser = "simulwait.live.speech.recognisers.Recognisers.recogniser"
    with patch("simulwait.load", load), patch(recogniser, lambda *_: ToneRecogniser()):
        main()
