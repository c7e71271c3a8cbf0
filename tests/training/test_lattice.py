"""The sum over all read/write paths, against enumeration, and the translators under it."""

import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from helpers import MULTIPATH, padded, random_multipath, random_sentences
from simulwait.networks.kernels.attention import as_bias, attention
from simulwait.networks.losses.lattice import felt_lag, policy_probabilities
from simulwait.networks.losses.multipath import (
    path_logits,
    policy_cost,
    random_visible,
    score_lattice,
)
from simulwait.networks.multipath import DecodingMultipath
from simulwait.networks.multipath_onnx import OnnxTransformer
from simulwait.scoring.latency import word_latencies
from simulwait.text.symbols import EOS, WAIT

KINDS = pytest.mark.parametrize("kind", MULTIPATH)


def every_path(odds, positions):
    """(where each piece is written, the path's probability), for log odds of reading [J, S]."""
    read = odds.sigmoid()
    for path in itertools.combinations_with_replacement(range(positions), len(odds)):
        chance = 1.0
        for j, (start, stop) in enumerate(itertools.pairwise([0, *path])):
            chance *= read[j, start:stop].prod() * (1 - read[j, stop] * (stop < positions - 1))
        yield path, chance


def felt_on_path(behind, surplus):
    extremes = (itertools.accumulate(behind, pick) for pick in (max, min))
    return [most + surplus * min(3, max(0, -least)) for most, least in zip(*extremes, strict=True)]


def batch(seed, count=3, longest=3):
    sources, targets = (random_sentences(seed + n, count, longest) for n in range(2))
    return (
        sources,
        targets,
        padded(sources),
        padded([[EOS, *t[:-1]] for t in targets]),
        padded(targets),
    )


@given(st.integers(0, 99), st.integers(1, 4), st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_the_probabilities_are_sums_over_paths(seed, pieces, positions):
    torch.manual_seed(seed)
    odds = 4 * torch.randn(len(positions), pieces, 4, dtype=torch.float64)
    expected = torch.zeros_like(odds)
    for row, count in enumerate(positions):
        for path, chance in every_path(odds[row], count):
            expected[row, range(pieces), path] += chance
    torch.testing.assert_close(policy_probabilities(odds, torch.tensor(positions)), expected)


@given(st.integers(0, 99), st.integers(1, 5), st.lists(st.integers(2, 5), min_size=1, max_size=3))
def test_the_felt_lag_is_a_mean_over_paths(seed, pieces, positions):
    torch.manual_seed(seed)
    odds = 4 * torch.randn(len(positions), pieces, 5, dtype=torch.float64)
    expected = torch.zeros_like(odds[..., 0])
    for row, count in enumerate(positions):
        for path, chance in every_path(odds[row], count):
            behind = torch.tensor(path).clamp(max=count - 2) - torch.arange(pieces)
            expected[row] += chance * torch.tensor(felt_on_path(behind.tolist(), 0.5))
    torch.testing.assert_close(felt_lag(odds, torch.tensor(positions), 0.5), expected)


@pytest.mark.parametrize("waits", [0, 7, 30, 59])
def test_a_long_sentences_felt_lag_is_within_a_level(waits):
    odds = torch.where(torch.arange(61) < waits, 30.0, -30.0).expand(1, 5, 61)
    assert (felt_lag(odds, torch.tensor([61])) - waits).abs().max() <= 2


@pytest.mark.parametrize("delays", [[2, 3, 4, 5], [1, 1, 5, 5, 5], [5, 5, 5, 5, 5, 5, 5]])
def test_the_whole_felt_lag_of_these_paths_is_their_atd_less_a_step(delays):
    odds = torch.where(torch.arange(6) < torch.tensor(delays).unsqueeze(1) - 1, 30.0, -30.0)
    found = felt_lag(odds.unsqueeze(0), torch.tensor([6]), 1).mean()
    assert found + 1 == pytest.approx(word_latencies(delays, 5, len(delays))["atd"], abs=1e-3)


def test_the_probabilities_pass_gradcheck():
    torch.manual_seed(0)
    odds = torch.randn(2, 3, 4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: policy_probabilities(x, torch.tensor([4, 2])), odds)


def test_a_long_and_decided_policy_loses_no_probability():
    torch.manual_seed(0)
    odds = (15 * torch.randn(4, 60, 61)).requires_grad_()
    probabilities = policy_probabilities(odds, torch.tensor([61, 61, 30, 1]))
    torch.testing.assert_close(probabilities.sum(dim=2), torch.ones(4, 60), atol=2e-3, rtol=0)
    assert torch.autograd.grad(probabilities.square().sum(), odds)[0].isfinite().all()


@KINDS
@pytest.mark.parametrize("charges", [(0, 0, True), (0.8, 0, False), (0.4, 1, False)])
def test_the_policys_cost_is_the_mean_cost_of_its_paths_each_sentence_alone(kind, charges):
    model, (felt, surplus, by_surprise) = random_multipath(kind), charges
    sources, targets, source, previous, target = batch(0)
    prices = torch.tensor([[0.1, 0.5, 2.0], [1.0, 0.02, 0.3]])
    found = policy_cost(
        model, score_lattice(model, source, previous, target), source, target, prices, *charges
    )

    expected = 0
    for one, due, own_prices in zip(sources, targets, prices.t(), strict=True):
        alone = padded([one]), padded([[EOS, *due[:-1]]])
        lattice, pace = score_lattice(model, *alone, padded([due])), (len(one) - 1) / (len(due) - 1)
        for price in own_prices:
            odds = model.head(lattice.cells, lattice.certainty, price)[0, :-1]
            for path, chance in every_path(odds, len(one)):
                logits = path_logits(model, *alone, torch.tensor([[*path, 0]]) + 1)[0, :-1].detach()
                cost = functional.cross_entropy(logits, torch.tensor(due[:-1]), reduction="sum")
                if not by_surprise:
                    cost = 4 * (logits.argmax(dim=1) != torch.tensor(due[:-1])).sum()
                late = sum(max(0, min(i, len(one) - 2) - j * pace) for j, i in enumerate(path))
                behind = [min(i, len(one) - 2) - j for j, i in enumerate(path)]
                late += felt * (sum(felt_on_path(behind, surplus)) - late)
                expected += chance * (cost + price * late) / len(prices)
    head = list(model.head.parameters())
    torch.testing.assert_close(found.loss, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(x, head) for x in (found.loss, expected)), atol=1e-4, rtol=1e-3
    )


@KINDS
def test_decoding_along_any_path_gets_the_scores_of_training(kind):
    model, (_, _, source, previous, target) = random_multipath(kind), batch(3, 4, 6)
    lattice, backbone = score_lattice(model, source, previous, target), DecodingMultipath(model)
    memory, rows = backbone.encode(source, None)[0], torch.arange(len(source))
    state, fed, i, j = backbone.start(memory), previous[:, 0], rows * 0, rows * 0
    for _ in range(min(source.size(1), target.size(1))):
        logits, state, features, _, wait = backbone.score(fed, state, memory, i + 1)
        surprise = functional.cross_entropy(logits, target[rows, j], reduction="none")
        torch.testing.assert_close(surprise, lattice.nll[rows, j, i], atol=1e-4, rtol=1e-4)
        odds = model.head(lattice.cells, lattice.certainty, torch.tensor(1.0))
        for now, trained in (features, lattice.cells.features), (wait(0.0, slice(None)), odds):
            torch.testing.assert_close(now, trained[rows, j, i], atol=1e-3, rtol=1e-3)
        read = torch.rand(len(rows)) < 0.5
        i, j = i + read, j + ~read
        fed = previous[rows, j.clamp(max=previous.size(1) - 1)].masked_fill(read, WAIT)


@pytest.mark.parametrize("together", [1, 3])
def test_the_onnx_steps_are_torchs(together):
    model = random_multipath("transformer").requires_grad_(False)
    source, moves = torch.randint(4, 10, (together, 4)), torch.randint(4, 10, (4, together))
    moves[0], moves[2, 0] = EOS, WAIT
    found = []
    for backbone in DecodingMultipath(model), OnnxTransformer(model):
        first, state = backbone.encode(source[:, :3], None)
        memory, state = torch.cat([first, backbone.encode(source[:, 3:], state)[0]], 1), ()
        found.append([memory])
        for n, fed in enumerate(moves):
            visible = (n + torch.arange(together)) % 4 + 1
            logits, state, features, attention, wait = backbone.score(fed, state, memory, visible)
            found[-1] += logits, features, attention(), wait(-1.0, slice(None)), *state
    torch.testing.assert_close(*found, atol=2e-3, rtol=1e-3)


def test_random_prefixes_run_from_before_the_diagonal_to_the_end():
    source, target = padded([[4] * 6 + [EOS]] * 300), padded([[4] * 6 + [EOS]] * 300)
    torch.manual_seed(0)
    visible = random_visible(source, target, torch.rand(target.shape))
    assert set(visible[:, 0].tolist()) == set(range(1, 8))
    assert set(visible[:, 5].tolist()) == set(range(4, 8))


def test_the_spelled_out_attention_is_torchs():
    torch.manual_seed(0)
    qkv = [torch.randn(2, 2, 3, 4, requires_grad=True) for _ in range(3)]
    allowed = torch.ones(1, 3, 3, dtype=torch.bool).tril()
    ours = attention(*qkv, as_bias(allowed, qkv[0]))
    plain = functional.scaled_dot_product_attention(*qkv, allowed)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), qkv) for x in (ours, plain)))
