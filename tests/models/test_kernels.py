"""Each tuned path against the plain one."""

from argparse import Namespace
from contextlib import nullcontext

import pytest
import torch

from helpers import (
    DEVICES,
    MULTIPATH,
    padded,
    random_lstm,
    random_multipath,
    random_sentences,
    using,
)
from simulwait.core.tensors import argmax
from simulwait.fairseq_plugin.optimizer import FusedAdam
from simulwait.networks.input_feeding import DecodingLstm, Lstm
from simulwait.networks.kernels import Kernels, products
from simulwait.networks.kernels.inference import with_packed_linears
from simulwait.networks.kernels.training import TrainingKernels
from simulwait.networks.loading import as_backbone
from simulwait.networks.losses.ctc_wait import Batch, sampled_terms
from simulwait.networks.losses.lattice import lateness
from simulwait.networks.losses.multipath import path_logits
from simulwait.networks.losses.rollout import wait_token_rollout
from simulwait.networks.losses.rollout_terms import rollout_terms
from simulwait.networks.losses.waitk import waitk_logits
from simulwait.networks.lstm import GatedLstm
from simulwait.networks.lstm_decoding import DecodingGatedLstm
from simulwait.text.symbols import PAD

KINDS = {"ctc_wait": GatedLstm}


@pytest.fixture(autouse=True)
def no_tf32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


@pytest.fixture(params=["MKL", "oneDNN"])
def library(request, monkeypatch):
    """Both are tested, whichever suits this CPU."""
    monkeypatch.setattr(products, "is_amd_with_avx512", lambda: request.param == "oneDNN")


def loss_and_gradient(model, tuned, system, autocast=None):
    device = model.output.weight.device
    source, target = (padded(random_sentences(seed, 9)).to(device) for seed in (1, 2))
    kernels = nullcontext() if tuned else using(Kernels())
    with torch.autocast(device.type, autocast, enabled=autocast is not None), kernels:
        if system == "waitk":
            logits = waitk_logits(model, 2, source, target.roll(1, dims=1))
            loss = -logits.double().log_softmax(dim=2).gather(2, target.unsqueeze(2)).sum()
        elif system == "ctc_wait":
            batch = Batch(source, target.roll(1, dims=1), target)
            loss = sum(sampled_terms(model, batch, 0.2 * lateness(source, target)).terms)
        else:
            rollout = wait_token_rollout(model, source, target)
            loss = sum(rollout_terms(rollout, target, (source != PAD).sum(dim=1) - 1)[:3])
    return loss.detach(), torch.autograd.grad(loss, list(model.parameters()))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("system", ["waitk", "ctc_wait", "rollout"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 2e-3)])
@pytest.mark.usefixtures("library")
def test_tuned_training_gives_the_plain_loss_and_gradients(device, system, dtype, tolerance):
    model = random_lstm(dtype=dtype, kind=KINDS.get(system, Lstm)).to(device).train()
    tuned, plain = (loss_and_gradient(model, tuned, system) for tuned in (True, False))
    torch.testing.assert_close(tuned, plain, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("system", ["waitk", "ctc_wait", "rollout"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_mixed_precision_stays_near_fp32(device, system, dtype):
    model = random_lstm(kind=KINDS.get(system, Lstm)).to(device).train()
    with torch.no_grad():  # small weights do not amplify rounding, and every argmax is clear
        for parameter in model.parameters():
            parameter.mul_(0.3)
        model.output.bias[5] = 3
    loss, gradient = loss_and_gradient(model, True, system, dtype)
    plain_loss, plain_gradient = loss_and_gradient(model, False, system)
    assert float(loss) == pytest.approx(float(plain_loss), rel=0.01)
    for mixed, plain in zip(gradient, plain_gradient, strict=True):
        assert mixed.dtype == torch.float32 and (mixed - plain).norm() < 0.1 * plain.norm()


@pytest.mark.parametrize("rows", [1, 5, 16, 129, 700, 2100])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.01)])
@pytest.mark.usefixtures("library")
def test_products_in_blocks_of_rows_equal_whole_ones(rows, dtype, tolerance):
    torch.manual_seed(0)
    x, grad, weight, bias = map(torch.randn, [(rows, 24), (rows, 40), (40, 24), (40,)])
    tuned = (
        products.packed(weight.to(dtype), bias.to(dtype))(x.to(dtype)),
        products.weight_gradient(grad.to(dtype), x.to(dtype)),
    )
    for found, plain in zip(tuned, (x @ weight.t() + bias, grad.t() @ x), strict=True):
        assert found.shape == plain.shape and (found - plain).norm() < tolerance * plain.norm()


@pytest.mark.parametrize("stored", [torch.float32, torch.float16])
@pytest.mark.parametrize("kind", MULTIPATH)
@pytest.mark.usefixtures("library")
def test_packed_linears_give_the_plain_scores(kind, stored):
    model, source = random_multipath(kind).to(stored).float(), padded(random_sentences(3, 9))
    with torch.no_grad():
        tuned, plain = (
            path_logits(m, source, source, torch.ones_like(source))
            for m in (with_packed_linears(model), model)
        )
    assert (tuned - plain).norm() < 1e-5 * plain.norm()


@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize(("weights", "tolerance"), [("fp32", 1e-5), ("bf16", 0.03), ("int8", 0.05)])
@pytest.mark.usefixtures("library")
@pytest.mark.parametrize(("kind", "plain"), [(Lstm, DecodingLstm), (GatedLstm, DecodingGatedLstm)])
@pytest.mark.filterwarnings("error::UserWarning")
def test_tuned_decoding_gives_the_plain_scores(rows, weights, tolerance, kind, plain):
    model = random_lstm(width=24, kind=kind).requires_grad_(False)
    for parameter in model.parameters():
        parameter.mul_(0.3)
    sentences = random_sentences(3, 9)

    def steps(backbone, source):
        memory, _ = backbone.encode(source, None)
        state = backbone.start(memory)
        for token in source.t():
            logits, state, *_ = backbone.score(token, state, memory, (source != PAD).sum(dim=1))
            yield logits

    def scores(backbone):
        batches = (padded(sentences[start : start + rows]) for start in range(0, 9, rows))
        return torch.cat([logits for source in batches for logits in steps(backbone, source)])

    tuned, plain = scores(as_backbone(model, weights)), scores(plain(model, Kernels()))
    assert (tuned - plain).norm() < tolerance * plain.norm()


def test_sentences_that_begin_alike_are_encoded_as_nn_lstm_encodes_them():
    model = random_lstm().requires_grad_(False)
    source = padded([[4, 5, 6, 2], [4, 5, 2], [7, 5, 6, 8, 2], [4, 5, 6, 2], [2], [4, 6, 6, 2]])
    tuned, real = as_backbone(model).encode(source, None)[0], source != PAD
    torch.testing.assert_close(tuned[real], model.encode(source)[0][real])


def test_a_vocabulary_too_large_for_a_table_gives_the_same_memory(monkeypatch):
    model, source = random_lstm().requires_grad_(False), padded(random_sentences(3, 9))
    with_table = as_backbone(model).encode(source, None)
    monkeypatch.setattr("simulwait.networks.kernels.inference._LARGEST_TABLE", 0)
    torch.testing.assert_close(as_backbone(model).encode(source, None), with_table)


@pytest.mark.parametrize("p", [0.1, 0.3, 0.9])
def test_tuned_dropout_drops_its_share_and_keeps_the_mean(p):
    torch.manual_seed(0)
    x = torch.ones(333, 301, requires_grad=True)
    y = TrainingKernels(x).dropout(x, p)
    assert float((y == 0).float().mean()) == pytest.approx(p, abs=0.005)
    assert y.unique().tolist() == pytest.approx([0, 1 / (1 - p)])
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)


def test_tuned_argmax_takes_the_first_of_equals_as_torch_does():
    scores = torch.randint(5, (50, 20), generator=torch.Generator().manual_seed(0)).bfloat16()
    assert torch.equal(argmax(scores), scores.argmax(dim=1))


@pytest.mark.parametrize("device", DEVICES)
def test_fused_adam_scales_clips_and_steps_as_fairseqs_adam_does(device):
    from fairseq.optim.adam import FairseqAdam

    cfg = Namespace(lr=[0.01], adam_betas="(0.9, 0.98)", adam_eps=1e-12, weight_decay=0.1)
    cfg.tpu, cfg.use_old_adam, cfg.fp16_adam_stats = False, True, False
    ends = []
    for kind in FusedAdam, FairseqAdam:
        torch.manual_seed(0)
        weights = [torch.randn(shape, device=device, requires_grad=True) for shape in [(5, 3), 4]]
        optimizer, norms = kind(cfg, weights), []
        for scale in 0.1, 5, 0.1:
            for weight in weights:
                weight.grad = torch.randn_like(weight)
            optimizer.multiply_grads(scale)
            norms.append(optimizer.clip_grad_norm(1.0))
            optimizer.step()
        ends.append([*weights, *norms])
    torch.testing.assert_close(*ends)
