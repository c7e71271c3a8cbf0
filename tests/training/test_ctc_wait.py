"""CTC-wait's exact loss, against a sum over enumerated paths of the decoder's own steps."""

import itertools

import pytest
import torch
from torch.func import functional_call

from helpers import padded, random_lstm, random_multipath, random_sentences
from simulwait.networks.kernels import Kernels
from simulwait.networks.losses import ctc_wait
from simulwait.networks.losses.ctc_wait import Batch, Sample, exact_terms, sampled_terms
from simulwait.networks.losses.lattice import MISTAKE, greedy_path, lateness, log_path_sum
from simulwait.networks.lstm import GatedLstm
from simulwait.networks.lstm_decoding import DecodingGatedLstm
from simulwait.networks.multipath import DecodingMultipath
from simulwait.text.symbols import EOS, WAIT

ALPHA = 0.3
KINDS = pytest.mark.parametrize("kind", ["lstm", "transformer"])
PACES = pytest.mark.parametrize("pace", ["paper", "free"])


def batch_of(sources, targets):
    return Batch(padded(sources), padded([[EOS, *t[:-1]] for t in targets]), padded(targets))


def costs_of(batch, alpha=ALPHA):
    return alpha * lateness(batch.source, batch.target, torch.float64)


def terms_of(model, batch, pace, *settings):
    return torch.stack(sampled_terms(model, batch, costs_of(batch), pace, *settings).terms)


def model_of(seed, kind="lstm", **size):
    if kind == "transformer":
        return random_multipath(kind, seed, 7, torch.float64, family="gated")
    return random_lstm(seed, types=7, dtype=torch.float64, kind=GatedLstm, **size)


def paths(pieces, length, pace):
    """Each path as the position at which it writes each target token. The last token is </s>."""
    for path in itertools.combinations_with_replacement(range(pieces + 1), length - 1):
        if pace == "free" or all(a < b or a == pieces for a, b in itertools.pairwise(path)):
            yield [*path, pieces]


def by_hand(model, source, target, smoothing, pace, by_mistakes=False):
    """Each path is walked as decoding would walk it: a step waits or writes."""
    is_lstm, pieces = isinstance(model, GatedLstm), len(source) - 1
    backbone = DecodingGatedLstm(model, Kernels()) if is_lstm else DecodingMultipath(model)
    backbone.model = model  # The Transformer's own weights, which have gradients.
    memory, _ = backbone.encode(torch.tensor([source]), None)
    plain, charged, losses = 0, 0, [{} for _ in target]
    expected = torch.zeros(2, dtype=torch.float64)
    for path in paths(pieces, len(target), pace):
        state, fed, i, j, probability, late = backbone.start(memory), EOS, 0, 0, 1, 0
        taken, wrong = 1, 0  # The probability of the gate's decisions alone, and the wrong pieces.
        while j < len(target):
            scores = backbone.score(torch.tensor([fed]), state, memory, torch.tensor([i + 1]))
            state, wait = scores.state, scores.wait(0, slice(None)).sigmoid()[0] * (i < pieces)
            if i < path[j]:
                probability, fed, i = probability * wait, WAIT, i + 1
                taken = taken if target[j] == EOS else taken * wait  # </s> has no choice.
                continue
            log_probs, fed = scores.logits[0].log_softmax(dim=0), target[j]
            probability = probability * (1 - wait) * log_probs[fed].exp()
            diagonal = j * pieces / max(1, len(target) - 1)
            if pace == "paper" or i >= diagonal - 1:
                losses[j][i] = -(1 - smoothing) * log_probs[fed] - smoothing * log_probs.mean()
            if fed != EOS:
                late += max(0, min(i, pieces - 1) - diagonal)
                taken, wrong = taken * (1 - wait), wrong + int(log_probs.argmax() != fed)
            i, j = min(i + (pace == "paper"), pieces), j + 1
        plain, charged = plain + probability, charged + probability * torch.e ** (-ALPHA * late)
        expected = expected + taken * expected.new_tensor([MISTAKE * wrong, ALPHA * late])
    entropy = sum(sum(cells.values()) / len(cells) for cells in losses)
    if pace == "free":  # Half of it is for the whole source.
        entropy = (entropy + sum(cells[pieces] for cells in losses)) / 2
    if by_mistakes:
        return torch.stack([entropy, *expected])
    return torch.stack([entropy, -plain.log(), plain.log() - charged.log()])


def assert_same_with_gradients(model, *two):
    torch.testing.assert_close(*two)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), [*model.parameters()]) for x in two))


def odd_pairs(seed):
    sources = [*random_sentences(seed, 5, 4, 7), [EOS], [4, 5, EOS]]
    return sources, [*random_sentences(seed + 9, 5, 3, 7), [4, EOS], [EOS]]


@pytest.mark.parametrize(("seed", "smoothing"), [(0, 0), (1, 0.1)])
@KINDS
@PACES
def test_each_plain_term_and_its_gradient_equal_the_sum_over_each_sentences_paths(
    kind, pace, seed, smoothing
):
    model, (sources, targets) = model_of(seed, kind), odd_pairs(seed)
    batch = batch_of(sources, targets)
    found = torch.stack(exact_terms(model, batch, costs_of(batch), pace, smoothing))
    pairs = zip(sources, targets, strict=True)
    expected = sum(by_hand(model, *pair, smoothing, pace) for pair in pairs)
    assert_same_with_gradients(model, found, expected)


@pytest.mark.parametrize(("smoothing", "at_once"), [(0, 2**25), (0.1, 2**25), (0, 1)])
@KINDS
@PACES
def test_the_tuned_loss_equals_the_plain_one(kind, pace, smoothing, at_once, monkeypatch):
    monkeypatch.setattr(ctc_wait, "_SCORES_AT_ONCE", at_once)
    model, batch = model_of(2, kind), batch_of(*odd_pairs(2))
    plain = torch.stack(exact_terms(model, batch, costs_of(batch), pace, smoothing))
    assert_same_with_gradients(model, terms_of(model, batch, pace, smoothing), plain)


@pytest.mark.parametrize("at_once", [2**25, 1])
@KINDS
def test_the_expected_mistakes_are_those_of_every_path_and_train_the_gate_alone(
    kind, at_once, monkeypatch
):
    monkeypatch.setattr(ctc_wait, "_SCORES_AT_ONCE", at_once)
    model, (sources, targets) = model_of(1, kind), odd_pairs(1)
    batch, pairs = batch_of(sources, targets), zip(sources, targets, strict=True)
    expected = sum(by_hand(model, *pair, 0, "free", by_mistakes=True) for pair in pairs)
    gate = list(model.gate.parameters())
    slopes = torch.autograd.grad(expected[1:].sum(), gate)
    torch.testing.assert_close(terms_of(model, batch, "free", 0, None, True), expected)
    for sample in None, Sample(torch.zeros(batch.target.shape), torch.arange(len(sources))):
        model.zero_grad()
        terms_of(model, batch, "free", 0, sample, True)[1:].sum().backward()
        torch.testing.assert_close(tuple(weight.grad for weight in gate), slopes)
        learning = [n for n, p in model.named_parameters() if p.grad is not None and p.grad.any()]
        assert learning and all(name.startswith("gate.") for name in learning)


@PACES
def test_the_sum_over_paths_passes_gradcheck(pace):
    torch.manual_seed(0)
    edges = [torch.randn(3, 4, 5, dtype=torch.float64, requires_grad=True) for _ in range(2)]
    sizes = torch.tensor([4, 2, 0]), torch.tensor([2, 3, 1])
    assert torch.autograd.gradcheck(lambda *scores: log_path_sum(*scores, *sizes, pace), edges)


@PACES
def test_the_whole_loss_passes_gradcheck(pace):
    """The gate sees the certainty without a gradient, so here it gives that no weight."""
    model, batch = model_of(0, width=2, layers=1), batch_of([[4, 5, 6, EOS]], [[5, 5, EOS]])
    model.gate.certainty.weight.data.zero_()
    model.forward = lambda: terms_of(model, batch, pace, 0.1).sum()
    weights = {n: p for n, p in model.named_parameters() if "certainty" not in n}

    def loss(*values):
        return functional_call(model, dict(zip(weights, values, strict=True)), ())

    assert torch.autograd.gradcheck(loss, list(weights.values()), fast_mode=True)


@KINDS
@pytest.mark.parametrize(("pace", "mistakes"), [("paper", False), ("free", False), ("free", True)])
def test_an_updates_sample_averages_to_the_whole_loss(kind, pace, mistakes):
    model = model_of(0, kind)
    batch = batch_of(random_sentences(0, 4, 3, 7), random_sentences(1, 4, 3, 7))
    samples = [
        Sample(torch.full(batch.target.shape, (n + 0.5) / 24), torch.tensor([n % 4]))
        for n in range(24)
    ]
    parts = sum(terms_of(model, batch, pace, 0, sample, mistakes) for sample in samples)
    whole = terms_of(model, batch, pace, 0, None, mistakes)
    torch.testing.assert_close(parts / torch.tensor([24, 6, 6]), whole)


@pytest.mark.parametrize("odds", [-200, 200])
@PACES
def test_a_gate_that_is_certain_has_a_finite_loss_on_long_sentences(odds, pace):
    model = model_of(0).float()
    model.gate.decide.bias.data.fill_(odds)
    batch = batch_of([[4] * 60 + [EOS]], [[5] * 20 + [EOS]])
    loss = sum(sampled_terms(model, batch, costs_of(batch, 10).float(), pace).terms)
    loss.backward()
    assert loss.isfinite() and all(p.grad.isfinite().all() for p in model.parameters())


@pytest.mark.parametrize(("rate", "expected"), [(1, [2, 3, 5, 5]), (0, [2, 2, 2, 5])])
def test_the_greedy_path_waits_wherever_the_odds_say_so(rate, expected):
    odds = torch.tensor([[1, -1, 1, 1, 1], [1, -1, -1, 1, 1], [-1, -1, 1, 1, 1], [-1] * 5])
    source, target = torch.tensor([[4, 4, 4, 4, EOS]]), torch.tensor([[4, 4, 4, EOS]])
    assert greedy_path(odds.unsqueeze(0), source, target, rate).tolist() == [expected]
