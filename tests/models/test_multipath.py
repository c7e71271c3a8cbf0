"""A multipath model from the real fairseq-train, under each of its policies."""

import json
import math
import re
from statistics import fmean

import pytest
import torch

import simulwait as package
from helpers import ROOT, refusal, simulwait, write_lines
from simulwait.networks.checkpoint import read_checkpoint
from simulwait.scoring.latency import word_latencies
from simulwait.text.reading import read_lines


def mean_laal(model, toy, **policy):
    traces = package.load(model).translate(
        read_lines(toy / "valid.en"), split=False, checks=False, **policy
    )
    return fmean(
        word_latencies(trace.delays, len(trace.source.split()), len(reference.split()))["laal"]
        for trace, reference in zip(traces, read_lines(toy / "valid.ja"), strict=True)
    )


def test_the_lattice_criterion_trains_the_head_alone(trained):
    before, after = (read_checkpoint(trained(s))[1]["model"] for s in ("multipath", "lattice"))
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed == {name for name in before if name.startswith("core.head.")}


def test_each_calibrated_lag_is_the_laal_that_it_gives(trained, toy):
    model = trained("lattice")
    card = read_checkpoint(model)[0]
    lags = [*(lag for lag, _ in card.lags), card.mean_source_length]
    assert lags[0] + 1 < lags[-2] <= lags[-1]
    distinct = [lag for lag in lags if lags.count(lag) == 1 and 1 <= lag <= 0.7 * lags[-1]]
    assert len(distinct) > 1
    for lag in distinct:
        assert mean_laal(model, toy, lag=lag) == pytest.approx(lag)
    assert mean_laal(model, toy, lag=100) == mean_laal(model, toy, lag=math.inf) == lags[-1]


def test_a_translator_without_a_head_takes_a_confidence_and_a_lag(trained, toy):
    model = trained("multipath")
    lags = [mean_laal(model, toy, confidence=p) for p in (0, 0.5, 1)]
    assert lags[0] < lags[1] < lags[2] <= mean_laal(model, toy)
    assert mean_laal(model, toy, lag=2) < mean_laal(model, toy, lag=5) < mean_laal(model, toy)


def test_the_manuals_policy_runs_and_keeps_its_promise(trained, toy, tmp_path, capsys):
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.S
    )
    policy = write_lines(tmp_path / "margin.py", [code for code in blocks if "should_read" in code])
    flags = "translate --format jsonl --model", trained("multipath"), "--input", toy / "test.en"
    simulwait(*flags, "--policy", policy)
    traces = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    ahead = {read - j for trace in traces for j, read in enumerate(trace["piece_delays"])}
    assert max(ahead) == 5 and len(ahead) > 2

    assert "should_read" in refusal(*flags, "--policy", write_lines(tmp_path / "empty.py", []))
    assert "No such file" in refusal(*flags, "--policy", tmp_path / "absent.py")
