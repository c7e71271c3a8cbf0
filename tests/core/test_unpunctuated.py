"""Text without punctuation, as in automatic captions, under every policy.

A tagger finds the sentence ends of such text some words late. The model may then have read past
an end, and may have written there. Whatever it wrote, the stream must go on.
"""

import functools
import math

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import simulwait
from scripted_models import Prefixing
from simulwait import policies
from simulwait.core.events import Pause, SentenceEnd, Text, Words
from simulwait.core.words import Word
from simulwait.live.talk.assembly import Output, StreamOptions, TalkOptions, assemble
from simulwait.translation.translator import Translator

STATION = [
    "i went to the station in the morning",
    "the train was late so i took a taxi",
    "it cost a lot",
]
PHRASES = [
    *STATION,
    "yes",
    "um",
    "♪",
    "do you know why",
    "we paid 25 euros at bank.de",
    "thank you",
]
POLICIES = [
    {"lag": 1},
    {"lag": 4},
    {"lag": 3, "beam": 2},
    {"lag": math.inf},
    {"waitk": 1},
    {"waitk": 2, "catch_up": True},
    {"confidence": 0.4},
    {"hold": 1},
    {"agree": 2},
    {"alignatt": 1},
    {"policy": lambda now: [False] * len(now)},
]


@pytest.fixture(scope="module")
def translator_of(built):
    def load(kind):
        if kind == "scripted":
            return Translator(Prefixing(tags=True))
        if kind == "shipped":
            return simulwait.load()
        return simulwait.load(built(kind)[0], source_lang="en", target_lang="de")

    return functools.cache(load)


def heard(words, burst, pauses):
    """The inputs for words that come so many at a time, with a long pause before some."""
    timed, time = [], 0
    for number, word in enumerate(words):
        time += 4 * (number in pauses)
        timed.append(Word(word, time, time := time + 0.5))
    for start in range(0, len(timed), burst):
        part = timed[start : start + burst]
        yield Pause(part[0].start), Words(part[-1].end, part)


def test_every_policy_is_tried():
    assert {name for options in POLICIES for name in options} == {*policies.OPTIONS, "beam"}


@pytest.mark.parametrize("options", POLICIES, ids="-".join)
@pytest.mark.parametrize("kind", ["scripted", "marian", "shipped"])
@settings(max_examples=4)
@given(
    phrases=st.lists(st.sampled_from(PHRASES), min_size=2, max_size=4),
    burst=st.integers(1, 4),
    pauses=st.sets(st.integers(1, 20), max_size=2),
)
@example(phrases=STATION, burst=1, pauses=set())
def test_no_word_is_lost_or_taken_back(translator_of, kind, options, phrases, burst, pauses):
    words, stream = " ".join(phrases).split(), StreamOptions.from_keywords(**options)
    talk, events = assemble(TalkOptions([Output.of(translator_of(kind))], stream)), []
    for inputs in heard(words, burst, pauses):
        events += talk.push(*inputs)
        (sentence,) = talk.open()
        assert sentence.source in " ".join(words)
    events += talk.finish()
    ends = [event for event in events if isinstance(event, SentenceEnd)]
    assert " ".join(end.trace.source for end in ends).split() == words
    assert len(ends) > 1 or phrases != STATION, "the tagger must cut this text"
    units = [event.unit for event in events if isinstance(event, Text)]
    assert units == [unit for end in ends for unit in end.trace.text.split()]
    for trace in (end.trace for end in ends):
        assert trace.text or set(trace.source.split()) == {"um"}
        assert trace.delays == sorted(trace.delays) and len(trace.times) == len(trace.delays)
        assert all(1 <= delay <= trace.source_length for delay in trace.delays)
    if kind == "scripted":
        translated = {unit.removeprefix("de:").rstrip(".") for unit in units}
        assert translated >= set(words) - {"um"}
