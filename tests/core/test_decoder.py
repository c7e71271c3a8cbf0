"""The rules that all policies share, the search, and the draft."""

import itertools
import math

import pytest
import torch

from bidirectional import NAMES, SOURCE_END, TARGET_END, TYPES, Bidirectional
from helpers import random_translator
from invariants import drafting_translator
from simulwait.core.batching import advance
from simulwait.core.decoder import Decoder
from simulwait.core.model import Prediction, Prefix
from simulwait.core.search import Beam
from simulwait.core.trace import Trace
from simulwait.scoring.latency import paper_latency
from simulwait.translation.translator import Translator


class Scripted(Bidirectional):
    """``script(read, target)`` names the best token. The second best is always f."""

    def __init__(self, script):
        self.script = script

    def predict(self, prefixes):
        best = [self.script(len(p.source), "".join(NAMES[t] for t in p.target)) for p in prefixes]
        logits = 9 * torch.eye(TYPES)[[NAMES.index(name) for name in best]]
        return Prediction(logits + torch.eye(TYPES)[NAMES.index("f")], [None] * len(best))


def scripted(script, text, **options):
    (trace,) = Translator(Scripted(script)).translate([text], **options)
    return trace.text.replace(" ", ""), trace.delays


def test_wait_k_reads_on_at_an_early_end():
    def script(read, target):
        return "ab$"[len(target)] if read >= 4 or not target else "$"

    assert scripted(script, "a a a a a a", waitk=1) == ("ab", [1, 4])


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("system", ["waitk", "lstm", "transformer", "bidirectional"])
def test_the_papers_latency_of_wait_k_is_k_in_every_sentence(system, k):
    texts = [" ".join(words) * 3 for words in itertools.product(["a ", "b ", "e "], repeat=3)]
    traces = random_translator(system).translate(texts, waitk=k)
    assert {paper_latency(trace) for trace in traces} == {k}


def test_a_read_at_an_early_end_is_not_a_wait_of_the_policy():
    model = Scripted(lambda read, target: "ab$"[len(target)] if read >= 4 or not target else "$")
    (trace,) = Translator(model).translate(["a a a a a a"], waitk=1)
    assert (trace.piece_delays, trace.forced_waits, paper_latency(trace)) == ([1, 4], 2, 1)


@pytest.mark.parametrize("system", ["waitk", "ctc_wait", "lstm", "transformer", "bidirectional"])
def test_wait_k_and_the_same_schedule_as_a_users_policy_write_the_same(system):
    texts = [" ".join(words) * 2 for words in itertools.product(["a ", "b ", "e "], repeat=3)]
    translator = random_translator(system)
    found = (
        [(t.text, t.delays) for t in translator.translate(texts, **options)]
        for options in ({"waitk": 2}, {"policy": lambda now: now.read < 2 + now.written})
    )
    assert next(found) == next(found)


@pytest.mark.parametrize("beam", [1, 2])
def test_no_sentence_has_an_empty_translation(beam):
    assert scripted(lambda read, target: "$", "a b", waitk=1, beam=beam) == ("f", [2])


@pytest.mark.parametrize("beam", [1, 2])
def test_a_translation_that_runs_on_loses_its_loop(beam):
    assert (
        scripted(lambda _, t: "ab"[len(t)] if len(t) < 2 else "cd"[len(t) % 2], "a", beam=beam)[0]
        == "abcd"
    )


def test_a_loop_before_the_end_reads_on_and_a_repeat_that_ends_is_kept():
    never = {"policy": lambda now: [False] * len(now)}
    assert scripted(lambda *_: "a", "a b c", **never) == ("aaa", [1, 1, 1])
    assert scripted(lambda _, target: "$" if len(target) == 6 else "a", "a b c")[0] == "aaaaaa"


def test_a_policy_that_never_reads_is_given_source_at_the_pace_of_the_length_limit():
    def babble(read, target):  # the Thue-Morse sequence, which has no phrase three times in a row
        return "ab"[len(target).bit_count() % 2]

    delays = scripted(babble, "a b c", policy=lambda now: now.read < 0)[1]
    assert delays[:29] == [1] * 23 + [2] * 3 + [3] * 3 and len(delays) == 29


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_beam_finds_the_best_of_all_short_drafts(seed):
    model, source = Bidirectional(seed), [1, 2, SOURCE_END]

    @torch.no_grad()
    def mean_log_prob(tokens):
        logits = model.predict(
            [Prefix(source, [3, *tokens[:n]], None) for n in range(len(tokens))]
        )[0]
        return logits[:, :7].log_softmax(dim=1)[range(len(tokens)), tokens].mean()

    drafts = [(TARGET_END,), *itertools.product(range(1, 7), range(7))]
    with torch.no_grad():
        (found,) = Beam(50)(model, [Prefix(source, [3], None)], [2])
    assert found.tokens == max(drafts, key=mean_log_prob)


@pytest.mark.parametrize("system", ["waitk", "ctc_wait", "transformer", "bidirectional"])
def test_the_draft_is_what_would_be_written_next_and_asking_changes_nothing(system):
    translator, words = drafting_translator(system), ["a", "b", "c", "d", "e"]
    stream, drafts = translator.stream(lag=math.inf), []
    for count, word in enumerate(words, 1):
        assert stream.push(word) == []
        drafts.append(stream.draft)
        eager = translator.stream(policy=lambda now, count=count: now.read < count)
        written = eager.push(" ".join(words[:count]))
        shared = min(len(written), len(drafts[-1]))
        assert drafts[-1][:shared] == written[:shared] and bool(written) == bool(drafts[-1])
    stream.finish()
    assert any(drafts) and stream.draft == []
    assert [stream.trace] == translator.translate([" ".join(words)], lag=math.inf)


def test_a_trace_shows_its_waits_under_the_source():
    trace = Trace("i eat it", "", "word", [], 3, ["i", "eat", "it"], ["私", "は", "x"], [1, 3, 3])
    assert trace.table() == "read   i   eat  it\nwrite  私  w    は x"


@pytest.mark.parametrize("system", ["ctc_wait", "ctc_wait_free", "lstm", "transformer"])
def test_different_policies_share_their_steps_and_write_what_each_writes_alone(system, monkeypatch):
    translator, texts = random_translator(system, seed=1), ["a b c d e f a", "f e", "c c e a d"]
    each = [{"lag": 1.5}, {"lag": 3}, {"confidence": 0.5}, {"waitk": 2}, {"lag": math.inf}]
    each = [options | {"checks": False} for options in each]
    steps, step = [], Decoder.step
    monkeypatch.setattr(Decoder, "step", lambda *given: steps.append(1) or step(*given))
    alone, counts = [], []
    for options in each:
        alone.append(translator.translate(texts, split=False, **options))
        counts.append(len(steps))
        steps.clear()
    assert translator.sweep(texts, each) == alone and len(steps) == max(counts)


def test_the_answers_of_all_policies_are_read_from_the_device_at_once(monkeypatch):
    translator, sizes, tolist = random_translator("ctc_wait"), [], torch.Tensor.tolist

    def counting(tensor):
        sizes.extend([len(tensor)] * (tensor.dtype == torch.bool))
        return tolist(tensor)

    streams = [translator.stream(lag=lag, checks=False) for lag in (1, 2, 3)]
    for stream in streams:
        stream.feed("a b c")
    monkeypatch.setattr(torch.Tensor, "tolist", counting)
    advance(streams)
    assert sizes == [3]
