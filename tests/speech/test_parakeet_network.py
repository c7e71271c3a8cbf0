"""A tiny random Parakeet: our graphs against transformers, its loading, and a long sound."""

import json
import shutil

import numpy
import pytest
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file

import simulwait
from simulwait import InputError
from simulwait.live.speech.loading import load_speech_model
from simulwait.live.speech.parakeet import graphs
from simulwait.live.speech.parakeet.encoding import GrowingEncoding
from simulwait.live.speech.parakeet.model import Parakeet
from simulwait.networks.kernels.graph import Graph
from simulwait.pretrained.hub import open_files
from sounds import RATE

PIECES = ["<unk>", "▁", "▁the", "▁le", "▁chat", "▁да", "...", ".", "7", *"abcdefghijklmnopqrstuvw"]
NOISE = numpy.random.default_rng(0).normal(0, 0.1, 40 * RATE).astype(numpy.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parakeet")
    sizes = {"hidden_size": 32, "intermediate_size": 64, "subsampling_conv_channels": 8}
    encoder = {**sizes, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.2}
    config = transformers.ParakeetTDTConfig(
        encoder_config=encoder,
        vocab_size=len(PIECES) + 1,
        blank_token_id=len(PIECES),
        decoder_hidden_size=16,
    )
    torch.manual_seed(0)
    model = transformers.ParakeetForTDT(config)
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor += torch.rand_like(tensor) if "_var" in name else 0.1 * torch.randn_like(tensor)
    model.save_pretrained(folder)
    transformers.ParakeetFeatureExtractor().save_pretrained(folder)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(p, -1.0) for p in PIECES], 0))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def parakeet(folder):
    return Parakeet(open_files(str(folder)), threads=1)


def encoded(model, *parts):
    encoding = GrowingEncoding(model.network, model.spectrogram)
    for part in parts:
        encoding.extend(part)
    return encoding


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-3), (True, 0.4)])
def test_the_graphs_compute_what_transformers_does(folder, monkeypatch, int8, tolerance):
    monkeypatch.setattr(graphs, "Graph", lambda int8, wanted=int8: Graph(wanted))
    ours, sound = Parakeet(open_files(str(folder)), threads=1), NOISE[: 3 * RATE]
    network, tokens = ours.network, [len(PIECES), 3, 4]
    inputs = transformers.ParakeetFeatureExtractor()(sound, sampling_rate=RATE, return_tensors="pt")
    with torch.no_grad():
        theirs = transformers.ParakeetForTDT.from_pretrained(folder).eval()
        logits = theirs(**inputs, decoder_input_ids=torch.tensor([tokens])).logits[0, :, -1]
    state = network.first_state
    for token in tokens:
        (prediction,), (state,) = network.predict([token], [state])
    found = network.join(encoded(ours, sound).frames + prediction)
    for own, part in zip(found, logits.split([len(PIECES) + 1, 5], dim=1), strict=True):
        expected = part.log_softmax(dim=1).numpy()
        assert numpy.abs(own - expected).mean() < tolerance * expected.std(axis=0).mean()


def test_new_frames_attend_to_the_stored_ones(parakeet):
    network, features = parakeet.network, NOISE[: 80 * 320].reshape(320, 80) * 10
    whole = network.encode(features, network.nothing)
    again = network.encode(features[8 * 24 :], whole.part(0, 25))
    alone = network.encode(features[8 * 25 :], network.nothing)
    error, without = (abs(e.frames[-15:] - whole.frames[-15:]).mean() for e in (again, alone))
    assert len(again.frames) == 40 and error < without / 10


def test_a_long_sound_keeps_only_its_last_frames(parakeet):
    encoding = encoded(parakeet, *numpy.array_split(NOISE, 61))
    assert encoding.end == len(NOISE) and len(encoding.frames) < 200
    assert encoding.start + 1280 * len(encoding.frames) == len(NOISE)


def test_each_language_has_its_own_script_and_french_shuns_english(parakeet):
    scores = map(parakeet.vocabulary.scores, ["en", "fr-CA", "ru"])
    en, fr, ru = (dict(zip(PIECES, row, strict=False)) for row in scores)
    assert en["▁the"] == fr["▁le"] == fr["."] == ru["▁да"] == 0 < en["7"] and fr["▁the"] < -3
    assert max(en["▁да"], en["<unk>"], en["..."]) < -1000
    with pytest.raises(InputError, match="Parakeet does not recognise Japanese"):
        parakeet.vocabulary.scores("ja")


@pytest.mark.usefixtures("any_level_is_speech")
def test_a_folder_is_told_by_its_configuration_and_gives_timed_words(folder):
    events = simulwait.listen(NOISE[: 4 * RATE], source_lang="en", asr=folder, terms=["chat"])
    sentences = [event.trace for event in events if event.type == "sentence"]
    assert sentences and all(0 <= start <= end <= 4 for start, end in (s.span for s in sentences))


def test_a_folder_that_cannot_be_run_is_refused(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    weights = load_file(folder / "model.safetensors")
    del weights["joint.head.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"its weights lack joint\.head\.weight"):
        load_speech_model(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match="is no Parakeet that can be run"):
        load_speech_model(str(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "parakeet_ctc"}))
    with pytest.raises(InputError, match="is no Whisper and no Parakeet TDT"):
        load_speech_model(str(tmp_path))
