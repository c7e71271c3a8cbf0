"""CTC-wait's exact loss, against a sum over enumerated paths of the decoder's own steps."""

import itertools

import pytest
import torch
from torch.func import functional_call

from helpers import cells_of, padded, random_lstm, random_multipath, random_sentences
from simulwait.models.native.gated_lstm import DecodingGatedLstm, GatedLstm
from simulwait.models.native.kernels import Kernels
from simulwait.models.native.multipath import DecodingMultipath
from simulwait.text.symbols import EOS, WAIT
from simulwait.training.losses import ctc_wait
from simulwait.training.losses.ctc_wait import Batch, Sample, ctc_wait_terms, log_path_sum

ALPHA = 0.3
KINDS = pytest.mark.parametrize("kind", ["lstm", "transformer"])


def batch_of(sources, targets):
    return Batch(padded(sources), padded([[EOS, *t[:-1]] for t in targets]), padded(targets))


def terms_of(model, *arguments):
    return ctc_wait_terms(cells_of(model), *arguments)[1]


def model_of(seed, kind="lstm", **size):
    if kind == "transformer":
        return random_multipath(kind, seed, 7, torch.float64, family="gated")
    return random_lstm(seed, types=7, dtype=torch.float64, kind=GatedLstm, **size)


def by_hand(model, source, target, smoothing):
    """Each path is walked as decoding would walk it: a step reads a piece, and waits or writes."""
    is_lstm, pieces = isinstance(model, GatedLstm), len(source) - 1
    backbone = DecodingGatedLstm(model, Kernels()) if is_lstm else DecodingMultipath(model)
    backbone.model = model  # The Transformer's own weights, which have gradients.
    memory, _ = backbone.encode(torch.tensor([source]), None)
    plain, charged, surprises = 0, 0, [{} for _ in target]
    for waits in itertools.product([True, False], repeat=pieces):
        if waits.count(False) >= len(target):
            continue
        state, fed, j, chance, late = backbone.start(memory), EOS, 0, 1, 0
        for step in range(waits.count(True) + len(target)):
            i = min(step, pieces)
            scores = backbone.score(torch.tensor([fed]), state, memory, torch.tensor([i + 1]))
            state, wait = scores.state, scores.wait(0).sigmoid()[0] * (i < pieces)
            if i < pieces and waits[i]:
                chance, fed = chance * wait, WAIT
                continue
            log_probs, fed = scores.logits[0].log_softmax(dim=0), target[j]
            chance = chance * (1 - wait) * log_probs[fed].exp()
            surprises[j][i] = -(1 - smoothing) * log_probs[fed] - smoothing * log_probs.mean()
            if fed != EOS:
                late += max(0, min(i, pieces - 1) - j * pieces / (len(target) - 1))
            j += 1
        plain, charged = plain + chance, charged + chance * torch.e ** (-ALPHA * late)
    entropy = sum(sum(cells.values()) / len(cells) for cells in surprises)
    return torch.stack([entropy, -plain.log(), plain.log() - charged.log()])


@pytest.mark.parametrize(
    ("seed", "smoothing", "at_once"), [(0, 0, 2**25), (1, 0.1, 2**25), (2, 0, 1)]
)
@KINDS
def test_each_term_and_its_gradient_equal_the_sum_over_each_sentences_paths(
    kind, seed, smoothing, at_once, monkeypatch
):
    monkeypatch.setattr(ctc_wait, "_SCORES_AT_ONCE", at_once)
    model = model_of(seed, kind)
    sources = [*random_sentences(seed, 5, 4, 7), [EOS], [4, 5, EOS]]
    targets = [*random_sentences(seed + 9, 5, 4, 7), [4, EOS], [EOS]]
    terms = terms_of(model, batch_of(sources, targets), ALPHA, smoothing)
    found = torch.stack(terms[:3])
    expected = sum(by_hand(model, *pair, smoothing) for pair in zip(sources, targets, strict=True))
    torch.testing.assert_close(found, expected)
    gradients = (torch.autograd.grad(x.sum(), list(model.parameters())) for x in (found, expected))
    torch.testing.assert_close(*gradients)


def test_the_sum_over_paths_passes_gradcheck():
    torch.manual_seed(0)
    edges = [torch.randn(3, 4, 5, dtype=torch.float64, requires_grad=True) for _ in range(2)]
    sizes = torch.tensor([4, 2, 0]), torch.tensor([2, 3, 1])
    assert torch.autograd.gradcheck(lambda *scores: log_path_sum(*scores, *sizes), edges)


def test_the_whole_loss_passes_gradcheck():
    """The gate sees the certainty without a gradient, so here it gives that no weight."""
    model, batch = model_of(0, width=2, layers=1), batch_of([[4, 5, 6, EOS]], [[5, 5, EOS]])
    model.gate.certainty.weight.data.zero_()
    model.forward = lambda: sum(terms_of(model, batch, ALPHA, 0.1)[:3])
    weights = {n: p for n, p in model.named_parameters() if "certainty" not in n}

    def loss(*values):
        return functional_call(model, dict(zip(weights, values, strict=True)), ())

    assert torch.autograd.gradcheck(loss, list(weights.values()), fast_mode=True)


@KINDS
def test_an_updates_sample_averages_to_the_whole_loss(kind):
    model, sources, targets = (
        model_of(0, kind),
        random_sentences(0, 4, 3, 7),
        random_sentences(1, 4, 3, 7),
    )
    batch = batch_of(sources, targets)
    whole = terms_of(model, batch, ALPHA)
    samples = [
        Sample(torch.full(batch.target.shape, (n + 0.5) / 12), torch.tensor([n % 4]))
        for n in range(12)
    ]
    parts = [torch.stack(terms_of(model, batch, ALPHA, 0, s)[:3]) for s in samples]
    torch.testing.assert_close(sum(parts) / torch.tensor([12, 3, 3]), torch.stack(whole[:3]))


@pytest.mark.parametrize("odds", [-200, 200])
def test_a_gate_that_is_certain_has_a_finite_loss_on_long_sentences(odds):
    model = model_of(0).float()
    model.gate.decide.bias.data.fill_(odds)
    batch = batch_of([[4] * 60 + [EOS]], [[5] * 20 + [EOS]])
    loss = sum(terms_of(model, batch, 10.0)[:3])
    loss.backward()
    assert loss.isfinite() and all(p.grad.isfinite().all() for p in model.parameters())
