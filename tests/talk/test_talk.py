"""The talk's clock, its channels and its events, with scripted models and recognisers."""

import gc
import itertools
import math

import numpy
import pytest

from helpers import random_translator
from scripted_whisper import spoken
from simulwait.core.events import End, Gap, SentenceEnd, Text, Turn, Words
from simulwait.core.words import Word
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.talk import Talk, as_spoken

SECOND = numpy.zeros(16_000, numpy.float32)


def timed(text, start=0):
    return [Word(word, start + n, start + n + 1) for n, word in enumerate(text.split())]


def sentences(events, language=None):
    ends = [event for event in events if isinstance(event, SentenceEnd)]
    return [end for end in ends if language in (None, end.language)]


def translated(seed, language="xx"):
    return Channel(language, random_translator("full", seed).stream(waitk=2))


class Scripted:
    """Gives out each word once the sound has passed its end."""

    tentative = ""

    def __init__(self, words):
        self.words, self.now, self.calls = list(words), 0, 0

    @property
    def is_speaking(self):
        return bool(self.words) and self.words[0].start < self.now

    def push(self, samples):
        self.now, self.calls = self.now + len(samples) / 16_000, self.calls + 1
        due = [word for word in self.words if word.end <= self.now]
        del self.words[: len(due)]
        return due

    def flush(self):
        return []


def heard(talk, seconds):
    return [event for _ in range(seconds) for event in talk.hear(SECOND)] + talk.finish()


def test_each_channel_gives_what_its_stream_gives_alone():
    words = timed("a b c d! e f a b c")
    talk = Talk([translated(0, "one"), translated(1, "two"), spoken("en")])
    events = list(talk.run(as_spoken(words)))
    for seed, language in enumerate(["one", "two"]):
        stream = translated(seed).stream
        units = [unit for word in words for unit in stream.push(*word[:3])] + stream.finish()
        texts = [e for e in events if isinstance(e, Text) and e.language == language]
        assert [text.unit for text in texts] == units != []
        assert [text.time for text in texts] == stream.trace.times
        assert "".join(text.text for text in texts) == "".join(
            end.text for end in sentences(events, language)
        )
    assert [end.text for end in sentences(events, "en")] == ["a b c d!", "e f a b c"]


def test_sound_and_a_transcript_share_one_pause_rule():
    def whole():
        """It writes only when a sentence has ended."""
        return Channel("xx", random_translator("full").stream(lag=math.inf))

    words = [*timed("a b"), *timed("c", 3), *timed("d e", 9)]
    by_ear = heard(Talk([whole()], Scripted(words)), 11)
    by_text = Talk([whole()]).run(as_spoken(words))
    first, second = (
        [(end.trace.source, end.trace.times) for end in sentences(events)]
        for events in (by_ear, by_text)
    )
    assert first == second and [source for source, _ in first] == ["a b c", "d e"]
    assert first[0][1][-1] == 6  # the pause counts only once it has lasted for two seconds


@pytest.mark.parametrize("channel", [lambda: spoken("xx"), lambda: translated(0)])
def test_a_turn_or_a_gap_ends_a_sentence_and_keeps_its_place(channel):
    a, b, c = (Words(n + 1, timed(word, n)) for n, word in enumerate("abc"))
    events = Talk([channel()]).push(Turn(0, "Ann"), a, Turn(1, "Bo"), b, Gap(2, 0.5), c, End(3))
    shown = [e.trace.source if isinstance(e, SentenceEnd) else e for e in events]
    assert [item for item in shown if not isinstance(item, Text)] == [
        *(Turn(0, "Ann", "xx"), "a", Turn(1, "Bo", "xx"), "b", Gap(2, 0.5, "xx"), "c")
    ]


def test_the_clock_starts_at_an_offset_and_skips_a_gap():
    talk = Talk([spoken("en")], Scripted(timed("a b")), start=100)
    events = talk.hear(SECOND) + talk.push(*talk.skip(50)) + heard(talk, 1)
    assert [end.trace.span for end in sentences(events)] == [(100, 101), (151, 152)]
    assert Gap(101, 50, "en") in events and talk.now == 152


def test_a_talk_for_each_language_can_follow_the_one_that_listens():
    words = timed("a b c d! e f")
    together = sentences(heard(Talk([translated(0)], Scripted(words)), 6))
    ear, apart = Talk([], Scripted(words)), Talk([translated(0)])
    events = [event for _ in range(6) for event in apart.push(*ear.listen(SECOND))]
    assert [(end.text, end.trace.times) for end in sentences(events + apart.finish())] == [
        (end.text, end.trace.times) for end in together
    ]


def test_a_slow_machine_listens_less_often_and_drops_nothing():
    recogniser, clock = Scripted(timed("a " * 30)), itertools.count(step=3).__next__
    events = heard(Talk([spoken("en")], recogniser, patience=0.5, clock=clock), 30)
    texts = [event for event in events if isinstance(event, Text)]
    assert len(texts) == 30 and recogniser.calls <= 11
    assert all(3 <= text.ready - text.time < 6 for text in texts)


def test_the_spoken_channel_shows_tentative_words_and_needs_no_spaces():
    talk = Talk([spoken("zh")])
    events = talk.push(Words(1, [Word("你好", 0, 0.5), Word("OK", 0.5, 1)], "吗"))
    assert "".join(event.text for event in events) == "你好OK"
    assert [(item.text, item.draft) for item in talk.open()] == [("你好OK", "吗")]


def test_memory_is_flat():
    talk, sizes = Talk([spoken("en"), translated(0)]), []
    for n in range(200):
        talk.push(Words(3 * n + 3, timed("a b c!", 3 * n)), Turn(3 * n + 3))
        if n in (49, 199):
            gc.collect()
            sizes.append(len(gc.get_objects()))
    assert sizes[1] - sizes[0] < 50  # objects, after 150 more sentences
