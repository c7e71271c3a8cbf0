"""fairseq's wait-k and monotonic attention, as mended."""

import itertools
import math
from statistics import fmean

import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy_latency_augmented import (
    LatencyAugmentedLabelSmoothedCrossEntropyCriterion as Criterion,
)

import simulwait
import simulwait.fairseq_plugin
from conftest import BASELINE, MODELS
from helpers import TRAINING, padded, random_sentences, train
from simulwait.core.model import Prefix
from simulwait.fairseq_plugin.baselines import rebuild
from simulwait.fairseq_plugin.baselines.model import BaselineModel
from simulwait.networks.checkpoint import read_checkpoint
from simulwait.networks.losses.monotonic import differentiable_lagging, expected_alignment
from simulwait.scoring.latency import word_latencies
from simulwait.text.reading import read_lines
from simulwait.text.symbols import EOS, PAD

BASELINES = [system for system in MODELS if system.startswith("fairseq")]


def model_of(path):
    return rebuild(read_checkpoint(path)[0], path)


def test_the_expected_alignment_is_the_sum_over_all_monotonic_paths():
    torch.manual_seed(0)
    p = torch.rand(1, 3, 4, dtype=torch.float64)
    expected = torch.zeros_like(p)
    for steps in 1, 2, 3:
        for stops in itertools.combinations_with_replacement(range(4), steps):
            moves = enumerate(itertools.pairwise((0, *stops)))
            chance = math.prod((1 - p[0, j, a:b]).prod() * p[0, j, b] for j, (a, b) in moves)
            expected[0, steps - 1, stops[-1]] += chance
    torch.testing.assert_close(expected_alignment(p, None, 1e-9), expected)
    assert torch.autograd.gradcheck(lambda p: expected_alignment(p, None, 1e-9), p.requires_grad_())


def test_the_lagging_that_is_trained_on_is_the_dal_that_is_scored():
    delays = torch.tensor([[2.0, 2, 5, 6], [3, 1, 0, 0]])
    found = differentiable_lagging(delays, torch.tensor([6, 4]), delays == 0)
    scored = [word_latencies([2, 2, 5, 6], 6, 1)["dal"], word_latencies([3, 1], 4, 1)["dal"]]
    assert found.tolist() == pytest.approx(scored)


@pytest.mark.parametrize("system", ["fairseq_mma_h", "fairseq_mma_il"])
@pytest.mark.parametrize("weights", [(1.0, 0.0), (0.0, 1.0)])
def test_each_latency_weight_gives_the_policy_a_gradient(trained, system, weights):
    model = model_of(trained(system)).train()
    source, target = padded(random_sentences(1, 4)), padded(random_sentences(2, 4))
    inputs = {
        "src_tokens": source,
        "src_lengths": (source != PAD).sum(dim=1),
        "prev_output_tokens": target,
    }
    task = type("Task", (), {"target_dictionary": model.decoder.dictionary})
    kinds = "differentiable_average_lagging", "variance_delay", "weighted_average"
    criterion = Criterion(task, False, 0, 0, False, *weights, *kinds, 0)
    loss, latency, variance = criterion.compute_latency_loss(
        model, {"net_input": inputs, "target": target}, model(**inputs)
    )
    assert loss == (latency if weights[0] else variance)
    (gradient,) = torch.autograd.grad(loss, model.decoder.layers[0].encoder_attn.q_proj.weight)
    assert gradient.isfinite().all() and gradient.abs().sum() > 0


def test_mma_waits_less_under_a_greater_latency_weight(toy, tmp_path):
    def mean_delay(weight):
        flags = f"{BASELINE} infinite_lookback --latency-avg-weight {weight}"
        flags += " --energy-bias --energy-bias-init -4"  # It begins by waiting for everything.
        train(
            toy / "data",
            tmp_path / str(weight),
            TRAINING,
            flags.replace("--eval-bleu", ""),
            "--max-epoch 2",
        )
        model = simulwait.load(tmp_path / str(weight) / "checkpoint_best.pt")
        # The first word needs little source under any weight, so the first five pieces count.
        traces = model.translate(read_lines(toy / "test.en"), split=False, checks=False)
        return fmean(fmean(trace.piece_delays[:5]) for trace in traces)

    assert mean_delay(3) < mean_delay(0) - 2


@pytest.mark.parametrize("system", BASELINES)
def test_decoding_computes_what_training_does_once_the_policy_is_certain(trained, system):
    """Step by step with reads between, against the whole sentence at once."""
    model = model_of(trained(system)).eval().requires_grad_(False)
    torch.manual_seed(0)
    for layer in model.decoder.layers:
        if system != "fairseq_waitk":  # heads that go their own ways, with p = 0 or 1
            layer.encoder_attn.q_proj.weight.normal_(std=1e4)
            layer.encoder_attn.k_proj.weight.normal_()
    source, fed = torch.tensor([[*range(10, 19), EOS]]), [EOS, *range(20, 28)]
    whole, extra = model(source, None, torch.tensor([fed]))
    driven, tokens = BaselineModel(read_checkpoint(trained(system))[0], model), source[0].tolist()
    cache, seen, stepwise = None, 1, []
    while len(stepwise) < len(fed):
        (cache,) = driven.prefetch([tokens[:seen]], [cache])
        asked = [Prefix(tokens[:seen], fed[1 : 1 + len(stepwise)], cache)]
        if (found := driven.predict(asked)).wait(0, [0]) > 0:
            seen += 1
        else:  # asked again, as after an early </s>, it says the same
            torch.testing.assert_close(driven.predict(asked).logits, found.logits)
            stepwise.append(found.logits[0])
    torch.testing.assert_close(torch.stack(stepwise)[:, EOS:], whole[0, :, EOS:], atol=2e-3, rtol=0)
    stops = extra.attn_list[0]["alpha"][0].argmax(dim=2)
    assert torch.equal(stops[0], stops[1]) == (system == "fairseq_waitk")


def test_fairseqs_wait_k_reads_k_pieces_first_and_then_one_for_each(trained):
    (trace,) = simulwait.load(trained("fairseq_waitk")).translate(
        ["mary thinks that tom washes old cars ."]
    )
    assert trace.piece_delays[:4] == [3, 4, 5, 6]
