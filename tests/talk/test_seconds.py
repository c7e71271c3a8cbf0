"""Latency in seconds, and the pauses that end a sentence."""

import itertools

import pytest
import torch

import simulwait as package
from bidirectional import SOURCE_END, TARGET_END, TYPES, Bidirectional
from simulwait.core.events import SentenceEnd
from simulwait.core.model import Prediction
from simulwait.core.words import Word
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.seconds import trailing
from simulwait.live.talk.talk import Talk, as_spoken
from simulwait.translation.translator import Translator


class Echo(Bidirectional):
    """Under wait-2 it repeats each word one word later."""

    def predict(self, prefixes):
        said = [[*p.source[len(p.target) :], SOURCE_END][0] for p in prefixes]
        logits = torch.eye(TYPES)[[TARGET_END if token == SOURCE_END else token for token in said]]
        return Prediction(logits, [None] * len(prefixes))


def echoed(speech, **options):
    model = Echo(0)
    return spoken(speech, Translator(model).stream(waitk=2), **options)


def spoken(speech, stream, **options):
    events = Talk([Channel("xx", stream)], **options).run(as_spoken(speech))
    return [event.trace for event in events if isinstance(event, SentenceEnd)]


def test_the_latencies_of_an_echo_are_those_worked_out_by_hand():
    speech = [Word(word, 10 + n, 11 + n) for n, word in enumerate(["a", "b", "c", "d!"])]
    sentences = echoed(speech, clock=itertools.count(step=1.5).__next__)
    # Out at 12, 13, 14 and 14, against 10, 11, 12 and 13. The lag stops at the first 14.
    assert trailing(sentences, False) == {"lag": 2, "start_offset": 2, "end_offset": 0}
    # Each turn takes 1.5 s and waits for the one before: out at 14, 15.5, 17 and 17.
    assert trailing(sentences, True) == {"lag": 4.5, "start_offset": 4, "end_offset": 3}


def test_a_pause_ends_a_sentence_only_once_it_has_lasted():
    first, second = echoed([Word("a", 0, 1), Word("b", 1.5, 2), Word("c", 9, 10)])
    assert (first.text, first.times) == ("a b", [2, 4])
    assert (first.span, second.span, second.times) == ((0, 2), (9, 10), [10])


@pytest.mark.parametrize(
    ("before", "after", "count"),
    [
        ("She bought a", "red car.", 1),
        ("she bought a", "red car", 1),
        ("my father is a doctor", "cats sleep", 2),
    ],
)
def test_a_hesitation_ends_a_sentence_only_where_one_could_end(before, after, count):
    first = [Word(word, n, n + 1) for n, word in enumerate(before.split())]
    rest = [
        Word(w, len(first) + 1.1 + n, len(first) + 2.1 + n) for n, w in enumerate(after.split())
    ]
    sentences = spoken(first + rest, package.load().stream())
    assert len(sentences) == count
    assert count == 1 or sentences[0].times[-1] == len(first) + 1
