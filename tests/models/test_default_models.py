"""What is particular to OPUS-MT, M2M-100, NLLB and Gemma, on stand-ins with their settings."""

import functools
import json
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest
import torch
import transformers
from transformers.models.m2m_100 import tokenization_m2m_100
from transformers.models.mbart50 import tokenization_mbart50
from transformers.models.nllb import tokenization_nllb

from helpers import lacking, write_lines
from simulwait import InputError
from simulwait.pretrained import conversion, cuda, hub, loading
from simulwait.pretrained.engine import Request
from simulwait.pretrained.ort import OnnxRuntime
from simulwait.pretrained.transformers_engine import Transformers
from simulwait.scoring.comet import comet
from simulwait.text import languages

CPU, GPU = torch.device("cpu"), torch.device("cuda")
TEXTS = ["red cats see old dogs", "dogs", "old cats see today"]
NLLB = tokenization_nllb.FAIRSEQ_LANGUAGE_CODES
M2M = tokenization_m2m_100.FAIRSEQ_LANGUAGE_CODES["m2m100"]
MBART = tokenization_mbart50.FAIRSEQ_LANGUAGE_CODES
CHINESE = [">>cmn<<", ">>cmn_Hans<<", ">>cmn_Hant<<", ">>yue_Hans<<"]  # of opus-mt-en-zh
ROMANCE = [">>pt_BR<<", ">>pt<<", ">>pt_PT<<"]
ENGINES = {
    "onnx": lambda files: OnnxRuntime(files, False, 1),
    "onnx-int8": lambda files: OnnxRuntime(files, True, 1),
    "torch": lambda files: Transformers(files, CPU, "float32", 1),
    "torch-int8": lambda files: Transformers(files, CPU, "int8", 1),
    "ct2": lambda files: loading.on_ctranslate2(files, CPU, "fp32"),
}


@pytest.fixture(autouse=True)
def conversions(tmp_path, monkeypatch):
    place = functools.partial(conversion.cached_assets_path, assets_dir=tmp_path / "assets")
    monkeypatch.setattr(conversion, "cached_assets_path", place)


@pytest.fixture(scope="module")
def likes_pad(built, tmp_path_factory):
    """A Marian whose <pad> has a logit of 0, as in a converted one, and all other logits lower."""
    folder = shutil.copytree(built("marian")[0], tmp_path_factory.mktemp("pad") / "model")
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    network.final_logits_bias[0, :-1] -= 50
    network.save_pretrained(folder)
    return hub.open_files(str(folder))


@pytest.mark.parametrize("engine", ENGINES)
def test_marians_pad_is_never_written_and_takes_no_probability(built, likes_pad, engine):
    plain, pad = hub.open_files(built("marian")[0]), likes_pad.config.pad_token_id
    request = Request(plain.tokenizer(TEXTS[0]).input_ids, [], 12)
    usual, lowered = map(ENGINES[engine], (plain, likes_pad))
    for beam in 1, 2:
        (expected,), (found,) = (own.extend([request], beam, True) for own in (usual, lowered))
        assert found.pieces == expected.pieces and pad not in found.pieces
        assert found.log_probs == pytest.approx(expected.log_probs, abs=1e-3)
    assert lowered.logits([request]).argmax() == expected.pieces[0]


def test_the_network_that_learn_tunes_has_no_pad_and_is_saved_with_the_ban(likes_pad, tmp_path):
    network, pad = likes_pad.weights(), likes_pad.config.pad_token_id
    inputs = likes_pad.tokenizer(TEXTS[0], return_tensors="pt")
    logits = network(**inputs, decoder_input_ids=torch.tensor([[pad]])).logits
    assert logits.softmax(dim=-1)[0, 0, pad] == 0
    network.save_pretrained(tmp_path)
    assert transformers.GenerationConfig.from_pretrained(tmp_path).bad_words_ids == [[pad]]


@pytest.mark.parametrize(
    ("family", "engine"), [("t5", "onnx"), ("t5", "ct2"), ("llama", "ct2"), ("llama", "torch")]
)
def test_a_bad_word_in_an_old_configuration_is_not_written(built, tmp_path, family, engine):
    folder = Path(shutil.copytree(built(family)[0], tmp_path / "model"))
    files, prompt = loading.open_model(str(folder), "en", "de")
    request = Request(prompt.encode(TEXTS[0], "", False), [], 1)
    first, second = ENGINES[engine](files).logits([request])[0].topk(2).indices.tolist()
    (folder / "generation_config.json").unlink()
    config = json.loads((folder / "config.json").read_text()) | {"bad_words_ids": [[first]]}
    (folder / "config.json").write_text(json.dumps(config))
    assert ENGINES[engine](hub.open_files(str(folder))).extend([request], 1, True)[0][0] == [second]


def test_separate_vocabularies_are_kept_apart(built):
    folder, tokenizer, _ = built("marian-separate")
    files = hub.open_files(folder)
    source, target = tokenizer("red cats").input_ids, tokenizer(text_target="red cats").input_ids
    assert source != target and files.target_tokenizer("red cats").input_ids == target
    assert files.tokenizer.decode(source) == files.target_tokenizer.decode(target) == "red cats</s>"
    assert loading.on_ctranslate2(files, CPU, "fp32") is None


@pytest.mark.parametrize(
    ("tags", "asked", "expected"),
    [
        (CHINESE, "zh-Hans", ">>cmn_Hans<<"),
        (CHINESE, "zh", ">>cmn_Hans<<"),
        (CHINESE, "zh-TW", ">>cmn_Hant<<"),
        (ROMANCE, "pt", ">>pt<<"),
        (ROMANCE, "pt-BR", ">>pt_BR<<"),
        (NLLB, "prs_Arab", "prs_Arab"),
        (NLLB, "fa", "pes_Arab"),
        (NLLB, "zh-TW", "zho_Hant"),
        (NLLB, "ar", "arb_Arab"),
        (NLLB, "ko", "kor_Hang"),
        (NLLB, "no", "nob_Latn"),
        (NLLB, "de_AT.UTF-8", "deu_Latn"),
        (NLLB, "sr", "srp_Cyrl"),
        (NLLB, "sr-Latn", None),
        (M2M, "zh-TW", "zh"),
        (M2M, "prs", "fa"),
        (MBART, "zh-TW", None),
        (MBART, "pt-BR", "pt_XX"),
    ],
)
def test_a_language_finds_the_models_tag(tags, asked, expected):
    assert languages.find(languages.named(asked), tags) == expected


@pytest.mark.parametrize("tags", [NLLB, M2M, MBART], ids=["nllb", "m2m100", "mbart"])
def test_each_of_a_models_own_tags_finds_itself_also_after_it_was_stored(tags):
    stored = (languages.named(tag).tag for tag in tags)
    assert [languages.find(languages.named(tag), tags) for tag in stored] == list(tags)


def test_a_model_with_one_tag_for_two_scripts_says_so(built, capsys):
    files, prompt = loading.open_model(built("m2m100")[0], "en", "zh-TW")
    assert prompt.start == (files.tokenizer.get_lang_id("zh"),)
    assert "may not write zh-TW" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("config", "capability", "expected"),
    [
        (transformers.Gemma3Config(), 8, "bf16"),
        (transformers.Gemma3TextConfig(), 7, "fp32"),
        (transformers.T5Config(), 9, "bf16"),
        (transformers.LlamaConfig(dtype="bfloat16"), 8, "bf16"),
        (transformers.MarianConfig(), 8, "fp16"),
    ],
)
def test_a_network_that_overflows_gets_no_fp16_on_a_gpu(monkeypatch, config, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (capability, 0))
    assert loading._usual_weights(types.SimpleNamespace(config=config), GPU) == expected


def test_gemma_is_refused_in_fp16():
    files = types.SimpleNamespace(name="gemma", config=transformers.Gemma3TextConfig())
    with pytest.raises(InputError, match="use --weights bf16"):
        loading.engine_for(files, GPU, "fp16")


def test_without_cublas_12_a_translator_leaves_ctranslate2_and_speech_names_the_extra(monkeypatch):
    monkeypatch.setattr(cuda, "has_cublas", lambda: False)
    assert loading.on_ctranslate2(None, GPU, "fp16") is None
    with pytest.raises(InputError, match=r"pip install '\.\[cuda\]'"):
        cuda.load_cublas()


def test_the_packaged_cublas_is_then_found_by_its_name_alone(tmp_path):
    if sys.platform != "linux" or not shutil.which("cc"):
        lacking("Linux and a C compiler")
    library = tmp_path / "nvidia/cublas/lib/libcublas.so.12"
    source = write_lines(library.with_name("stand_in.c"), ["int answer(void) { return 12; }"])
    flags = "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", library
    subprocess.run(["cc", source, *flags], check=True)
    code = f"""
import ctypes, sys
sys.path.insert(0, {str(tmp_path)!r})
from simulwait.pretrained.cuda import load_cublas
load_cublas()
assert ctypes.CDLL("libcublas.so.12").answer() == 12  # as CTranslate2 asks for it
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_comet_runs_in_another_environment(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    monkeypatch.setenv("SIMULWAIT_COMET_PYTHON", str(tmp_path / "env/bin/python"))
    with pytest.raises(InputError, match=r"env/bin/python: .*pip install unbabel-comet"):
        comet(["a"], ["b"], ["c"])
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "torch.py").write_text("class cuda: is_available = bool")
    (site / "comet.py").write_text("""
from types import SimpleNamespace as Record
def predict(samples, gpus):
    return Record(system_score=sum(s["mt"] == s["ref"] != s["src"] for s in samples) / len(samples))
download_model, load_from_checkpoint = str, lambda path: Record(predict=predict)
""")
    assert comet(["a", "b", "c", "d"], ["ä", "x", "y", "z"], ["ä", "b", "c", "d"]) == 25
