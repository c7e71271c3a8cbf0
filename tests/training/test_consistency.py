"""`--consistency`, against torch's KL divergence and through the real fairseq-train."""

import pytest
import torch
from torch.nn import functional

from conftest import MODELS
from helpers import TRAINING, logged, train
from simulwait.fairseq_plugin.consistency import disagreement
from simulwait.text.symbols import PAD


def test_disagreement_is_the_mean_of_the_two_divergences_without_padding():
    logits = torch.randn(4, 3, 7, generator=torch.Generator().manual_seed(0))
    target = torch.tensor([[5, 5, 5], [5, 5, 5], [5, PAD, PAD], [5, PAD, PAD]])
    one, other = (torch.cat([logits[n], logits[n + 2, :1]]).log_softmax(dim=1) for n in (0, 1))
    kl = [
        functional.kl_div(p, q, reduction="sum", log_target=True)
        for p, q in [(one, other), (other, one)]
    ]
    torch.testing.assert_close(disagreement(logits, target), sum(kl) / 2)


@pytest.mark.parametrize(("dropout", "alike"), [(0, True), (0.3, False)])
@pytest.mark.parametrize("system", ["multipath", "ctc_wait"])
def test_the_two_copies_differ_in_their_dropout_alone(toy, tmp_path, system, dropout, alike):
    def norm(weight):
        flags = f"--dropout {dropout} --consistency {weight} --max-update 1 --disable-validation"
        done = train(toy / "data", tmp_path, TRAINING, MODELS[system], flags, "--no-save")
        return float(logged(done.stdout, "train")[0]["train_gnorm"])

    assert (norm(1) == norm(1000)) == alike
