"""`simulwait export`, and loading what it writes."""

import json
import shutil

import pytest
import torch
from huggingface_hub import ModelCard

import simulwait as package
from helpers import refusal, simulwait
from simulwait.networks.bundle import read_card, write_bundle
from simulwait.networks.loading import SHIPPED
from simulwait.text.reading import read_lines


@pytest.fixture
def bundle(trained, tmp_path):
    simulwait("export", trained("lattice"), "--out", tmp_path / "my 束", "--note Grammar-made.")
    return tmp_path / "my 束"


@pytest.mark.parametrize("system", ["ctc_wait", "lattice"])
def test_a_bundle_translates_as_its_checkpoint_without_pickle(
    trained, toy, tmp_path, monkeypatch, system
):
    sources = read_lines(toy / "test.en")
    checkpoint = package.load(trained(system))
    checked, bare = checkpoint.translate(sources, checks=True), checkpoint.translate(sources)
    simulwait("export", trained(system), "--out", tmp_path / "bundle")
    for name in "pickle.load", "pickle.loads", "pickle.Unpickler", "torch.load":
        monkeypatch.setattr(name, None)
    bundle = package.load(tmp_path / "bundle")
    assert bundle.translate(sources) == checked
    assert bundle.translate(sources, checks=False) == bare


def test_half_weights_are_half_the_size_and_write_nearly_the_same(trained, toy, bundle, tmp_path):
    simulwait("export --half", trained("lattice"), "--out", tmp_path / "half")
    folders, sources = (bundle, tmp_path / "half"), read_lines(toy / "test.en")
    whole, half = ((folder / "weights.safetensors").stat().st_size for folder in folders)
    assert half < 0.55 * whole
    traces = (package.load(folder).translate(sources) for folder in folders)
    assert sum(a == b for a, b in zip(*traces, strict=True)) >= len(sources) - 2


def test_a_bundle_has_its_own_default_beam(trained, toy, bundle, tmp_path):
    simulwait("export --beam 3 --lenpen 1.1", trained("lattice"), "--out", tmp_path / "wide")
    plain, wide = map(package.load, (bundle, tmp_path / "wide"))
    sources = [" ".join(reversed(line.split())) for line in read_lines(toy / "test.en")]
    greedy = plain.translate(sources)
    assert wide.translate(sources) == wide.translate(sources, beam=3) != greedy
    assert wide.model.info.length_penalty == 1.1
    assert wide.translate(sources, beam=1) == greedy


def test_a_bundles_length_penalty_lengthens_what_a_beam_writes(tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "long")
    settings = json.loads((SHIPPED / "bundle.json").read_text("utf-8")) | {"length_penalty": 5}
    (tmp_path / "long/bundle.json").write_text(json.dumps(settings), "utf-8")
    sources = ["I am tired.", "Please sit down.", "It is cold today.", "She likes old books."]
    short, long = (
        sum(len(trace.pieces) for trace in package.load(model).translate(sources, beam=4))
        for model in (SHIPPED, tmp_path / "long")
    )
    assert short < long


def test_the_model_card_has_the_note_and_the_lags(bundle):
    card = (bundle / "README.md").read_text("utf-8")
    assert "Grammar-made." in card and "Calibrated lags" in card


@pytest.mark.parametrize("name", ["bundle.json", "weights.safetensors", "source.spm"])
@pytest.mark.parametrize("kept", [0, 100])
def test_a_file_cut_short_is_named(bundle, name, kept):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:kept])
    assert name in refusal("translate --model", bundle)


def test_what_is_no_bundle_of_ours_is_refused(trained, bundle, tmp_path):
    assert "exists already" in refusal("export", trained("waitk"), "--out", bundle)
    assert "need fairseq" in refusal("export", trained("fairseq_waitk"), "--out", tmp_path / "new")
    assert "not a bundle" in refusal("translate --model", tmp_path)
    (bundle / "bundle.json").write_text('{"format": 1000}')
    assert "upgrade" in refusal("translate --model", bundle)


@pytest.mark.parametrize(
    ("sides", "expected"),
    [(("en", "ja"), ["en", "ja"]), (("nob", "zh-Hant"), ["no", "zh"]), (("src", "tgt"), None)],
)
def test_the_hubs_library_reads_the_model_card(tmp_path, sides, expected):
    card = read_card(SHIPPED)
    card.source_lang, card.target_lang = sides
    write_bundle(card, torch.nn.Linear(1, 1), tmp_path / "out", "A note.\n---\na: b", "cc-by-4.0")
    read = ModelCard.load(tmp_path / "out/README.md")
    assert (read.data.language, read.data.license) == (expected, "cc-by-4.0")
    assert read.data.pipeline_tag == "translation" and "A note." in read.text
