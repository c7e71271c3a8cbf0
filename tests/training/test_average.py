"""`simulwait average`."""

import torch

import simulwait as package
from helpers import refusal, simulwait
from simulwait.networks.checkpoint import read_checkpoint


def test_the_weights_are_the_mean_and_the_policy_is_the_first_ones(trained, tmp_path):
    paths, out = [trained("waitk"), trained("full"), trained("full")], tmp_path / "mean.pt"
    simulwait("average", *paths, "--out", out)
    (card, mean), (_, first), (_, second) = map(read_checkpoint, [out, *paths[:2]])
    expected = {name: (w + 2 * second["model"][name]) / 3 for name, w in first["model"].items()}
    torch.testing.assert_close(dict(mean["model"]), expected)
    assert card.waitk == 3 and package.load(out).translate(["he runs ."])[0].text


def test_another_network_and_an_output_that_is_an_input_are_refused(trained, tmp_path):
    one, other = trained("waitk"), trained("ctc_wait")
    assert "its network is not" in refusal("average", one, other, "--out", tmp_path / "mean.pt")
    assert "would be lost" in refusal("average", one, one, "--out", one)
