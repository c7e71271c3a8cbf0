"""A translator sees a recogniser's tentative words, and commits nothing that rests on them."""

import random
from dataclasses import replace

import pytest

from copying import Copying
from simulwait.core.events import SentenceEnd, Text, Words
from simulwait.core.words import Word
from simulwait.live.talk.ahead import words_ahead
from simulwait.live.talk.assembly import Output, StreamOptions, TalkOptions, assemble
from simulwait.text.languages import parse
from simulwait.translation.translator import Translator

SAID = ["we", "show", "that", "a", "small", "model", "can", "do", "it", "well", "today."]


class Watched(Copying):
    def __init__(self, attends=True):
        super().__init__()
        self.info, self.seen = replace(self.info, attends=attends, source_lang="en"), []

    def draft(self, prefixes, beam, whole):
        self.seen += [" ".join(prefix.source).strip() for prefix in prefixes]
        return super().draft(prefixes, beam, whole)


def events(model, tentative, **settings):
    """One word is committed each second, with the ``tentative`` text for the words so far."""
    options = StreamOptions.from_keywords(checks=False, **settings)
    talk = assemble(TalkOptions([Output("de", Translator(model))], options))
    source = (Words(n, [Word(w, n - 1, n)], tentative(n)) for n, w in enumerate(SAID, 1))
    return list(talk.run(source))


def times(events):
    return [event.time for event in events if isinstance(event, Text)]


def test_a_word_comes_sooner_but_never_before_its_source_is_committed():
    def right(count):
        return " ".join(SAID[count : count + 4])

    assert times(events(Watched(), right, alignatt=3, read_ahead=False))[:6] == [4, 5, 6, 7, 8, 9]
    assert times(events(Watched(), right, alignatt=3))[:6] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("attends", "policy"),
    [
        (True, {"lag": 1}),
        (True, {"alignatt": 0}),
        (False, {"waitk": 1}),
        (False, {"agree": 2}),
        (False, {"confidence": 0.1}),
    ],
)
def test_wrong_tentative_words_leave_no_trace(seed, attends, policy):
    draw, model = random.Random(seed), Watched(attends)
    found = events(model, lambda count: "wrong " * draw.randrange(5), **policy)
    (sentence,) = (event for event in found if isinstance(event, SentenceEnd))
    assert sentence.text == sentence.trace.source == " ".join(SAID) == model.seen[-1]
    assert sentence.trace.delays == times(found) and any("wrong" in s for s in model.seen)


@pytest.mark.parametrize(
    ("language", "tentative", "seen"),
    [
        ("en", "and so I think it.", "and so I think it"),
        ("en", "it well. and then", "it well."),
        ("en", ", which is", "which is"),
        ("en", ". and then", ""),
        ("en", "work with Omar and", "work with"),
        ("en", "on an iPhone", "on an"),
        ("en", "rose by 15% in", "rose by"),
        ("en", "rose by twenty five", "rose by"),
        ("fr", "il y a vingt ans", "il y a"),
        ("zh", "我们说。好", "我 们 说"),
    ],
)
def test_the_view_ends_with_the_sentence_or_before_a_name_or_number(language, tentative, seen):
    assert " ".join(words_ahead(tentative, parse(language))).rstrip("。") == seen
