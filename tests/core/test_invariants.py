"""What holds for every model under every policy, on random models."""

import itertools
import math
import random

import pytest

from helpers import MULTIPATH, random_translator, streamed
from simulwait import InputError, policies
from simulwait.core.batching import advance


def own_policy(now):
    return [
        len(d) < 3 or d[:1] != last[:1] for d, last in zip(now.draft, now.last_draft, strict=True)
    ]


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
        ("ctc_wait", {}),
        ("waitk", {"lag": 3}),
        ("bidirectional", {"lag": 3}),
        *itertools.product(["waitk", "ctc_wait", *MULTIPATH, "bidirectional"], FOR_ANY),
        *itertools.product(["ctc_wait", *MULTIPATH], LAGS),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
TEXTS = ["a b c d e f a", "f e", "", "c c x e ! a d", "b"]


def test_every_policy_is_tried():
    assert {name for options in FOR_ANY + LAGS for name in options} == {*policies.OPTIONS, "beam"}


@SETTINGS
def test_batched_equals_streamed_equals_served_and_nothing_is_taken_back(system, options):
    """The served streams begin at different times, so that their caches differ in length."""
    translator = random_translator(system, seed=1)
    traces = translator.translate(TEXTS, **options)
    for text, trace in zip(TEXTS, traces, strict=True):
        assert streamed(translator, text, **options) == (trace.text.split(), trace.delays, trace)
    streams, unsaid = [translator.stream(**options) for _ in TEXTS], [t.split() for t in TEXTS]
    for turn in itertools.count():
        for stream, words in list(zip(streams, unsaid, strict=True))[: 1 + turn // 2]:
            if not stream.busy:
                stream.take()
                if not stream.closed:
                    stream.feed(words.pop(0)) if words else stream.close()
        if all(stream.closed and not stream.busy for stream in streams):
            break
        advance(streams)
    for stream, trace in zip(streams, traces, strict=True):
        stream.take()
        assert stream.trace == trace


@SETTINGS
def test_unread_source_and_its_length_change_nothing_written(system, options):
    rng = random.Random(str(options.keys()))
    prefix = " ".join(rng.choices("abcdef", k=6))
    texts = [f"{prefix} a", f"{prefix} b c d e", f"{prefix} f f"]
    traces = random_translator(system, seed=2).translate(texts, **options)
    timed = [zip(trace.pieces, trace.piece_delays, strict=True) for trace in traces]
    early = [[pair for pair in pairs if pair[1] <= 6] for pairs in timed]
    assert early[0] == early[1] == early[2]


@pytest.mark.parametrize(
    ("system", "options"),
    [
        ("ctc_wait", {}),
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
    assert short._live[0].path.cache.state[-1].size(1) <= 2


def test_a_finished_stream_takes_no_more():
    stream = random_translator("waitk").stream()
    stream.finish()
    with pytest.raises(InputError, match="finished"):
        stream.push("a")
