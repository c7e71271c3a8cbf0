"""The engines that run Whisper: against transformers and each other, and with scripted decoders."""

import json
import shutil

import numpy
import pytest
import torch
from ctranslate2.converters import TransformersConverter
from faster_whisper.feature_extractor import FeatureExtractor
from transformers import AutoTokenizer, WhisperForConditionalGeneration

from changes import ASR, T5, whisper_precision
from simulwait import InputError
from simulwait.live.speech.transcriber import plain
from simulwait.live.speech.whisper.engines import graphs
from simulwait.live.speech.whisper.engines.alignment import token_starts
from simulwait.live.speech.whisper.engines.ct2 import Ct2Engine
from simulwait.live.speech.whisper.engines.engine import STATES, DecoderRequest
from simulwait.live.speech.whisper.engines.ort import OrtEngine
from simulwait.live.speech.whisper.engines.search import search
from simulwait.live.speech.whisper.engines.weights import WhisperWeights
from simulwait.live.speech.whisper.loading import load_whisper, whisper_files
from simulwait.live.speech.whisper.model import Whisper, WhisperModel
from simulwait.networks.kernels.graph import Graph
from simulwait.pretrained.conversion import converted
from simulwait.pretrained.hub import open_files
from sounds import MOST_ERRORS, RATE, errors, speech

pytestmark = pytest.mark.real_model


@pytest.fixture(scope="module")
def model():
    with whisper_precision():
        return load_whisper(open_files(ASR))


@pytest.fixture(scope="module")
def network():
    return WhisperForConditionalGeneration.from_pretrained(ASR)


@pytest.fixture(scope="module")
def exact():
    """The engine without any rounding to 8 bits."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs, "Graph", lambda int8: Graph())
        return OrtEngine(
            WhisperWeights(whisper_files(open_files(ASR), "float32")["model.bin"]), [[3, 0]], 1
        )


def text_of(words):
    return "".join(word.text for word in words)


def features_of(sound):
    return FeatureExtractor()(numpy.pad(sound, (0, 30 * RATE - len(sound))), padding=0)


def difference(found, expected):
    return numpy.linalg.norm(found - expected) / numpy.linalg.norm(expected)


def test_the_probabilities_are_those_of_transformers(model, exact, network):
    features, start = features_of(speech("0880")), [50258, 50259, 50359, 50363]
    forced = model.tokenizer.encode(" He was", add_special_tokens=False).ids
    encoded = exact.encode(features, range(STATES))
    found = exact.decode(encoded, DecoderRequest([], start, forced, 20, [], 50257, 150, 0))
    assert len(found.tokens) > 5
    tokens = torch.tensor([start + forced + found.tokens[:-1]])
    with torch.no_grad():
        logits = network(torch.from_numpy(features)[None], decoder_input_ids=tokens).logits
    rows = logits[0, -len(found.tokens) :, :50258].softmax(1)
    expected = rows[range(len(rows)), found.tokens].tolist()
    assert found.probabilities == pytest.approx(expected, abs=1e-3)


def test_a_part_that_is_encoded_again_has_the_states_of_the_whole(exact):
    features = features_of(speech("0880", "0930"))
    whole = exact.encode(features, range(STATES))
    expected = [part.copy() for part in whole.own + whole.cross]
    for part in whole.own:
        part[70:160] = 0
    for key, value in zip(whole.cross[::2], whole.cross[1::2], strict=True):
        key[..., 70:160] = value[:, 70:160] = 0
    again = exact.encode(features, range(70, 160), whole)
    assert max(map(difference, again.own + again.cross, expected)) < 1e-4


def test_only_the_end_of_a_growing_window_is_encoded(model, monkeypatch):
    calls, real = [], model.engine.encode
    monkeypatch.setattr(model.engine, "encode", lambda *given: calls.append(given) or real(*given))
    whisper, sound = Whisper(model, "en"), speech("0880", "0930")
    whisper.transcribe(sound[: 6 * RATE], [], [])
    whisper.transcribe(sound[RATE : 2 * RATE], [], [], is_window=False)
    assert errors(text_of(whisper.transcribe(sound, [], [])), "0880", "0930") < MOST_ERRORS
    whisper.transcribe(sound[RATE:], [], [])
    starts = [(changed.start > 0, earlier is not None) for _, changed, earlier in calls]
    assert starts == [(False, False), (False, False), (True, True), (False, False)]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_ctranslate2_hears_the_same_words_at_the_same_times(model, device):
    if device == "cpu":
        engine = Ct2Engine(whisper_files(open_files(ASR), "int8"), "cpu", 0, "int8")
        other = WhisperModel(engine, model.tokenizer, model.suppressed)
    else:
        other = load_whisper(open_files(ASR), device)
    sound = speech("0880")
    known = Whisper(model, "en").transcribe(sound, [], [])[:2]
    ours, theirs = (Whisper(m, "en").transcribe(sound, [], known) for m in (model, other))
    ends = [{plain(word): word.end for word in words} for words in (ours, theirs)]
    shared = ends[0].keys() & ends[1].keys()
    assert len(shared) >= len(ours) / 2 > 1 and not shared & set(map(plain, known))
    assert numpy.median([abs(ends[0][word] - ends[1][word]) for word in shared]) < 0.1
    assert model.likeliest_language(sound)[0] == other.likeliest_language(sound)[0] == "en"


@pytest.mark.parametrize("seed", range(5))
def test_each_token_begins_where_its_attention_does(seed):
    random = numpy.random.default_rng(seed)
    lengths = random.integers(5, 30, 12)
    owners = numpy.repeat(numpy.arange(12), lengths)
    attention = (owners == numpy.arange(12)[:, None]) + random.random((3, 12, len(owners))) / 5
    attention[:, 7, 2] = 5  # a glance back
    assert token_starts(attention) == pytest.approx([0, *lengths.cumsum()[:-1]], abs=1)


class Scripted:
    """Token n is spoken in second n, and 9 ends the text. The table has the next probabilities."""

    def __init__(self, table):
        self.table, self.tokens, self.attentions = table, [], []

    def read(self, tokens, paths, count):
        self.tokens += tokens
        logits = numpy.full((len(tokens), 10), -30, numpy.float32)
        for row, path in zip(logits, paths, strict=True):
            text = tuple(self.tokens[place] for place in path[1:])
            for token, probability in self.table.get(text, {9: 1}).items():
                row[token] = numpy.log(probability)
            self.attentions.append(numpy.array([numpy.arange(STATES) // 50 == len(text)]) + 1e-6)
        return logits[-count:]


def decoded(table, forced=(), most=9, suppressed=(), spoken=0):
    return search(
        Scripted(table), DecoderRequest([], [8], forced, most, suppressed, 9, 400, 50 * spoken)
    )


def test_the_search_finds_the_best_text_and_not_the_best_first_token():
    table = {(): {0: 0.6, 1: 0.4}, (0,): {2: 0.5, 3: 0.5}, (1,): {4: 1}}
    found = decoded(table)
    assert (found.tokens, found.starts) == ([1, 4], [0, 50, 100])
    assert found.probabilities == pytest.approx([0.4, 1])
    assert decoded(table, suppressed=[1, 3])[:2] == ([0, 2], pytest.approx([0.6, 0.5]))
    assert decoded(table, most=1).tokens == [0]
    assert decoded(table, forced=[1]) == ([4], [pytest.approx(1)], [50, 100])


@pytest.mark.parametrize(("spoken", "tokens"), [(2, []), (5, [2, 3, 4])])
def test_whisper_may_not_stop_after_a_sentence_while_the_speech_goes_on(spoken, tokens):
    table = {(0, 1): {9: 0.995, 2: 0.005}, (0, 1, 2): {3: 1}, (0, 1, 2, 3): {4: 1}}
    assert decoded(table, forced=[0, 1], spoken=spoken - 0.5).tokens == tokens


@pytest.mark.parametrize(("second", "spoken", "tokens"), [(0, 3, [3]), (7, 6, [3, 4, 5, 6])])
def test_a_last_mark_may_attend_to_any_part_of_the_sound(second, spoken, tokens):
    class Marking(Scripted):
        def read(self, new, paths, count):
            logits = super().read(new, paths, count)
            self.attentions[3] = numpy.array([numpy.arange(STATES) // 50 == second]) + 1e-6
            return logits

    table = {(0, 1, 2): {3: 0.9, 9: 0.1}, (0, 1, 2, 3): {9: 0.995, 4: 0.005}}
    table |= {(0, 1, 2, 3, 4): {5: 1}, (0, 1, 2, 3, 4, 5): {6: 1}}
    request = DecoderRequest([], [8], [0, 1, 2], 9, (), 9, 400, 50 * spoken - 50)
    assert search(Marking(table), request).tokens == tokens


@pytest.mark.parametrize("kind", ["float32", "float16", "bfloat16", "int16", "int8_float16"])
def test_each_kind_of_weights_is_read(network, tmp_path, kind):
    small = WhisperForConditionalGeneration.from_pretrained(ASR, encoder_layers=1, decoder_layers=1)
    converter = TransformersConverter(ASR)
    converter.load_model = lambda *parts, **options: small
    converter.convert(str(tmp_path / "ct2"), quantization=kind)
    weights = WhisperWeights((tmp_path / "ct2/model.bin").read_bytes())
    assert weights.layers("decoder") == ["decoder/layer_0"]
    for name, layer in [
        ("encoder/conv2", network.model.encoder.conv2),
        ("decoder/layer_0/ffn/linear_1", network.model.decoder.layers[0].fc2),
        ("decoder/projection", network.proj_out),
    ]:
        assert difference(weights[f"{name}/weight"], layer.weight.data) < 0.03


def test_a_distilled_whisper_may_list_its_teachers_heads(tmp_path):
    network = WhisperForConditionalGeneration.from_pretrained(ASR, decoder_layers=2)
    assert max(layer for layer, _ in network.generation_config.alignment_heads) > 1
    network.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(ASR).save_pretrained(tmp_path)
    distilled = load_whisper(open_files(str(tmp_path)))
    shutil.rmtree(converted(open_files(str(tmp_path)), "int8"))
    request = DecoderRequest([], [50258], [], 2, [50257], 50257, 100, 0)
    found = distilled.engine.decode(distilled.encode(speech("0880")), request)
    assert len(found.starts) == 3 and found.starts == sorted(found.starts)


@pytest.fixture
def folder(tmp_path):
    files = open_files(ASR)
    folder = shutil.copytree(converted(files, "int8"), tmp_path / "ct2")
    files.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def test_a_folder_in_ctranslate2s_format_is_heard_also_without_a_list_of_heads(folder):
    (folder / "config.json").write_text(json.dumps({}))
    words = Whisper(load_whisper(folder), "en").transcribe(speech("0880", "0930"), [], [])
    assert errors(text_of(words), "0880", "0930") < MOST_ERRORS


def test_a_damaged_folder_is_refused_with_the_cause(folder):
    weights = folder / "model.bin"
    weights.write_bytes(weights.read_bytes()[: 2**24])
    with pytest.raises(InputError, match=r"model\.bin is cut off"):
        load_whisper(folder)
    shutil.copy(converted(open_files(T5), "int8") / "model.bin", weights)
    with pytest.raises(InputError, match="holds a TransformerSpec"):
        load_whisper(folder)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(InputError, match=r"lacks tokenizer\.json"):
        load_whisper(folder)
