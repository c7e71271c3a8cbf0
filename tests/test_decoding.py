"""The decoders' invariants, on random models."""

import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import MULTIPATH, padded, random_lstm, random_multipath, random_translator, streamed
from simulwait import InputError
from simulwait.decoding.beam import beam_search
from simulwait.decoding.step import LengthLimit
from simulwait.decoding.stream import advance
from simulwait.decoding.trace import Trace
from simulwait.selection import Request
from simulwait.symbols import EOS, PAD, WAIT
from simulwait.translator import begin

SETTINGS = pytest.mark.parametrize(
    "setting",
    [
        ("full", {}),
        ("waitk", {}),
        ("waitk", {"catch_up": True}),
        ("full", {"waitk": 1}),
        ("ctc_wait", {}),
        *itertools.product(MULTIPATH, [{"lag": 2}, {"confidence": 0.5}, {"waitk": 2}]),
    ],
)
SEEDS = st.integers(0, 20)
SENTENCES = st.lists(st.sampled_from("abcdef?"), max_size=9).map(" ".join)


@SETTINGS
@settings(max_examples=5)
@given(SEEDS, st.lists(SENTENCES, min_size=1, max_size=6))
def test_batched_equals_alone_equals_streamed(setting, seed, sentences):
    translator, options = random_translator(setting[0], seed), setting[1]
    for sentence, trace in zip(sentences, translator.translate(sentences, **options), strict=True):
        assert translator.translate([sentence], **options) == [trace]
        assert streamed(translator, sentence, **options) == (
            trace.text.split(),
            trace.delays,
            trace,
        )


@SETTINGS
def test_streams_that_share_their_steps_write_what_each_would_alone(setting):
    """They begin at different times, so that their caches differ in length."""
    translator, options = random_translator(setting[0], seed=1), setting[1]
    sources = ["a b c d e f a b", "f e", "c c d ? e a", "", "b a d", "e f a b"]
    live = [begin(translator, Request(**options)) for _ in sources]
    unsaid = [source.split() for source in sources]
    for turn in range(120):
        for sentence, words in list(zip(live, unsaid, strict=True))[: 1 + turn // 2]:
            if not (sentence.pieces.busy or sentence.pieces.ended):
                sentence.hear(words.pop(0)) if words else sentence.end()
        advance([sentence.pieces for sentence in live])
    assert [sentence.trace for sentence in live] == translator.translate(sources, **options)
    for sentence in live:  # padding is not kept, or it would pass from stream to stream for ever
        grown = [part.size(1) for part in sentence.pieces.encoder_state if part.dim() == 3]
        assert set(grown) <= {sentence.pieces.read}


@SETTINGS
@settings(max_examples=5)
@given(SEEDS, SENTENCES, SENTENCES, SENTENCES)
def test_unread_source_and_its_length_change_nothing_written(setting, seed, prefix, one, other):
    sentences = [f"{prefix} a {one}", f"{prefix} b {other}"]
    traces = random_translator(setting[0], seed).translate(sentences, **setting[1])
    read = len(prefix.split())
    early = [
        [pair for pair in zip(t.pieces, t.piece_delays, strict=True) if pair[1] <= read]
        for t in traces
    ]
    assert early[0] == early[1]


def test_the_random_models_wait_repeat_and_depend_on_their_source():
    """Or the two tests above would prove little."""
    sentences = [" ".join(words) for words in itertools.product("abc", repeat=4)]
    traces = [
        t for seed in range(4) for t in random_translator("ctc_wait", seed).translate(sentences)
    ]
    assert any(t.waits for t in traces) and any(t.repeats for t in traces)
    assert len({t.text for t in traces}) > 40 and any(t.piece_delays[:1] == [1] for t in traces)


@pytest.mark.parametrize("kind", MULTIPATH)
@pytest.mark.parametrize("policy", [{"lag": 2}, {"confidence": 0.5}])
def test_the_random_adaptive_policies_both_read_and_write(kind, policy):
    sentences = [" ".join(words) for words in itertools.product("abc", repeat=4)]
    traces = [
        t for seed in range(4) for t in random_translator(kind, seed).translate(sentences, **policy)
    ]
    assert any(1 < delay < 4 for t in traces for delay in t.piece_delays)
    assert len({t.text for t in traces}) > 20


@pytest.mark.parametrize(("k", "length"), [(1, 6), (3, 6), (3, 3), (5, 2), (3, 1)])
def test_wait_k_has_read_k_plus_j_minus_1(k, length):
    source = " ".join("abcdef"[:length])
    traces = [random_translator("full", seed).translate([source], waitk=k)[0] for seed in range(4)]
    assert any(trace.pieces for trace in traces)
    for trace in traces:
        assert trace.piece_delays == [min(k + j, length) for j in range(len(trace.pieces))]


def test_catch_up_writes_at_the_length_ratio():
    (trace,) = random_translator("waitk").translate(["a b c d e f a b"], catch_up=True)
    assert trace.piece_delays[:6] == [3, 3, 4, 5, 5, 6]


@pytest.mark.parametrize("system", ["full", "waitk", "ctc_wait"])
def test_odd_sources_end_even_if_the_model_never_would(system):
    translator = random_translator(system)
    output = translator._backbone.output
    translator._backbone.output = lambda x: output(x).index_fill(1, torch.tensor([EOS]), -1e9)
    empty, blank, one, unknown = translator.translate(["", " \t", "a", "☃ 𠮷 <wait> </s>"])
    assert empty == blank and (empty.text, empty.delays) == ("", [])
    assert (len(one.pieces), len(unknown.pieces)) == (23, 32)
    assert len(unknown.source_pieces) == 4


@pytest.mark.parametrize("kind", MULTIPATH)
def test_a_policy_that_never_reads_is_cut_off_all_the_same(kind):
    translator, model = random_translator(kind), random_multipath(kind).requires_grad_(False)
    model.output.bias[EOS] = -1e9
    translator._backbone = model.for_decoding()
    policy = {"policy": lambda now: now.read < 0}
    (trace,) = translator.translate(["a b c"], **policy)
    assert trace.piece_delays == [1] * 23 + [2] * 3 + [3] * 3
    assert streamed(translator, "a b c", **policy)[2] == trace


def test_streams_share_a_translator():
    translator, sentences = random_translator("ctc_wait"), ["a b c d", "f e d c"]
    streams = [translator.stream() for _ in sentences]
    for words in zip(*map(str.split, sentences), strict=True):
        for stream, word in zip(streams, words, strict=True):
            stream.push(word)
    for stream in streams:
        stream.finish()
    assert [stream.trace for stream in streams] == translator.translate(sentences)
    with pytest.raises(InputError, match="finished"):
        streams[0].push("a")


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_finds_the_best_of_all_short_translations(seed):
    backbone = random_lstm(seed, types=6).requires_grad_(False).for_decoding()
    sources = [[4, 5, 4, EOS], [5, EOS]]

    def mean_log_prob(source, tokens):
        memory, _ = backbone.encode(torch.tensor([source]), None)
        state, total, seen = backbone.start(memory), 0.0, torch.tensor([len(source)])
        for previous, token in itertools.pairwise([EOS, *tokens, EOS]):
            logits, state, _ = backbone.score(torch.tensor([previous]), state, memory, seen)
            logits[0, [WAIT, PAD]] = -torch.inf
            total += float(logits.log_softmax(dim=1)[0, token])
        return total / (len(tokens) + 1)

    everything = [list(t) for n in range(4) for t in itertools.product([3, 4, 5], repeat=n)]
    paths = beam_search(backbone, padded(sources), 40, LengthLimit(0, 3))
    for source, path in zip(sources, paths, strict=True):
        assert path.tokens == max(everything, key=lambda tokens, s=source: mean_log_prob(s, tokens))


@pytest.mark.parametrize(
    ("system", "options", "message"),
    [
        ("ctc_wait", {"waitk": 3}, "decides by itself"),
        ("full", {"waitk": 0}, "at least 1"),
        ("full", {"catch_up": True}, "needs --waitk"),
        ("waitk", {"beam": 4}, "full-sentence"),
        ("waitk", {"lag": 3}, "needs a multipath model"),
        ("lstm", {"lag": 0.5}, "at least 1"),
        ("lstm", {"lag": float("nan")}, "at least 1"),
        ("lstm", {"confidence": 50}, "from 0 to 1"),
        ("lstm", {"lag": 3, "waitk": 3}, "give one"),
        ("lstm", {"beam": 4}, "full-sentence"),
        ("lstm", {"policy": lambda now: True}, "bool tensor"),
    ],
)
def test_a_setting_that_makes_no_sense_is_refused(system, options, message):
    with pytest.raises(InputError, match=message):
        random_translator(system).translate(["a"], **options)


def test_a_trace_shows_its_waits_under_the_source():
    trace = Trace(
        "i eat it", "", "word", [], ["i", "eat", "it"], ["私", "は", "x"], [1, 3, 3], 1, 0
    )
    assert trace.table() == "read   i   eat  it\nwrite  私  w    は x"
