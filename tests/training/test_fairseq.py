"""The plugin under fairseq's own programs."""

import math
import re
import shutil
from argparse import Namespace
from statistics import fmean

import pytest
import sentencepiece
import torch

import simulwait
from conftest import MODELS
from helpers import (
    CTC,
    TINY,
    TRAINING,
    USER_DIR,
    command,
    logged,
    run,
    train,
    training_arguments,
    write_lines,
)
from simulwait.networks.checkpoint import criterion_state, read_checkpoint
from simulwait.policies.calibration import Calibration
from simulwait.scoring.latency import paper_latency
from simulwait.scoring.logs import with_references
from simulwait.scoring.quality import Quality
from simulwait.scoring.summary import Summary
from simulwait.text.reading import read_lines


def hypotheses(output):
    found = re.findall(r"^D-(\d+)\t[^\t]+\t(.*)$", output, re.MULTILINE)
    return [text for _, text in sorted(found, key=lambda pair: int(pair[0]))]


def texts(model, sources, **options):
    """fairseq's programs do not use the checks."""
    traces = simulwait.load(model).translate(sources, split=False, checks=False, **options)
    return [trace.text for trace in traces]


def in_process(program, *parts, monkeypatch):
    """For refusals, which come before any work: it saves starting Python and fairseq again."""
    module = __import__(f"fairseq_cli.{program}", fromlist=["cli_main"])
    monkeypatch.setattr("sys.argv", command(f"fairseq-{program}", *parts))
    with pytest.raises(SystemExit) as stop:
        module.cli_main()
    return str(stop.value.code)


def last_validation(model):
    return logged(model.with_name("log").read_text(encoding="utf-8"), "valid")[-1]


def validated(model, toy):
    stock = toy / "data", "--user-dir", USER_DIR, "--task simul_translation --cpu --path", model
    done = run("fairseq-validate", *stock, "--batch-size 32 --log-format json --num-workers 0")
    return logged(done.stdout, "valid")[-1]


@pytest.mark.parametrize("system", ["ctc_wait", "transformer_ctc_wait"])
def test_ctc_wait_aims_at_half_of_the_source_and_logs_how(trained, toy, system):
    valid, translator = last_validation(trained(system)), simulwait.load(trained(system))
    names = "loss", "cross_entropy", "ctc", "delay_penalty", "lag", "latency", "alpha"
    loss, entropy, ctc, penalty, lag, latency, alpha = (float(valid[f"valid_{n}"]) for n in names)
    assert loss == pytest.approx(entropy + ctc, abs=0.002) and penalty > 0
    sources, references = (read_lines(toy / f"valid.{side}") for side in ("en", "ja"))
    traces = translator.translate(sources, split=False, checks=False)
    scores = Summary(with_references(traces, references, "valid"), "none").scores()
    assert [scores["laal"], scores["latency_mean"]] == pytest.approx([lag, latency], abs=0.01)
    state = criterion_state(read_checkpoint(trained(system))[1]["task_state"])
    target = state["target_lag"]
    assert target == pytest.approx(0.5 * fmean(t.source_length for t in traces))
    # No other bias comes nearer.
    pairs = list(zip(sources, references, strict=True))
    others = [point.lag for point in Calibration(translator.model, pairs, (-8, -2, 2, 4, 8)).points]
    misses = [abs(other - target) for other in others]
    assert abs(lag - target) <= min(misses) + 0.05 < max(misses)
    assert alpha == pytest.approx(state["delay_penalty"], abs=1e-3)
    assert "calibrating the lags" in trained(system).with_name("log").read_text("utf-8")


def test_fairseq_validate_gives_ctc_waits_terms_at_the_alpha_of_training(trained, toy):
    model = trained("ctc_wait").with_name("checkpoint_last.pt")
    again, before = validated(model, toy), last_validation(model)
    for name in "valid_loss", "valid_delay_penalty":
        assert float(again[name]) == pytest.approx(float(before[name]), abs=0.002)


def test_the_roll_out_logs_its_terms_and_delays(trained):
    valid = last_validation(trained("ctc_wait_rollout"))
    names = "loss", "cross_entropy", "ctc", "delay_penalty", "waits", "repeats", "no_ctc_path"
    loss, entropy, ctc, penalty, *others = (float(valid[f"valid_{name}"]) for name in names)
    assert loss == pytest.approx(entropy + ctc + 0.01 * penalty, abs=0.002)
    assert all(map(math.isfinite, others))


@pytest.mark.parametrize("start", ["full", "ctc_wait"])
def test_a_roll_out_from_a_translator_waits_at_once_and_keeps_its_target(
    trained, toy, tmp_path, start
):
    more = "--target-latency 5 --lr 1e-4 --max-update 4 --finetune-from-model", trained(start)
    output = train(toy / "data", tmp_path, TRAINING, MODELS["ctc_wait_rollout"], *more).stdout
    assert float(logged(output, "train")[-1]["train_waits"]) > 1
    model, sources = simulwait.load(tmp_path / "checkpoint_last.pt"), read_lines(toy / "valid.en")
    latency = fmean(map(paper_latency, model.translate(sources, split=False)))
    assert latency == pytest.approx(float(logged(output, "valid")[-1]["valid_latency"]), abs=0.3)
    assert latency == pytest.approx(5, abs=1.5)


@pytest.mark.parametrize(
    ("system", "policy"), [("waitk", {}), ("ctc_wait", {}), ("multipath", {"waitk": 3})]
)
def test_eval_bleu_is_simultaneous_in_training_and_in_fairseq_validate(
    trained, toy, tmp_path, system, policy
):
    model = trained(system).with_name("checkpoint_last.pt")
    if system != "multipath":  # The tiny LSTMs need more training for a BLEU that says something.
        more = "--lr 2e-2 --adam-betas 0.9,0.98 --max-epoch 8 --validate-interval 8"
        flags = TRAINING, MODELS[system], more, "--finetune-from-model", model
        (tmp_path / "log").write_text(train(toy / "data", tmp_path, *flags).stdout, "utf-8")
        model = tmp_path / "checkpoint_last.pt"
    said = texts(model, read_lines(toy / "valid.en"), **policy)
    bleu = Quality(said, read_lines(toy / "valid.ja")).scores()["bleu"]
    found = [float(line["valid_bleu"]) for line in (last_validation(model), validated(model, toy))]
    assert found == pytest.approx([bleu, bleu], abs=0.02) and bleu > 5


@pytest.mark.parametrize(
    ("system", "flags", "options"),
    [
        ("ctc_wait", "", {}),
        ("full", "", {"beam": 5}),
        ("waitk", "--hold 2 --beam 2", {"hold": 2, "beam": 2}),
    ],
)
def test_fairseq_generate_gives_our_translations(trained, toy, system, flags, options):
    model = trained(system)
    stock = toy / "data", "--user-dir", USER_DIR, "--task simul_translation --cpu --path", model
    output = run("fairseq-generate", *stock, flags).stdout
    assert hypotheses(output) == texts(model, read_lines(toy / "test.en"), **options)


def test_fairseq_interactive_takes_raw_text_and_needs_no_data_folder(trained, tmp_path):
    model, sources = trained("waitk"), ["he runs .", "", "today she buys red shoes ."]
    stock = (
        tmp_path / "gone",
        "--user-dir",
        USER_DIR,
        "--task simul_translation --cpu --path",
        model,
    )
    done = run(
        "fairseq-interactive", *stock, "--buffer-size 3 --batch-size 3", input="\n".join(sources)
    )
    assert hypotheses(done.stdout) == texts(model, sources)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--arch lstm_waitk", "needs --waitk"),
        ("--arch lstm_waitk --waitk 0", "at least 1"),
        ("--arch lstm_uni --waitk 3", "trains only"),
        ("--arch lstm_ctc_wait", "needs --criterion ctc_wait"),
        ("--arch lstm_uni --criterion ctc_wait", "needs --arch lstm_ctc_wait or transformer"),
        (f"{CTC} --delay-penalty=-1", "negative"),
        (f"{CTC} --delay-penalty 1 --target-latency 3", "give one"),
        (f"{CTC} --target-latency 0", "at least 1"),
        (f"{CTC}_rollout --no-input-feeding", "does not take"),
        (f"{CTC} --pace quick", "paper or free"),
        (f"{CTC} --gate-loss mistakes", "needs --pace free"),
        (f"{CTC} --pace free --gate-loss risk", "ctc or mistakes"),
        ("--arch lstm_uni --criterion ctc_wait_rollout", "needs --arch lstm_ctc_wait"),
        (f"{CTC} --lag 3", "does not apply in training"),
        ("--arch lstm_uni --share-all-embeddings", "--joined-dictionary"),
        ("--arch lstm_uni --share-decoder-input-output-embed --decoder-out-embed-dim 8", "wide"),
        ("--arch lstm_uni --left-pad-source", "on the right"),
        ("--arch lstm_uni --decoder-layers 0", "--decoder-layers cannot be 0"),
        ("--arch lstm_uni --valid-subset nope", "no binarised split"),
        ("--arch transformer_monotonic", "needs --simul-type"),
    ],
)
def test_a_training_flag_that_makes_no_sense_gets_a_message(
    toy, tmp_path, monkeypatch, flags, message
):
    parts = training_arguments(toy / "data", tmp_path, "--cpu", TRAINING, TINY, flags)
    assert message in in_process("train", *parts, monkeypatch=monkeypatch)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--waitk 2 --num-workers 0", "by itself"),
        ("--sampling --beam 1", "--sampling"),
        ("--task translation", "needs --task simul_translation"),
    ],
)
def test_a_generation_flag_that_makes_no_sense_gets_a_message(
    trained, toy, monkeypatch, flags, message
):
    stock = toy / "data", "--user-dir", USER_DIR, "--task simul_translation --cpu --path"
    assert message in in_process(
        "generate", *stock, trained("ctc_wait_rollout"), flags, monkeypatch=monkeypatch
    )


@pytest.mark.parametrize("subwords", [False, True])
def test_data_from_fairseq_preprocess_trains_and_translates(toy, tmp_path, subwords):
    flags = []
    for language, side in ("en", "source"), ("ja", "target"):
        lines = [
            *read_lines(toy / f"test.{language}"),
            "走る 走る" if side == "target" else "runs",
            "",
        ]
        if subwords:
            model = shutil.copy(toy / f"data/spm.{language}.model", tmp_path)
            cutter = sentencepiece.SentencePieceProcessor(model_file=model)
            lines = [" ".join(cutter.encode(line, out_type=str)) for line in lines]
            flags += f"--{side}-spm", model
        write_lines(tmp_path / f"c.{language}", lines * 8)
    prefixes = "--trainpref", tmp_path / "c", "--validpref", tmp_path / "c"
    run("fairseq-preprocess", "-s en -t ja", *prefixes, "--destdir", tmp_path / "data")
    done = train(
        tmp_path / "data",
        tmp_path,
        TRAINING,
        TINY,
        CTC,
        "--max-epoch 3 --disable-validation",
        *flags,
    )
    assert all(math.isfinite(float(epoch["train_loss"])) for epoch in logged(done.stdout, "train"))
    shutil.rmtree(tmp_path / "data")
    source = read_lines(toy / "test.en")[0]
    (trace,) = simulwait.load(tmp_path / "checkpoint_last.pt").translate([source])
    assert trace.text and "▁" not in trace.text
    assert (trace.source_pieces == source.split()) != subwords


def test_the_rate_decays_after_each_rise_over_the_epoch_before():
    from fairseq.optim.sgd import SGD

    from simulwait.fairseq_plugin import scheduler

    def new():
        optimizer = SGD(
            Namespace(lr=[1.0], momentum=0, weight_decay=0), [torch.zeros(1, requires_grad=True)]
        )
        cfg = scheduler.DecayOnRiseConfig(lr=[1.0], task_name="simul_translation")
        return optimizer, scheduler.DecayOnRise(cfg, optimizer)

    (optimizer, rule), rates = new(), []
    for epoch, loss in enumerate([5, 4, 4.5, 4.2, 4.3, 3], 1):
        rule.validation_losses[epoch] = loss
        saved = rule.state_dict()
        optimizer, rule = new()  # as if resumed after every epoch
        rule.load_state_dict(saved)
        rule.step(epoch, val_loss=-loss)  # the checkpoint metric, which may be BLEU
        rates.append(optimizer.get_lr())
    assert rates == pytest.approx([1, 1, 2**-0.5, 2**-0.5, 0.5, 0.5])
