"""What holds for every model under every policy, on random models."""

import itertools
import math
import random

import pytest

import simulwait
from helpers import MULTIPATH, random_translator
from invariants import assert_batched_equals_streamed_and_served, assert_no_peeking
from simulwait import InputError, policies
from simulwait.core.batching import advance


def own_policy(now):
    return [
        len(d) < 3 or d[:1] != last[:1] for d, last in zip(now.draft, now.last_draft, strict=True)
    ]


GATED = ["ctc_wait", "transformer_ctc_wait", "ctc_wait_free", "transformer_ctc_wait_free"]
FOR_ANY = [
    {"lag": math.inf},
    {"waitk": 1},
    {"waitk": 2, "catch_up": True},
    {"confidence": 0.5},
    {"hold": 2},
    {"agree": 2},
    {"policy": own_policy},
    {"waitk": 3, "beam": 3},
    {"hold": 1, "beam": 2},
]
LAGS = [{"lag": 2}, {"lag": 4.5}, {"lag": 5.5}, {"lag": 2, "beam": 2}, {"alignatt": 1}]
SETTINGS = pytest.mark.parametrize(
    ("system", "options"),
    [
        ("ctc_wait_rollout", {}),
        *itertools.product(GATED, [{}]),
        ("waitk", {"lag": 3}),
        ("bidirectional", {"lag": 3}),
        *itertools.product(["waitk", *GATED, *MULTIPATH, "bidirectional"], FOR_ANY),
        *itertools.product([*GATED, *MULTIPATH], LAGS),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
TEXTS = ["a b c d e f a", "f e", "", "c c x e ! a d", "b"]


def test_every_policy_is_tried():
    assert {name for options in FOR_ANY + LAGS for name in options} == {*policies.OPTIONS, "beam"}


@SETTINGS
def test_batched_equals_streamed_equals_served_and_nothing_is_taken_back(system, options):
    assert_batched_equals_streamed_and_served(random_translator(system, seed=1), TEXTS, [options])


@pytest.mark.parametrize("system", ["fairseq_waitk", "fairseq_mma_h", "fairseq_mma_il"])
def test_they_hold_for_fairseqs_baselines_which_have_one_policy(trained, system):
    texts = ["he runs .", "today ken buys red shoes .", "today ken buys old cars and runs ."]
    translator = simulwait.load(trained(system))
    (traces,) = assert_batched_equals_streamed_and_served(translator, texts, [{}])
    assert_no_peeking(traces[1:], len(translator.model.card.source.pieces("today ken buys")))


@SETTINGS
def test_unread_source_and_its_length_change_nothing_written(system, options):
    rng = random.Random(str(options.keys()))
    prefix = " ".join(rng.choices("abcdef", k=6))
    texts = [f"{prefix} a", f"{prefix} b c d e", f"{prefix} f f"]
    traces = random_translator(system, seed=2).translate(texts, **options)
    assert_no_peeking(traces, 6)


@pytest.mark.parametrize(
    ("system", "options"),
    [
        ("ctc_wait", {}),
        ("ctc_wait_free", {}),
        ("ctc_wait_rollout", {}),
        ("bidirectional", {"confidence": 0.5}),
        ("bidirectional", {"policy": own_policy}),
        *itertools.product(MULTIPATH, [{"lag": 2}, {"confidence": 0.5}, {"hold": 2}]),
    ],
)
def test_the_random_models_both_wait_and_write_and_depend_on_their_source(system, options):
    """Or the tests above would prove little."""
    texts = [" ".join([*words, "d", "e"]) for words in itertools.product("abc", repeat=3)]
    traces = [
        t for seed in range(4) for t in random_translator(system, seed).translate(texts, **options)
    ]
    assert any(trace.waits for trace in traces) and len({trace.text for trace in traces}) > 6
    assert any(1 < delay < 5 for trace in traces for delay in trace.piece_delays)


def test_padding_does_not_pass_from_stream_to_stream():
    translator = random_translator("transformer")
    long, short = translator.stream(waitk=1), translator.stream(waitk=1)
    long.push("a b c d e f")
    short.push("a")
    for stream in long, short:
        stream.feed("b")
    advance([long, short])
    assert short._live[0].hypothesis.cache.state[-1].size(1) <= 2


def test_a_finished_stream_takes_no_more():
    stream = random_translator("waitk").stream()
    stream.finish()
    with pytest.raises(InputError, match="finished"):
        stream.push("a")
