"""Each architecture and criterion along the CUDA branches, which a CPU is made to take."""

import math

import pytest
import torch

from conftest import MODELS, MULTIPATH
from helpers import CTC, ROOT, TINY, TRAINING, logged, run, train, training_arguments
from simulwait.networks.checkpoint import read_checkpoint

BRANCHES = "--user-dir", ROOT / "scripts/benchmarks/cuda_branches"
BRIEF = "--max-update 3 --validate-interval-updates 3"
LSTM_MULTIPATH = "--arch lstm_multipath --embed-dim 32 --dropout 0"
# Each training goes on from the one before it. The comparisons need training without dropout.
CHAINS = {
    "full": [f"{TINY} --arch lstm_uni"],
    "wait-k": [f"{TINY} --arch lstm_waitk --waitk 2 --consistency 1"],
    "roll-out": [f"{TINY} {CTC}_rollout --target-latency 2"],
    "CTC-wait": [
        f"{TINY} {CTC}",
        f"{TINY} --arch lstm_ctc_wait --criterion risk",
        f"{TINY} --arch lstm_waitk --waitk 2 --no-input-feeding --criterion risk",
    ],
    "CTC-wait Transformer": [
        f"{MULTIPATH} --arch transformer_ctc_wait --criterion {criterion}"
        for criterion in (
            "ctc_wait --pace free",
            "ctc_wait --pace free --gate-loss mistakes",
            "risk",
        )
    ],
    **{
        name: [flags, f"{flags} --criterion lattice", f"{flags} --criterion risk"]
        for name, flags in (("multipath LSTM", LSTM_MULTIPATH), ("multipath", MULTIPATH))
    },
    "MMA-IL": [MODELS["fairseq_mma_il"].replace("--eval-bleu", "")],
}


@pytest.mark.parametrize("chain", CHAINS)
def test_it_trains_along_the_cuda_branches(chain, toy, tmp_path):
    start = ()
    for step, flags in enumerate(CHAINS[chain]):
        folder = tmp_path / str(step)
        output = train(toy / "data", folder, TRAINING, flags, BRIEF, *start, *BRANCHES).stdout
        (update,), valid = logged(output, "train"), logged(output, "valid")[-1]
        assert math.isfinite(float(valid["valid_loss"])) and float(update["train_gnorm"]) > 0
        start = "--finetune-from-model", folder / "checkpoint_last.pt"


@pytest.mark.parametrize("flags", ["--arch lstm_waitk --waitk 2", f"{CTC} --pace free"])
def test_the_cuda_branches_give_the_cpus_weights(flags, toy, tmp_path):
    plain = TRAINING, TINY, flags, BRIEF, "--dropout 0 --optimizer sgd --lr 1"
    train(toy / "data", tmp_path / "cpu", *plain)
    train(toy / "data", tmp_path / "cuda", *plain, *BRANCHES)
    cpu, cuda = (read_checkpoint(tmp_path / f"{d}/checkpoint_last.pt")[1] for d in ("cpu", "cuda"))
    torch.testing.assert_close(cpu["model"], cuda["model"], atol=1e-4, rtol=1e-4)


def test_ctc_wait_trains_under_fairseqs_default_for_several_gpus(toy, tmp_path):
    """That is spawned workers, and ``pytorch_ddp``."""
    several = "--distributed-world-size 2 --nprocs-per-node 2 --distributed-backend gloo"
    several += f" --distributed-init-method file://{tmp_path}/meet"
    flags = training_arguments(toy / "data", tmp_path, "--cpu", TRAINING, TINY, CTC, BRIEF, several)
    output = run("fairseq-train", *flags, *BRANCHES, env={"GLOO_SOCKET_IFNAME": "lo"}).stdout
    assert "training on 2 devices" in output and float(logged(output, "train")[0]["train_bsz"]) > 32
