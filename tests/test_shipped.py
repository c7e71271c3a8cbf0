"""The model that comes with the package."""

from statistics import fmean

import pytest
import sacrebleu

import simulwait
from helpers import run, shared_data, streamed
from simulwait.data.text import read_parallel
from simulwait.loading import SHIPPED
from simulwait.scoring.latency import word_latencies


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


@pytest.mark.parametrize(("lag", "least_bleu"), [(1.5, 28), (3, 33), (5, 35)])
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
