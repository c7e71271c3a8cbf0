"""Devices and precisions. Each GPU test also runs on the CPU, as its rehearsal."""

import math
import warnings

import pytest
import torch

import simulwait
from conftest import MODELS
from helpers import (
    DEVICES,
    MULTIPATH,
    TRAINING,
    logged,
    padded,
    random_lstm,
    random_multipath,
    random_sentences,
    random_translator,
    read_jsonl,
    refusal,
    run,
    simuleval,
    streamed,
    training_arguments,
    using,
)
from simulwait.networks.kernels import run_lstm
from simulwait.networks.kernels.training import TrainingKernels
from simulwait.networks.loading import as_backbone
from simulwait.networks.losses.multipath import (
    path_logits,
    policy_cost,
    random_visible,
    score_lattice,
)
from simulwait.networks.losses.rollout import wait_token_rollout
from simulwait.networks.losses.waitk import waitk_logits
from simulwait.networks.lstm import GatedLstm
from simulwait.text.reading import read_lines


@pytest.mark.parametrize("system", ["waitk", "ctc_wait", *MULTIPATH])
def test_a_backbones_step_stays_on_its_device_and_never_asks_it_for_a_value(system):
    """A meta tensor has no values, and mixes with no tensor of the CPU."""
    kind = {"kind": GatedLstm} if system == "ctc_wait" else {}
    model = random_multipath(system) if system in MULTIPATH else random_lstm(**kind)
    backbone = as_backbone(model.to("meta").requires_grad_(False))
    source = padded(random_sentences(0, 5)).to("meta")
    memory, _ = backbone.encode(source, None)
    state = backbone.start(memory)
    for _ in range(2):
        logits, state, features, attention, wait = backbone.score(
            source[:, 0], state, memory, source[:, 0]
        )
    odds = [wait(0, slice(None))] if wait else []
    assert all(part.is_meta for part in (logits, features, attention(), *odds))


@pytest.mark.gpu
def test_cudnn_gets_neither_fp16_under_bf16_nor_tf32_in_decoding():
    torch.manual_seed(0)
    layer, x = torch.nn.LSTM(256, 256, batch_first=True), torch.randn(64, 8, 256)
    exact = layer(x)[0]
    layer, x = layer.cuda(), x.cuda()
    with torch.autocast("cuda", torch.bfloat16):
        assert run_lstm(layer, x)[0].dtype != torch.float16
    torch.testing.assert_close(run_lstm(layer.eval(), x)[0].cpu(), exact, atol=1e-5, rtol=0)


@pytest.mark.parametrize("device", DEVICES)
def test_the_cell_state_stays_in_fp32_under_16_bit_gates(device):
    gates = torch.randn(3, 8, device=device, dtype=torch.bfloat16)
    h, c = TrainingKernels(gates).cell(gates, torch.zeros(3, 2, device=device))
    assert (h.dtype, c.dtype) == (torch.bfloat16, torch.float32)


@pytest.mark.parametrize("kind", MULTIPATH)
def test_multipath_training_stays_on_its_device_and_never_asks_it_for_a_value(kind):
    model, source = random_multipath(kind).to("meta"), padded(random_sentences(0, 5)).to("meta")
    visible = random_visible(source, source, source.float())
    lattice = score_lattice(model, source, source, source)
    cost = policy_cost(model, lattice, source, source, source.float().t(), 0.5)
    (path_logits(model, source, source, visible).sum() + cost.loss).backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters())


@pytest.mark.gpu
@pytest.mark.parametrize("kind", MULTIPATH)
def test_the_policys_cost_and_its_gradient_are_the_cpus(kind):
    found = []
    for device in "cpu", "cuda":
        model, source = random_multipath(kind).to(device), padded(random_sentences(0, 5)).to(device)
        lattice, prices = score_lattice(model, source, source, source), source.t()[:2] / 10 + 0.1
        loss = policy_cost(model, lattice, source, source, prices, 0.7).loss
        found.append([x.cpu() for x in (loss, *torch.autograd.grad(loss, model.head.parameters()))])
    torch.testing.assert_close(*found, atol=1e-2, rtol=1e-2)


def test_training_stays_on_its_device_and_asks_for_a_value_only_after_reading():
    model, source = random_lstm().to("meta").train(), padded(random_sentences(0, 5)).to("meta")
    waitk_logits(model, 2, source, source).sum().backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters())

    kernels, steps = TrainingKernels(model.output.weight), []
    kernels.tanh = lambda x: steps.append(x) or x.tanh()  # called once a step
    with using(kernels), pytest.raises(NotImplementedError, match="meta"):
        wait_token_rollout(model, source, source)
    assert len(steps) == source.size(1) - 1


@pytest.mark.gpu
def test_the_roll_out_waits_for_the_gpu_as_often_for_long_sentences_as_for_short():
    model = random_lstm().cuda().train()

    def waits(length):
        source = torch.full((4, length), 5, device="cuda")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                wait_token_rollout(model, source, source)
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return sum("synchroniz" in str(warning.message) for warning in caught)

    assert 0 < waits(40) <= waits(5) < 5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("system", ["full", "waitk", "ctc_wait", "ctc_wait_rollout", *MULTIPATH])
def test_batched_and_streamed_equal_the_cpus(device, system):
    sentences = ["a b c d e f a", "", "f", "c c d ? e"]
    expected = random_translator(system).translate(sentences)
    translator = random_translator(system, device=device)
    assert translator.translate(sentences) == expected
    assert [streamed(translator, sentence)[2] for sentence in sentences] == expected


@pytest.mark.parametrize(
    ("device", "system", "precision"),
    [
        ("cpu", "ctc_wait", "--fp16 --fp16-init-scale 4 --fp16-no-flatten-grads"),
        ("cpu", "ctc_wait", "--amp --mixed-bf16"),
        (
            "cpu",
            "waitk",
            "--memory-efficient-fp16 --fp16-init-scale 4 --share-decoder-input-output-embed",
        ),
        *(
            pytest.param("cuda", system, precision, marks=pytest.mark.gpu)
            for system in ("waitk", "ctc_wait", "ctc_wait_rollout", "fairseq_mma_il")
            for precision in ("--fp16 --fp16-init-scale 4", "--amp", "--mixed-bf16")
        ),
    ],
)
def test_training_in_16_bits_learns_and_its_checkpoint_translates(
    toy, tmp_path, device, system, precision
):
    place = "--cpu" if device == "cpu" else "--distributed-world-size 1"
    flags = (
        TRAINING,
        MODELS[system],
        "--optimizer fused_adam --max-epoch 1 --log-interval 10",
        precision,
        place,
    )
    output = run("fairseq-train", *training_arguments(toy / "data", tmp_path, *flags)).stdout
    losses = [float(line["loss"]) for line in logged(output, "train_inner")]
    assert all(map(math.isfinite, losses)) and losses[-1] < 0.8 * losses[0]
    translator = simulwait.load(tmp_path / "checkpoint_best.pt", device=device)
    assert any(trace.text for trace in translator.translate(read_lines(toy / "test.en")))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("system", "flags"),
    [
        ("waitk", "--update-freq 2"),
        ("full", "--sentence-avg --mixed-bf16"),
        ("multipath", "--waitk 2 --consistency 1 --criterion label_smoothed_cross_entropy"),
    ],
)
def test_cuda_graphs_make_the_plain_updates(toy, tmp_path, system, flags):
    def updates(name, *more):
        fixed = "--distributed-world-size 1 --optimizer fused_adam --lr 1e-3 --clip-norm 0.3"
        short = "--max-update 16 --log-interval 1 --disable-validation --no-save"
        arguments = TRAINING, MODELS[system], fixed, short, flags, *more
        done = run("fairseq-train", *training_arguments(toy / "data", tmp_path / name, *arguments))
        lines = logged(done.stdout, "train_inner")
        return [float(line[key]) for line in lines for key in ("loss", "gnorm", "wpb", "bsz")]

    plain = updates("plain")
    assert len(plain) == 4 * 16
    assert updates("graphs", "--cuda-graphs") == pytest.approx(plain, rel=0.02, abs=0.002)


@pytest.mark.gpu
def test_the_agent_on_a_gpu_writes_what_the_cpu_does(trained, toy, tmp_path):
    simuleval(trained("ctc_wait"), toy / "test.en", toy / "test.ja", tmp_path, "--device cuda")
    traces = simulwait.load(trained("ctc_wait")).translate(read_lines(toy / "test.en"))
    found = [
        (entry["prediction"], entry["delays"]) for entry in read_jsonl(tmp_path / "instances.log")
    ]
    assert found == [(trace.prediction, trace.delays) for trace in traces]


def test_a_device_that_is_not_there_is_refused(toy):
    message = refusal("translate --model unread --device cuda:99 --input", toy / "test.en")
    assert "'cuda:99' is not available" in message
