"""The invariants of docs/architecture.md, as assertions that any translator can be put through."""

import itertools
import math

from helpers import random_translator, streamed
from simulwait.core.batching import advance


def drafting_translator(system):
    """The first random model that has a draft after "a b". Some would only ever end there."""
    for seed in range(1, 20):
        stream = (translator := random_translator(system, seed)).stream(lag=math.inf)
        stream.push("a b")
        if stream.draft:
            return translator
    raise AssertionError(f"no random {system} drafts")


def served(translator, requests):
    """The trace of each (text, options), as a server makes them: a word and a step at a time.
    The streams begin at different times, so that their caches differ in length."""
    streams = [translator.stream(**options) for _, options in requests]
    unsaid, given = [text.split() for text, _ in requests], [[] for _ in requests]
    for turn in itertools.count():
        for n, (stream, words) in enumerate(zip(streams, unsaid, strict=True)):
            if turn >= 2 * (n % 5) and not stream.busy:
                given[n] += stream.take()
                if not stream.closed:
                    stream.feed(words.pop(0)) if words else stream.close()
        if all(stream.closed and not stream.busy for stream in streams):
            break
        advance(streams)
    for stream, units in zip(streams, given, strict=True):
        assert "".join(units + stream.take()) == stream.trace.text.replace(" ", "")
    return [stream.trace for stream in streams]


def assert_batched_equals_streamed_and_served(translator, texts, each, alone=None):
    """Under ``each`` set of options; all are served at once. The first texts are also streamed
    ``alone``. Returns the traces of each set."""
    batched = [translator.translate(texts, **options) for options in each]
    for options, traces in zip(each, batched, strict=True):
        for text, trace in zip(texts[:alone], traces, strict=False):
            units, delays, whole = streamed(translator, text, **options)
            assert (delays, whole) == (trace.delays, trace), options
            assert "".join(units) == trace.text.replace(" ", ""), "a unit was taken back"
    requests = [(text, options) for options in each for text in texts]
    assert served(translator, requests) == [trace for traces in batched for trace in traces]
    return batched


def assert_no_peeking(traces, shared):
    """The sources have their first ``shared`` pieces in common, and differ after them."""
    timed = [zip(trace.pieces, trace.piece_delays, strict=True) for trace in traces]
    early = [[pair for pair in pairs if pair[1] <= shared] for pairs in timed]
    assert all(own == early[0] for own in early)
