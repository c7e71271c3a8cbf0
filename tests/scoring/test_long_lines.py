"""The ways in which `score` stays quick on a long line give what the plain ways give."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import write_lines
from simulwait.scoring import talks
from simulwait.scoring.ribes import _unique_matches, ribes

WORDS = st.lists(st.sampled_from("abc"), max_size=12)


@given(WORDS, WORDS)
def test_the_suffix_array_finds_the_shortest_phrase_that_is_once_in_each(said, meant):
    def places(phrase, words):
        return [n for n in range(len(words)) if words[n : n + len(phrase)] == phrase]

    expected = {}
    for start in range(len(said)):
        for stop in range(len(said), start, -1):
            here, there = (places(said[start:stop], words) for words in (said, meant))
            if len(here) == len(there) == 1:
                expected[start] = stop - start, there[0]
    assert _unique_matches(said, meant) == expected


def test_ribes_takes_a_line_that_repeats_one_word_10000_times():
    assert ribes("a " * 10_000, "a " * 10_000) == pytest.approx((2 / 10_000) ** 0.25)


def test_a_talk_is_cut_to_its_references_in_parts_as_it_is_whole(tmp_path, monkeypatch):
    rng = random.Random(0)
    vocabulary = ["".join(rng.sample("abcdefghijklmnop", 5)) for _ in range(200)]
    references = [" ".join(rng.choices(vocabulary, k=10)) for _ in range(30)]
    # The translation lacks three sentences, and has other words here and there.
    words = " ".join(references[:10] + references[13:]).split()
    words = [rng.choice(vocabulary) if rng.random() < 0.2 else word for word in words]
    times = [1000.0 * n + 2000 for n in range(len(words))]
    log = [talks.Spoken("a.wav", " ".join(words), times, times, 300_000, None)]
    segments = [f"- {{wav: a.wav, offset: {10 * n}, duration: 10}}" for n in range(30)]
    path = write_lines(tmp_path / "a.yaml", segments)
    whole = talks.resegmented(log, "word", references, path)
    monkeypatch.setattr(talks, "_WHOLE", 100)
    monkeypatch.setattr(talks, "_PART", 30)
    assert len(talks._cuts(" ".join(references).split(), words, "word")) > 6
    assert talks.resegmented(log, "word", references, path) == whole


def test_a_long_talk_that_shares_no_phrase_with_its_reference_is_cut_evenly():
    cuts = talks._cuts(["a"] * 4500, ["b"] * 3000, "word")
    assert cuts == [(0, 0), (1500, 1000), (3000, 2000), (4500, 3000)]
