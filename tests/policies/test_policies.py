"""Each policy's own promise, and what a user's policy sees."""

from itertools import takewhile

import pytest
import torch

import simulwait
from bidirectional import TYPES, Bidirectional
from copying import Copying
from helpers import piped, random_translator, write_lines
from invariants import drafting_translator
from simulwait import InputError
from simulwait.core.model import Prediction
from simulwait.scoring.latency import word_latencies
from simulwait.translation.translator import Translator

TEXTS = ["a b c d e f a b", "f e d"]


class Steady(Bidirectional):
    """It writes a to f and then ends, whatever it reads."""

    def __init__(self):
        pass

    def predict(self, prefixes):
        best = [(len(prefix.target) + 1) % 7 for prefix in prefixes]
        return Prediction(torch.eye(TYPES)[best], [None] * len(best))


@pytest.mark.parametrize(("k", "length"), [(1, 6), (3, 6), (3, 3), (5, 2), (3, 1)])
def test_wait_k_has_read_k_plus_j_minus_1(k, length):
    (trace,) = Translator(Steady()).translate([" ".join("abcdef"[:length])], waitk=k)
    assert trace.piece_delays == [min(k + j, length) for j in range(6)]


def test_catch_up_writes_at_the_length_ratio():
    (trace,) = Translator(Steady()).translate(TEXTS[:1], waitk=3, catch_up=True)
    assert trace.piece_delays == [3, 3, 4, 5, 5, 6]


def test_hold_n_commits_all_of_the_draft_but_its_last_words():
    translator, words = simulwait.load(), ["My", "father", "goes", "to", "work", "by"]
    stream = translator.stream(hold=3)
    for word in words:
        stream.push(word)
        assert len(stream.draft) <= 3
    assert stream.text and len(stream.draft) == 3


@pytest.mark.parametrize("count", [2, 3])
def test_local_agreement_commits_what_the_last_drafts_share(count):
    translator, words = (
        simulwait.load(),
        ["my", "father", "goes", "to", "work", "by", "car", "every", "day"],
    )
    stream, drafts = translator.stream(agree=count, split=False, checks=False), []
    path, end = stream._live[0].hypothesis, translator.model.info.target_end
    for word in words:
        stream.push(word)
        drafts.append([*path.target, *(path.draft.tokens if path.draft else ())])
        columns = zip(*drafts[-count:], strict=False) if len(drafts) >= count else ()
        shared = takewhile(lambda column: len(set(column)) == 1 and column[0] != end, columns)
        assert path.target == [column[0] for column in shared]
    assert path.target


def test_alignatt_reads_while_attention_is_on_the_last_words():
    def by_hand(now):
        return now.attention.argmax(dim=1) >= now.read - 2

    for seed in range(3):
        translator = random_translator("transformer", seed)
        assert translator.translate(TEXTS, alignatt=2) == translator.translate(
            TEXTS, policy=by_hand
        )
    assert translator.translate(TEXTS, alignatt=2) != translator.translate(TEXTS, alignatt=0)


@pytest.mark.parametrize("system", ["waitk", "ctc_wait", "lstm", "transformer"])
def test_a_users_policy_sees_the_tokens_the_drafts_and_the_attention(system):
    seen = []

    def should_read(now):
        seen.append((now.source[0], now.target[0], now.draft[0], now.last_draft[0]))
        assert now.attention.shape == (1, now.read[0]) and now.features.dim() == 2
        assert float(now.attention.sum()) == pytest.approx(1)
        return now.read < 4

    (trace,) = drafting_translator(system).translate(TEXTS[:1], policy=should_read)
    sources, targets, drafts, last_drafts = zip(*seen, strict=True)
    assert sources[:4] == tuple(list("abcd"[:n]) for n in range(1, 5))
    assert last_drafts[1:4] == drafts[:3] and any(drafts)
    assert all(target == trace.pieces[: len(target)] for target in targets)


def test_a_users_policy_cannot_corrupt_the_decoder():
    def careless(now):
        g = now.read
        g -= now.written
        for tensor in now.log_probs, now.features, now.attention, now.written, now.words:
            tensor.zero_()
        for rows in now.source, now.target, now.draft, now.last_draft:
            rows[0].clear()
        return g < 2

    for system in "waitk", "ctc_wait", "transformer":
        translator = random_translator(system)
        careful = translator.translate(TEXTS, policy=lambda now: now.read - now.written < 2)
        assert translator.translate(TEXTS, policy=careless) == careful


def test_a_policys_file_works_in_python_too_and_may_import_its_neighbours(tmp_path):
    write_lines(tmp_path / "neighbour_of_policy.py", ["K = 2"])
    lines = [
        "def should_read(now):",
        "    from neighbour_of_policy import K",
        "    return now.read < K + now.written",
    ]
    path, translator = write_lines(tmp_path / "own.py", lines), random_translator("lstm")
    expected = [trace.delays for trace in translator.translate(TEXTS, waitk=2)]
    for policy in path, str(path):
        assert [trace.delays for trace in translator.translate(TEXTS, policy=policy)] == expected
    assert piped("I like dogs.", "translate --policy", path) == piped(
        "I like dogs.", "translate --waitk 2"
    )


@pytest.mark.parametrize(
    ("system", "options", "message"),
    [
        ("ctc_wait_rollout", {"waitk": 3}, "decides by itself"),
        ("ctc_wait_rollout", {"beam": 3}, "--beam does not apply"),
        ("ctc_wait", {"catch_up": True}, "needs --waitk"),
        ("full", {"waitk": 0}, "at least 1"),
        ("full", {"waitk": 1.5}, "whole number"),
        ("full", {"catch_up": True}, "needs --waitk"),
        ("full", {"beam": 0}, "at least 1"),
        ("bidirectional", {"alignatt": 1}, "needs attention"),
        ("lstm", {"lag": 0.5}, "at least 1"),
        ("lstm", {"lag": float("nan")}, "at least 1"),
        ("lstm", {"confidence": 50}, "from 0 to 1"),
        ("lstm", {"lag": 3, "waitk": 3}, "give one"),
        ("lstm", {"policy": lambda now: True}, "bool tensor"),
        ("lstm", {"policy": lambda now: torch.zeros(len(now))}, "bool tensor"),
    ],
)
def test_a_setting_that_makes_no_sense_is_refused(system, options, message):
    with pytest.raises(InputError, match=message):
        random_translator(system).translate(["a"], **options)


LONG = "One " + " ".join(f"w{n}" for n in range(20)) + " end!"


def lags_of(model, sentences, **options):
    stream = Translator(model).stream(checks=False, **options)
    stream.push(" ".join(sentences)), stream.finish()
    return [word_latencies(t.delays, t.source_length, 1)["laal"] for t in stream.pop_sentences()]


def test_a_sentences_lag_does_not_depend_on_the_sentences_before_it():
    assert lags_of(Copying(3), [LONG] * 5, lag=5) == lags_of(Copying(3), [LONG], lag=5) * 5


@pytest.mark.parametrize(("asked", "setting"), [(3, 5), (5, 8), (2, 4), (8, 12)])
def test_a_profile_gives_the_setting_for_a_lag(asked, setting):
    profiled = Copying(lags=((3.0, 5.0), (7.0, 11.0)))
    assert lags_of(profiled, [LONG], lag=asked) == lags_of(Copying(), [LONG], lag=setting)


def test_the_default_rule_writes_a_probable_word_sooner_and_so_after_a_comma():
    sure, unsure = (lags_of(Copying(probability=p), [LONG], lag=5) for p in (0.99, 0.01))
    assert sure < unsure
    with_commas, without = (
        sum(lags_of(Copying(), [text], lag=lag)[0] for lag in (3, 3.5, 4, 4.5))
        for text in (LONG.replace(" w", ", w"), LONG)
    )
    assert with_commas < without
