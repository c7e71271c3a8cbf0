"""Where sentences end, and that none is lost."""

import json

import pytest
import sacrebleu

import simulwait
from helpers import piped, shared_data, streamed
from simulwait.core.words import Word, split
from simulwait.text.reading import read_parallel
from simulwait.text.sentences import SentenceFinder
from simulwait.text.tagger import general_tagger

FOUR = ["i like dogs", "she buys red shoes", "he will come here tomorrow", "my father is a doctor"]


@pytest.fixture(scope="module")
def translator():
    return simulwait.load()


def sentences_of(text, *flags):
    output = piped(text, "translate --split-sentences --format jsonl", *flags)
    return [json.loads(line)["source"] for line in output.splitlines()]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["She met J. Smith at No. 5 yesterday."]),
        ("en", ["I live in the U.S.", "He lives in Japan."]),
        ("en", ["The U.S. Army came at 5 p.m. on Monday.", "Mr. Li was born in 1987.", "Why?"]),
        ("en", ['"Why?" she asked.', '"I like dogs.', 'You do."', "He left... and came back."]),
        ("en", ["'' hello . ''", "he runs ."]),
        ("en", FOUR),
    ],
)
def test_a_talk_is_cut_into_its_sentences(language, sentences):
    assert sentences_of(" ".join(sentences), "--source-lang", language) == sentences


@pytest.mark.parametrize(
    ("talk", "sentences"),
    [
        ("我喜欢狗。她买鞋。", ["我喜欢狗。", "她买鞋。"]),
        ("I do not\nlike dogs.", ["I do not like dogs."]),
        ("I met\r\nJohn today.", ["I met John today."]),
        ("I like dogs\nShe runs.", ["I like dogs", "She runs."]),
        ("The dogs of\n\nthe town.", ["The dogs of", "the town."]),
    ],
)
def test_a_talks_lines_and_scripts(talk, sentences):
    assert sentences_of(talk) == sentences


def lengths(text, language="en"):
    """Those of the sentences that are known to have ended, for a model without a tagger."""
    finder = SentenceFinder(language, None, characters=True)
    lines = enumerate(text.split("\n"))
    words = [
        Word(w, breaks=n > 0 and not i) for n, line in lines for i, w in enumerate(split(line))
    ]
    return [cut.length for word in words for cut in finder.push(word)]


def test_a_plain_full_stop_waits_for_no_other_word_and_an_abbreviation_does():
    assert lengths("I like dogs.") == [3] and lengths("in the U.S.") == []


def cut_in_general(text):
    """As under a pretrained model."""
    finder, words = SentenceFinder("en", None, False, general=general_tagger("en")), text.split()
    cuts = [*(cut for word in words for cut in finder.push(Word(word))), *finder.finish()]
    found = []
    for cut in cuts:
        found.append(" ".join(words[: cut.length]) + cut.mark)
        del words[: cut.length]
    return found + [" ".join(words)] * bool(words)


def test_the_general_tagger_cuts_text_without_punctuation():
    assert cut_in_general(" ".join(FOUR)) == [f"{sentence}." for sentence in FOUR]
    late = cut_in_general(" ".join(["She runs", *FOUR * 3]))
    assert late[-4:] == [f"{sentence}." for sentence in FOUR]


@pytest.mark.parametrize("start", ["She runs", "well,"])
def test_the_general_tagger_leaves_text_alone_that_may_have_punctuation(start):
    text = " ".join([start, *FOUR])
    assert cut_in_general(text) == [text]


def test_a_sentence_ends_before_it_is_too_long_for_the_model():
    finder = SentenceFinder("en", None, False, fits=lambda words: len("".join(words)) <= 5)
    assert [[c.length for c in finder.push(Word(w))] for w in ["ab", "cd", "ef", "g!"]] == [
        *([], [], [2], [2])
    ]


def test_the_source_language_has_its_own_abbreviations():
    text = "Am 3. Oktober spielt z. B. ein Mann in St. Gallen ca. zwei Stunden Gitarre. Er"
    assert lengths(text, "de") == [15]


def test_without_a_tagger_a_line_or_a_length_ends_a_sentence():
    assert lengths("he runs\nshe swims\nso") == [2, 2] and lengths("on " * 130) == [60, 60]
    assert lengths("I do not\nlike dogs.") == [5]


@pytest.mark.parametrize("sentences", [["I like dogs.", "She buys red shoes."], FOUR])
def test_every_sentence_of_a_line_is_translated_on_one_line(translator, sentences):
    line, singly = " ".join(sentences), [s.rstrip(".") + "." for s in sentences]
    expected = " ".join(trace.text for trace in translator.translate(singly))
    (trace,) = translator.translate([line])
    assert (trace.source, trace.text) == (line, expected)
    assert streamed(translator, line) == (expected.split(), trace.delays, trace)
    assert piped(line, "translate") == translator.readable(expected) + "\n"
    (uncut,) = translator.translate([line], split=False)
    assert uncut != trace
    assert piped(line, "translate --no-split") == translator.readable(uncut.text) + "\n"


@pytest.mark.parametrize("options", [{"waitk": 1}, {"lag": 2, "beam": 2}, {"hold": 2}])
def test_an_end_that_is_found_late_keeps_what_was_written(translator, options):
    """Capitals promise punctuation, so the model is given these words before the text ends."""
    line = "She has 25 dogs he will come here at 9 my father is a doctor"
    (trace,) = translator.translate([line], **options)
    assert streamed(translator, line, **options) == (trace.text.split(), trace.delays, trace)
    assert "医者" in trace.text and trace.delays == sorted(trace.delays)


def test_a_stream_takes_a_talk_of_any_length_and_forgets_what_is_taken(translator):
    (trace,) = translator.translate(["He runs. " * 1100])
    assert trace.text.count("走") == 1100 and trace.delays[-1] == 2200
    stream = translator.stream()
    stream.push("He runs. She")
    assert [t.source for t in stream.pop_sentences()] == [
        "He runs."
    ] and stream.trace.source == "She"


def test_dev_sentences_joined_without_punctuation_keep_their_chrf(translator):
    corpus = shared_data("small_parallel_enja")
    sources, references = (s[:160] for s in read_parallel(corpus / "dev.en", corpus / "dev.ja"))
    bare = [" ".join(w for w in line.split() if any(map(str.isalnum, w))) for line in sources]

    def by_eight(lines):
        return [" ".join(lines[n : n + 8]) for n in range(0, len(lines), 8)]

    singly = by_eight([trace.text for trace in translator.translate(sources)])
    together = [trace.text for trace in translator.translate(by_eight(bare))]
    scores = [
        sacrebleu.corpus_chrf(said, [by_eight(references)]).score for said in (together, singly)
    ]
    assert scores[0] >= 0.9 * scores[1]
