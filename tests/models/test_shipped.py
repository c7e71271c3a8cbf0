"""The model that comes with the package."""

import re
import unicodedata
from statistics import fmean

import pytest
import sacrebleu

import simulwait
from helpers import run, shared_data, streamed
from simulwait.networks.loading import SHIPPED
from simulwait.scoring.latency import word_latencies
from simulwait.text.reading import read_parallel


@pytest.fixture(scope="module")
def translator():
    return simulwait.load()


def test_it_is_small_and_credits_its_corpus():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) <= 15e6
    assert "Tanaka Corpus" in (SHIPPED / "README.md").read_text("utf-8")


def test_translate_uses_it_by_default_and_never_imports_fairseq():
    program = "-X importtime -m simulwait.cli translate"
    done = run("python", program, input="She plays tennis every day.\n")
    assert done.stdout.startswith("彼女は毎日テニスを")
    assert "torch" in done.stderr and "fairseq" not in done.stderr


def test_typed_text_streams_as_the_corpus_spelling_translates(translator):
    (corpus,) = translator.translate(["i don 't like mondays ."])
    assert streamed(translator, "I don't like Mondays.")[2].text == corpus.text


@pytest.mark.parametrize(("lag", "least_bleu"), [(1.5, 26.5), (3, 35.5), (5, 37.5)])
def test_it_keeps_the_lag_that_is_asked_for(translator, lag, least_bleu):
    corpus = shared_data("small_parallel_enja")
    sources, references = read_parallel(corpus / "test.en", corpus / "test.ja")
    traces = translator.translate(sources, lag=lag)
    laal = fmean(
        word_latencies(trace.delays, len(source.split()), len(reference.split()))["laal"]
        for trace, source, reference in zip(traces, sources, references, strict=True)
    )
    assert laal == pytest.approx(lag, abs=0.5)
    texts = [trace.text for trace in traces]
    assert sacrebleu.corpus_bleu(texts, [references], tokenize="none").score > least_bleu


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("He was born in 1987.", ["1987年"]),
        ("25 dogs", ["25", "犬"]),
        ("I have 25 dogs.", ["25", "犬"]),
        ("She is 9 years old.", ["9歳"]),
        ("He lived there from 1987 to 1993.", ["1987", "1993"]),
        ("It costs $1,250.50.", ["1,250.50"]),
        ("It costs 1500 yen.", ["1500円"]),
        ("It has 25 million people.", ["25 million"]),
        ("The train leaves at 7:45.", ["7:45"]),
    ],
)
def test_it_keeps_numbers_and_makes_up_none(translator, typed, kept):
    (trace,) = translator.translate([typed])
    text = unicodedata.normalize("NFKC", translator.readable(trace.text))
    assert all(part in text for part in kept) and "万" not in text
    assert set(re.findall(r"\d+", text)) == set(re.findall(r"\d+", typed))
    assert streamed(translator, typed)[2] == trace


@pytest.mark.parametrize(
    "text", ["♪", "-", "😀", "♪ ♪", "...", "* * *", "👍🏽", "Привет мир.", "我喜欢狗。"]
)
def test_text_without_words_that_it_can_read_passes_through(translator, text):
    assert translator.translate([text])[0].text == streamed(translator, text)[2].text == text


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("1.", "^1.$"),
        ("Thaddeus likes dogs.", "^Thaddeus.*犬"),
        ("I met Nkechi in Nairobi.", "Nairobi.*Nkechi|Nkechi.*Nairobi"),
        ("I will go there on Wednesday.", "^[^日]*水曜日"),
    ],
)
def test_it_keeps_a_name_and_the_number_of_a_list_item(translator, typed, kept):
    (trace,) = translator.translate([typed])
    assert re.search(kept, translator.readable(trace.text))
    assert streamed(translator, typed)[2] == trace


def test_a_long_row_of_numbers_is_kept_and_the_model_reads_only_its_start(translator):
    numbers = [str(n) for n in range(2000, 4000)]
    (trace,) = translator.translate([" ".join(numbers)], split=False)
    assert set(re.findall(r"\d+", unicodedata.normalize("NFKC", trace.text))) >= set(numbers)
    assert len(trace.source_pieces) < 200


def test_symbols_around_a_sentence_are_kept_and_not_translated(translator):
    plain, sung = translator.translate(["I like dogs", "♪ I like dogs ♪"])
    assert sung.text == f"♪ {plain.text} ♪"


@pytest.mark.parametrize("mark", "´`ʼ′’")
def test_an_apostrophes_look_alikes_read_as_one(translator, mark):
    typed, plain = translator.translate([f"I don{mark}t like dogs.", "I don't like dogs."])
    assert (typed.source_pieces, typed.text) == (plain.source_pieces, plain.text)


@pytest.mark.parametrize("lag", [8, 10])
def test_a_lag_past_the_calibrated_ones_holds_on_a_long_sentence(translator, lag):
    source = (
        "My father and my mother went to the small station by bus with their old friends "
        "early in the morning."
    )
    (trace,) = translator.translate([source], lag=lag)
    usual_length = round(20 * 1.4)
    assert word_latencies(trace.delays, 20, usual_length)["laal"] == pytest.approx(lag, abs=1.5)


@pytest.mark.parametrize(
    ("typed", "late"),
    [
        ("She said that she would come tomorrow with her mother.", "母"),
        ("He bought a new car last week in Tokyo.", "東京"),
        ("Please close the window before you go out.", "出かけ"),
    ],
)
def test_no_sentence_is_closed_before_its_source_has_ended(translator, typed, late):
    units, delays, trace = streamed(translator, typed)
    assert late in trace.text and trace == translator.translate([typed])[0]
    assert delays[units.index("。")] == len(typed.split())
