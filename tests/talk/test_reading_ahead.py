"""A translator sees a recogniser's tentative words, and commits nothing that rests on them."""

import random
from dataclasses import replace

import pytest

from copying import Copying
from scripted_room import RATE, ToneRecogniser, open_room, tones
from simulwait.core.events import SentenceEnd, Text, Words
from simulwait.core.words import Word
from simulwait.live.talk.ahead import words_ahead
from simulwait.live.talk.assembly import Output, SoundOptions, StreamOptions, TalkOptions, assemble
from simulwait.pretrained import DEFAULT_POLICY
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


@pytest.mark.parametrize(
    ("given", "policy"), [({}, {"lag": "3.5"}), ({"lag": 4}, {"lag": "4"}), ({"agree": 2}, None)]
)
def test_sound_has_a_default_lag_of_its_own(given, policy):
    model = Watched()
    model.info = replace(model.info, default_policy=DEFAULT_POLICY)
    output, sound = Output("de", Translator(model)), SoundOptions(Guessing, "stepped")
    options = TalkOptions([output], StreamOptions(given), sound)
    for own in options, options.only_writing(output):
        assert assemble(own).streams[0].settings["policy"] == (policy or {"agree": "2"})
    assert assemble(TalkOptions([output])).streams[0].settings["policy"] == {"lag": "4.0"}


class Guessing(ToneRecogniser):
    tentative = "and so on"

    def __init__(self, *language):
        super().__init__()


def test_a_restarted_room_reads_ahead_as_it_did_before(tmp_path):
    def run(sound):
        model = Watched()
        with open_room(tmp_path, {"de": Translator(model)}, Guessing, alignatt=3) as room:
            room.connect("file")
            for start in range(0, len(sound), RATE // 2):
                room.hear(sound[start : start + RATE // 2])
                assert room.wait(60)
            assert room.wait(60)
            return model.seen, room.transcripts["de"].as_text()

    seen, text = first = run(tones(range(4)))
    assert text and seen[-1].endswith("and so on") and run([]) == first
