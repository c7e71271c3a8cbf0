"""fairseq's own options for precision and for shared weights."""

from argparse import Namespace

import pytest
import torch
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.optim.sgd import SGD

import simulwait as package
import simulwait.fairseq_plugin
from helpers import CTC, TINY, TRAINING, logged, run, simulwait, train


def test_amp_unscales_the_gradients_once():
    weight = torch.zeros(1, requires_grad=True)
    inner = SGD(Namespace(lr=[1.0], momentum=0, weight_decay=0), [weight])
    cfg = Namespace(optimizer=None, common=Namespace(fp16_init_scale=128, min_loss_scale=1e-4))
    optimizer = AMPOptimizer(cfg, [weight], inner)
    optimizer._grad_scaler = torch.amp.GradScaler("cpu", init_scale=128)
    optimizer.backward(3 * weight.sum())
    optimizer.clip_grad_norm(0)
    optimizer.step()
    assert weight.item() == -3


@pytest.mark.parametrize("arch", [f"{TINY} {CTC}", "--arch lstm_multipath --embed-dim 32"])
def test_all_embeddings_can_be_shared_and_exported(toy, tmp_path, arch):
    def make(folder):
        prefixes = "--trainpref", toy / "train", "--validpref", toy / "valid"
        if "multipath" in arch:
            run(
                "fairseq-preprocess",
                "-s en -t ja --joined-dictionary",
                *prefixes,
                "--destdir",
                folder,
            )
        else:
            splits = "--train", toy / "train", "--valid", toy / "valid"
            simulwait(
                "prepare -s en -t ja --joined-dictionary --mark-word-ends", *splits, "--out", folder
            )
            assert (folder / "dict.en.txt").read_bytes() == (folder / "dict.ja.txt").read_bytes()
        return folder

    flags = TRAINING, arch, "--share-all-embeddings --max-epoch 1 --log-interval 10"
    lines = logged(train(make(tmp_path / "data"), tmp_path, *flags).stdout, "train_inner")
    assert float(lines[-1]["loss"]) < 0.8 * float(lines[0]["loss"])
    weights = torch.load(tmp_path / "checkpoint_best.pt", weights_only=False)["model"]
    for side in "source", "target":
        assert torch.equal(weights[f"core.{side}_embedding.weight"], weights["core.output.weight"])
    simulwait("export", tmp_path / "checkpoint_best.pt", "--out", tmp_path / "bundle")
    traces = (
        package.load(tmp_path / n).translate(["he runs ."])
        for n in ("checkpoint_best.pt", "bundle")
    )
    assert next(traces) == next(traces)
