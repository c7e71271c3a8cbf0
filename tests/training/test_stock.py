"""A researcher's own data folder, cut by subword-nmt, and their stock fairseq Transformer."""

import io
import json
import math
import re
import shutil

import pytest
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

import simulwait as package
from conftest import BASELINE
from helpers import (
    CTC,
    SEED,
    TINY,
    TRAINING,
    USER_DIR,
    logged,
    read_jsonl,
    refusal,
    run,
    simuleval,
    simulwait,
    train,
    write_lines,
)
from invariants import assert_batched_equals_streamed_and_served, assert_no_peeking
from simulwait.networks.checkpoint import read_checkpoint, read_state
from simulwait.scoring.logs import with_references
from simulwait.scoring.summary import Summary
from simulwait.text.bpe_codes import Codes, read_subwords
from simulwait.text.reading import read_lines

SIZE = re.search("--encoder-embed-dim.*--dropout 0", BASELINE)[0]
OURS = "--user-dir", USER_DIR, "--task simul_translation"
POLICIES = [{"waitk": 2}, {"agree": 2}, {"alignatt": 1}, {"confidence": 0.6}, {"lag": 2}]
POLICIES += [{"lag": math.inf}, {"waitk": 3, "catch_up": True, "beam": 2}]


@pytest.fixture(scope="module")
def own(made_once, toy):
    """A folder with ``codes``, the data folder ``bin``, and a stock ``checkpoint_best.pt``."""

    def make(folder):
        text = [line for side in ("en", "ja") for line in read_lines(toy / f"train.{side}")]
        with (folder / "codes").open("w", encoding="utf-8") as file:
            learn_bpe(text, file, 60)
        cutter = BPE(io.StringIO((folder / "codes").read_text("utf-8")))
        for path in (p for p in toy.iterdir() if p.suffix in (".en", ".ja")):
            write_lines(folder / path.name, map(cutter.segment, read_lines(path)))
        splits = [w for s in ("train", "valid", "test") for w in (f"--{s}pref", folder / s)]
        run("fairseq-preprocess", "-s en -t ja", *splits, "--destdir", folder / "bin")
        flags = "--arch transformer --cpu --optimizer adam --lr 5e-3 --batch-size 32 --max-epoch 6"
        flags += f" --seed {1 + SEED} --num-workers 0 --no-epoch-checkpoints --save-dir"
        run("fairseq-train", folder / "bin", SIZE, flags, folder)

    return made_once("stock", make)


def generated(own, *flags, **options):
    """The translations that fairseq-generate prints, and its BLEU."""
    stock = own / "bin", "--path", own / "checkpoint_best.pt", "--cpu --beam 1 --num-workers 0"
    output = run("fairseq-generate", *stock, "--remove-bpe", *flags, **options).stdout
    lines = sorted((int(n), text) for n, text in re.findall(r"(?m)^D-(\d+)\t.*\t(.*)$", output))
    return [text for _, text in lines], float(re.search(r"BLEU4? = ([\d.]+)", output)[1])


def load(own):
    return package.load(own / "checkpoint_best.pt", bpe_codes=own / "codes")


def test_a_stock_transformer_goes_to_a_report_with_fairseqs_own_words_and_bleu(own, toy, tmp_path):
    said, bleu = generated(own)
    model = own / "checkpoint_best.pt"
    for name, flags in ("full", "--lag inf"), ("k2", "--waitk 2"), ("k4", "--waitk 4"):
        files = toy / "test.en", toy / "test.ja", tmp_path / name
        simuleval(model, *files, "--no-split --bpe-codes", own / "codes", flags)
    test_set = "--source", toy / "test.en", "--reference", toy / "test.ja", "--tokenize none"
    logs = (tmp_path / name for name in ("full", "k2", "k4"))
    simulwait("report", *logs, *test_set, "--out", tmp_path / "report")
    full, k2, k4 = json.loads((tmp_path / "report/results.json").read_text("utf-8"))["rows"]
    assert [line["prediction"] for line in read_jsonl(tmp_path / "full/instances.log")] == said
    assert full["bleu"] == pytest.approx(bleu, abs=0.01) and bleu > 10
    assert k2["laal"] < k4["laal"] < full["laal"] and not full["checks"]
    assert k2["system"] == k4["system"] and (k2["setting"], k4["setting"]) == (2, 4)


def test_fairseq_generate_follows_a_policy_flag(own, toy):
    traces = load(own).translate(read_lines(toy / "test.en"), split=False, waitk=1)
    said = generated(own, *OURS, "--waitk 1")[0]
    assert said == [trace.text for trace in traces] != generated(own, *OURS)[0]


def test_it_passes_the_invariants(own):
    texts = ["he runs .", "today ken buys red shoes .", "today ken buys old cars and runs ."]
    translator = load(own)
    for traces in assert_batched_equals_streamed_and_served(translator, texts, POLICIES):
        shared = translator.model.card.source.sentence_pieces("today ken buys")
        assert_no_peeking(traces[1:], len(shared))
        assert not any("@@" in trace.text for trace in traces)


def test_latency_in_pieces_is_that_of_the_papers(own, toy, tmp_path, capsys):
    files = "--input", toy / "test.en", "--output", tmp_path / "log", "--bpe-codes", own / "codes"
    simulwait(
        "translate --format jsonl --no-split --waitk 3 --model", own / "checkpoint_best.pt", *files
    )
    simulwait(
        "score --json --latency-unit piece --log", tmp_path / "log", "--reference", toy / "test.ja"
    )
    lags = []
    for line in read_jsonl(tmp_path / "log"):
        length, delays = len(line["source_pieces"]), line["piece_delays"]
        counted = delays[: 1 + sum(delay < length for delay in delays)]
        lags.append(sum(g - j * length / len(delays) for j, g in enumerate(counted)) / len(counted))
    assert json.loads(capsys.readouterr().out)["al"] == pytest.approx(sum(lags) / len(lags))


def test_what_a_stock_checkpoint_lacks_is_named(own, toy, tmp_path):
    model, source = own / "checkpoint_best.pt", ("--input", toy / "test.en")
    assert "--bpe-codes" in refusal("translate --model", model, *source)
    assert "not a file of BPE codes" in refusal(
        "translate --model", model, *source, "--bpe-codes", toy / "test.en"
    )
    assert "--data" in refusal("translate --model", model, *source, "--data", tmp_path / "gone")
    assert "other dictionaries" in refusal(
        "translate --model", model, *source, "--data", toy / "data"
    )
    moved = shutil.copytree(own / "bin", tmp_path / "moved")
    shutil.copy(own / "codes", moved / "code")
    texts = read_lines(toy / "test.en")
    assert package.load(model, data=moved).translate(texts) == load(own).translate(texts)


def test_text_that_is_cut_already_needs_no_codes(own, toy):
    cut = package.load(own / "checkpoint_best.pt").translate(
        read_lines(own / "test.en"), split=False
    )
    whole = load(own).translate(read_lines(toy / "test.en"), split=False)
    assert [trace.text for trace in cut] == [trace.text for trace in whole]


def test_the_codes_of_fastbpe_cut_alike(own, tmp_path):
    merges = [f"{line} 7" for line in read_lines(own / "codes")[1:]]
    files = own / "codes", write_lines(tmp_path / "fast", merges)
    cut = [Codes(read_subwords(file)).pieces("yesterday") for file in files]
    assert cut[0] == cut[1] and len(cut[0]) > 1


@pytest.mark.parametrize("with_codes", [True, False])
def test_our_models_take_words_and_their_target_lag_counts_words(own, toy, tmp_path, with_codes):
    codes = ("--bpe subword_nmt --bpe-codes", own / "codes") if with_codes else ()
    flags = TRAINING, TINY, CTC, "--pace free --target-lag 3 --max-epoch 2 --validate-interval 2"
    (valid,) = logged(train(own / "bin", tmp_path, *flags, *codes).stdout, "valid")
    model = tmp_path / "checkpoint_best.pt"
    assert bool(read_checkpoint(model)[0].source.subwords) == with_codes
    translator = package.load(model, bpe_codes=None if with_codes else own / "codes")
    traces = translator.translate(read_lines(toy / "valid.en"), split=False)
    scores = Summary(with_references(traces, read_lines(toy / "valid.ja"), ""), "none").scores()
    assert scores["laal"] == pytest.approx(float(valid["valid_lag"]), abs=0.01)
    assert scores["laal"] == pytest.approx(3, abs=0.5)
    assert not any("@@" in trace.text for trace in traces)


@pytest.mark.parametrize("kind", ["waitk --waitk-lagging 3", "infinite_lookback --energy-bias"])
def test_a_stock_checkpoint_starts_a_simultaneous_baseline(own, tmp_path, kind):
    start = "--max-update 1 --lr 0 --finetune-from-model", own / "checkpoint_best.pt"
    train(own / "bin", tmp_path, TRAINING, BASELINE.replace("--eval-bleu", ""), kind, *start)
    stock, started = (read_state(f / "checkpoint_best.pt")["model"] for f in (own, tmp_path))
    name = "decoder.layers.0.encoder_attn.k_proj{}.weight"
    assert started[name.format("_soft")].equal(stock[name.format("")])


def test_a_stock_model_that_is_no_transformer_is_refused_a_policy(own, tmp_path):
    flags = "--arch lstm --cpu --optimizer adam --batch-size 32 --max-update 1 --num-workers 0"
    run(
        "fairseq-train",
        own / "bin",
        TINY,
        "--decoder-out-embed-dim 32",
        flags,
        "--save-dir",
        tmp_path,
    )
    model = tmp_path / "checkpoint_last.pt"
    done = run("fairseq-generate", own / "bin", *OURS, "--cpu --waitk 1 --path", model, ok=False)
    assert "only a Transformer" in done.stderr
    assert "only a Transformer" in refusal("translate --model", model, "--input", own / "test.en")
