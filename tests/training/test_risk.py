"""Minimum risk training, against decoding, sacrebleu and the real fairseq-train."""

import pytest
import sacrebleu
import torch
from torch.nn import functional

from conftest import MODELS
from helpers import (
    DEVICES,
    MULTIPATH,
    TINY,
    TRAINING,
    logged,
    padded,
    random_lstm,
    random_multipath,
    random_sentences,
    random_translator,
    train,
)
from simulwait.fairseq_plugin.criterions.risk import settings_at
from simulwait.networks.checkpoint import criterion_state, read_checkpoint
from simulwait.networks.losses.multipath import path_logits
from simulwait.networks.losses.risk import (
    by_gate,
    by_head,
    by_waitk,
    gains,
    sample,
    weighted_nll,
)
from simulwait.networks.lstm import GatedLstm
from simulwait.text.symbols import EOS, PAD, WAIT

KINDS = pytest.mark.parametrize("kind", MULTIPATH)


def spelled(pieces):
    return " ".join("???" if piece < 4 else "abcdef"[piece - 4] for piece in pieces if piece > EOS)


def network_of(system, seed):
    """The one that is inside ``random_translator``."""
    if system.startswith("ctc_wait"):
        model = random_lstm(seed, kind=GatedLstm)
        model.gate.load_state_dict(random_translator(system, seed).model.backbone.gate.state_dict())
        return model
    family = "gated" if system == "transformer_ctc_wait" else "multipath"
    return random_multipath(system.partition("_")[0], seed, family=family)


@pytest.mark.parametrize("options", [{"lag": 3}, {"waitk": 2}], ids=["learned", "wait-k"])
@pytest.mark.parametrize(
    "system", [*MULTIPATH, "ctc_wait", "ctc_wait_free", "transformer_ctc_wait"]
)
@pytest.mark.parametrize("device", DEVICES)
def test_the_likeliest_sample_is_what_decoding_writes_and_when(system, options, device):
    sources, delays = random_sentences(0, 30), set()
    for seed in range(3):
        model, source = network_of(system, seed).to(device), padded(sources).to(device)
        if "waitk" in options:
            policy = by_waitk(2)
        elif system in MULTIPATH:
            policy = by_head(model.head, source.new_ones(30) * 0.2)
        else:
            policy = by_gate(
                model.gate, torch.zeros(30, device=device), "free" if "free" in system else "paper"
            )
        found = sample(model, source, policy, torch.zeros(30, 1, 3, device=device))
        translator = random_translator(system, seed)
        traces = translator.translate(map(spelled, sources), split=False, **options)
        for one, trace, pieces, visible in zip(sources, traces, *found, strict=True):
            if count := int((pieces > EOS).sum()):  # decoding has no empty translation
                meant = [piece.replace("<unk>", "???") for piece in trace.pieces[:3]]
                read = visible[:count].clamp(max=len(one) - 1).tolist()
                kept = 3 if EOS in pieces else len(meant)  # it also drops a loop that never ends
                assert spelled(pieces).split()[:kept] == meant
                assert read[:kept] == trace.piece_delays[:3]
                delays.add(tuple(read))
    assert len(delays) > (2 if "waitk" in options else 5)


@KINDS
def test_pieces_are_drawn_as_often_as_the_model_expects_them(kind):
    model, source = random_multipath(kind), padded([[EOS]])
    model.output.weight.data.mul_(0.3)
    chance = torch.linspace(0, 1, 1000).view(1, -1, 1)
    drawn = sample(model, source, by_waitk(1), chance).pieces.flatten().bincount(minlength=10)
    logits = path_logits(model, source, source, torch.ones_like(source)).flatten().detach()
    logits[[PAD, WAIT]] = -torch.inf
    torch.testing.assert_close(drawn / 1000, logits.softmax(dim=0), atol=2e-3, rtol=0)


def test_a_sample_gains_by_its_matches_and_pays_for_its_length():
    references = [[4, 5, 6, 7, 8, EOS], [9, 8, 7, 6, EOS]]
    samples = [[4, 5, 6, 7, 9, EOS], [4, 5, EOS], [9, 8, 7, 6, 4], [9, 8, 7, 6, EOS]]
    found, bleu = gains(padded(samples), padded(references))
    matches = torch.tensor([[4.0, 3, 2, 1], [2, 1, 0, 0], [4, 3, 2, 1], [4, 3, 2, 1]])
    precisions = torch.tensor([15 / 17, 11 / 13, 7 / 9, 4 / 6])  # with one added above and below
    expected = (matches / precisions).mean(dim=1) - torch.tensor([0, 3 * 0.25, 0.75, 0])
    torch.testing.assert_close(found, expected.view(2, 2))
    meant = [[spelled(references[n // 2]) for n in range(4)]]
    said = list(map(spelled, samples))
    assert bleu == pytest.approx(sacrebleu.corpus_bleu(said, meant, tokenize="none").score)


@KINDS
@pytest.mark.parametrize("device", DEVICES)
def test_each_sample_counts_by_its_lead_on_the_others_of_its_sentence(kind, device):
    model, sources = random_multipath(kind).to(device).train(), random_sentences(0, 4)
    source, gain = padded(sources).to(device), torch.rand(4, 3, device=device)
    samples = sample(
        model, source, by_head(model.head, gain[:, 0]), torch.rand(4, 3, 6, device=device)
    )

    expected = 0
    for n, (pieces, visible) in enumerate(zip(*samples, strict=True)):
        own, scores, real = gain.flatten()[n], gain[n // 3], pieces != PAD
        fed = functional.pad(pieces[real][:-1], (1, 0), value=EOS)
        alone = padded([sources[n // 3]]).to(device)
        logits = path_logits(model, alone, fed[None], visible[real][None])[0]
        choices = logits.sort(descending=True).values[:, :8].logsumexp(dim=1)
        surprise = (choices - logits.gather(1, pieces[real][:, None])[:, 0]).sum()
        expected += (own - (scores.sum() - own) / 2) * surprise / 3
    found = weighted_nll(model, source, samples, gain)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


def test_settings_are_spread_evenly_over_the_calibrated_lags():
    found = settings_at([(1, 3.0), (2, 1.0), (5, -2.0)], torch.tensor([0, 0.25, 0.625, 1]))
    assert found.tolist() == pytest.approx([3, 1, -0.5, -2])


def test_ctc_wait_is_tuned_under_its_gate_and_wait_k_can_start_from_it(trained, toy, tmp_path):
    start = trained("ctc_wait")
    _, before = read_checkpoint(start)
    waitk = f"{TINY} --arch lstm_waitk --waitk 2 --no-input-feeding"
    runs = {
        "ctc": f"{MODELS['ctc_wait']} --criterion risk",
        "wait": f"{waitk} --consistency 1",
        "wait-risk": f"{waitk} --criterion risk",
    }
    for name, flags in runs.items():
        more = "--lr 1e-3 --max-update 3 --finetune-from-model"
        train(toy / "data", tmp_path / name, TRAINING, flags, more, start)
        tuned, after = read_checkpoint(tmp_path / name / "checkpoint_best.pt")
        kept = {n for n, old in before["model"].items() if torch.equal(old, after["model"][n])}
        assert kept == {n for n in before["model"] if n.startswith("core.gate.")}
        lag, kept_lag = (
            criterion_state(s["task_state"]).get("target_lag") for s in (before, after)
        )
        expected = ("ctc_wait", lag, None) if name == "ctc" else ("waitk", None, 2)
        assert (tuned.system, kept_lag, tuned.waitk) == expected and lag


def test_training_raises_the_bleu_and_leaves_the_head(trained, toy, tmp_path):
    start = trained("lattice")

    def tuned(rate):
        flags = f"--criterion risk --lr {rate} --mixed-bf16 --max-epoch 1 --finetune-from-model"
        done = train(toy / "data", tmp_path / rate, TRAINING, MODELS["multipath"], flags, start)
        return 100 - float(logged(done.stdout, "train")[0]["train_loss"])

    assert tuned("1e-3") > tuned("1e-9") + 1
    (_, before), (card, after) = map(read_checkpoint, (start, tmp_path / "1e-3/checkpoint_best.pt"))
    kept = {name for name, old in before["model"].items() if torch.equal(old, after["model"][name])}
    assert kept == {name for name in before["model"] if name.startswith("core.head.")}
    assert card.lags


def test_a_translator_without_a_policy_is_refused(trained, toy, tmp_path):
    flags = "--criterion risk --finetune-from-model", trained("multipath")
    done = train(toy / "data", tmp_path, TRAINING, MODELS["multipath"], *flags, ok=False)
    assert "needs a learned policy" in done.stderr and "Traceback" not in done.stderr
