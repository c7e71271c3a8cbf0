"""Each family of pretrained models, at a tiny size."""

import functools
import json
import math
import shutil
from copy import copy, deepcopy
from pathlib import Path

import numpy
import pytest
import torch

import simulwait
from families import FAMILIES, generated
from helpers import random_translator, streamed
from invariants import assert_batched_equals_streamed_and_served, assert_no_peeking
from simulwait import InputError, policies
from simulwait.core.model import Prefix
from simulwait.pretrained import conversion, loading
from simulwait.pretrained.engine import Alignment, Request
from simulwait.pretrained.hub import open_files
from simulwait.pretrained.profile import Profile
from simulwait.pretrained.transformers_engine import Transformers
from simulwait.pretrained.words import SourceWord
from simulwait.translation.translator import Translator

TEXTS = ["red cats see old dogs", "dogs", "", "old cats see today", "today red dogs see cats"]
MANY = ["marian-many", "m2m100", "nllb", "mbart50"]
CT2, TORCH, LEARNED, PROFILED = "+ct2", "+torch", "+learned", "+profiled"
ON_CT2 = [family + CT2 for family in FAMILIES[:-2]]
ENGINES = [*FAMILIES, *ON_CT2, "t5+torch", "nllb+torch", "marian-separate"]
POLICIES = [
    {"lag": 2},
    {"waitk": 1, "catch_up": True},
    {"agree": 2},
    {"hold": 1},
    {"confidence": 0.3},
    {"alignatt": 1},
    {"waitk": 2, "beam": 2},
    {"policy": lambda now: now.log_probs.amax(dim=1) < -1},
]


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("converted")
        place = functools.partial(conversion.cached_assets_path, assets_dir=folder)
        patch.setattr(conversion, "cached_assets_path", place)
        yield folder


@pytest.fixture(scope="module")
def tiny(built, tmp_path_factory):
    @functools.cache
    def load(family, target="de", source="en", weights="fp32", **options):
        pair = {"source_lang": source, "target_lang": target}
        with pytest.MonkeyPatch.context() as patch:
            if family.endswith(CT2):  # as on a GPU
                patch.setattr(
                    loading, "engine_for", lambda *given: loading.on_ctranslate2(*given[:3])
                )
            if family.endswith(TORCH):
                patch.setattr(loading, "has_known_layers", lambda config: False)
            folder = built(family)[0]
            if family.endswith(LEARNED):
                folder = shutil.copytree(folder, tmp_path_factory.mktemp("learned") / "model")
                Profile(family, source, target, 1.0, [(1.0, 0.0), (5.0, 5.0)]).write(folder)
            if PROFILED in family:
                lags, heads = [(2.0, 2.5), (5.0, 6.0)], [(0, 1)]
                profile = Profile(folder, source, target, 1.0, lags, False, heads, 2.0)
                profile.write(folder := tmp_path_factory.mktemp("profile"))
            return simulwait.load(folder, weights=weights, **pair, **options)

    return load


@pytest.mark.parametrize(
    ("family", "target"), [(f, "de") for f in ENGINES] + [(f, "ja") for f in MANY]
)
def test_a_full_sentence_is_transformers_own(built, tiny, family, target):
    texts = list(filter(None, TEXTS))
    expected = [
        generated(family.partition("+")[0], *built(family)[1:], text, target) for text in texts
    ]
    traces = tiny(family, target).translate(texts, lag=math.inf, checks=False)
    for trace, text in zip(traces, expected, strict=True):
        assert trace.text == text if text else trace.text
    assert len(set(expected)) > 2
    assert all(text.isascii() == (target == "de") for text in filter(None, expected))
    assert traces[0].target_unit == ("word" if target == "de" else "char")


@pytest.mark.gpu
@pytest.mark.parametrize("weights", ["fp32", None])
@pytest.mark.parametrize("family", ["t5", "marian", "nllb", "llama"])
def test_a_gpu_writes_what_the_cpu_does(tiny, family, weights):
    models = tiny(family), tiny(family, weights=weights, device="cuda")
    cpu, gpu = ([trace.text for trace in m.translate(TEXTS, waitk=2)] for m in models)
    assert sum(a != b for a, b in zip(cpu, gpu, strict=True)) <= (weights is None)


def test_every_policy_is_tried():
    assert {name for options in POLICIES for name in options} == {*policies.OPTIONS, "beam"}


@pytest.mark.parametrize(
    ("family", "target"),
    [(f, "de") for f in [*ENGINES, "t5" + LEARNED, "llama" + PROFILED]] + [("nllb", "ja")],
)
def test_the_invariants_hold_on_every_engine_under_every_policy(tiny, family, target):
    translator = tiny(family, target)
    each = [own for own in POLICIES if translator.model.info.attends or "alignatt" not in own]
    texts = ["red cats see old dogs", "red cats see today", "dogs"]
    batched = assert_batched_equals_streamed_and_served(translator, texts, each, alone=1)
    for traces in batched:
        assert_no_peeking(traces[:2], 3)
    assert sum(traces[0].delays[0] < 5 for traces in batched) >= 3


@pytest.mark.parametrize("family", ["t5", "t5+ct2", "nllb", "mbart50+ct2", "llama", "granite"])
def test_probabilities_are_the_networks_alone_in_a_batch_and_under_a_beam(built, tiny, family):
    model, network = tiny(family).model, built(family)[2]
    source = model._prompt.encode("red cats see old dogs", "", False)
    (whole,) = model._engine.extend([Request(source, model._prompt.start, 6)], 1, False)
    target = [*model._prompt.start, *whole.pieces[:2]]
    requests = [Request(source, target, 3)] + [Request(source[1:], target[:1], 2)] * 7
    for batch, beam in (requests[:1], 1), (requests, 1), (requests[:1], 2):
        pieces, log_probs, *_ = model._engine.extend(batch, beam, detailed=True)[0]
        if network.config.is_encoder_decoder:
            before = torch.tensor([[network.config.decoder_start_token_id, *target, *pieces[:-1]]])
            logits = network(torch.tensor([source]), decoder_input_ids=before).logits
        else:
            logits = network(torch.tensor([[*source, *target, *pieces[:-1]]])).logits
        expected = logits[0, -len(pieces) :].log_softmax(dim=1)[range(len(pieces)), pieces]
        assert log_probs == pytest.approx(expected.tolist(), abs=0.01)


@pytest.mark.parametrize("family", ["t5+profiled", "t5+profiled+torch", "llama+profiled"])
def test_attention_is_that_of_the_profiles_heads_whatever_else_is_asked(built, tiny, family):
    model, network = tiny(family).model, deepcopy(built(family)[2])
    network.set_attn_implementation("eager")
    sources = [
        model._prompt.encode(text, "", False) for text in ("red cats see old", "red", "dogs")
    ]
    requests = [Request(source, [], 3) for source in sources]
    # In a batch, a language model's prompts are padded. Alone, each finds the last one's cache.
    together = model._engine.extend(requests, 1, True)
    alone = [model._engine.extend([request], 1, True)[0] for request in requests]
    for source, *results in zip(sources, together, alone, strict=True):
        fed = results[0].pieces[:-1]
        if network.config.is_encoder_decoder:
            inputs = {"decoder_input_ids": torch.tensor([[0, *fed]]), "output_attentions": True}
            (layer,) = network(torch.tensor([source]), **inputs).cross_attentions
        else:
            (layer,) = network(torch.tensor([source + fed]), output_attentions=True).attentions
        expected = 2 * layer[0, 1, -len(fed) - 1 :, : len(source)]
        for result in results:
            torch.testing.assert_close(result.attention, expected, atol=1e-4, rtol=1e-3)


def test_a_language_model_with_a_sliding_window_is_not_padded(built, tmp_path):
    folder = Path(shutil.copytree(built("llama")[0], tmp_path / "model"))
    config = json.loads((folder / "config.json").read_text("utf-8"))
    config |= {"model_type": "mistral", "sliding_window": 6}
    (folder / "config.json").write_text(json.dumps(config), "utf-8")
    files = open_files(str(folder))
    engine = Transformers(files, torch.device("cpu"), "float32", 1, Alignment([(0, 1)]))
    network, sources = files.weights(attn_implementation="eager"), [range(5, 15), range(5, 13)]
    results = engine.extend([Request(source, [], 3, goes_on=True) for source in sources], 1, True)
    for source, result in zip(sources, results, strict=True):
        ids = torch.tensor([[*source, *result.pieces[:-1]]])
        (layer,) = network(ids, output_attentions=True).attentions
        expected = layer[0, 1, -3:, : len(source)]
        torch.testing.assert_close(result.attention, expected, atol=1e-4, rtol=1e-3)


def test_a_chat_models_attention_is_traced_to_the_source_words_alone(built, tiny):
    model, words = tiny("llama+profiled").model, ["red", "Köter,", "this", "</s>", "text"]
    source = model._encode(tuple(SourceWord(word, "Old text.") for word in words), False)
    owned = (numpy.array(source.pieces)[column > 0] for column in source.owners.T)
    found = [built("llama")[1].decode(pieces).replace(" ", "") for pieces in owned]
    assert found == words


def test_a_word_that_is_given_out_is_not_lengthened(tiny):
    model = tiny("marian").model
    words = [SourceWord(word) for word in TEXTS[0].split()]
    (draft,) = model.draft([Prefix(words, [], None)], 1, whole=[True])
    n, unit = next((n, unit) for n, unit in enumerate(draft.tokens) if len(unit.pieces) > 1)
    half = type(unit)("half ", unit.pieces[:-1])
    (after,) = model.draft([Prefix(words, [*draft.tokens[:n], half], None)], 1, whole=[True])
    assert all(model._pieces.begins_word(u.pieces[0]) for u in after.tokens if u.pieces)


def test_a_source_without_spaces_is_read_by_characters(tiny):
    (trace,) = tiny("m2m100", source="ja").translate(["赤猫見る"], waitk=2)
    assert (trace.source, trace.source_length) == ("赤猫見る", 4) and trace.text


@pytest.mark.parametrize("family", ["marian", "llama"])
def test_a_users_special_token_is_text(tiny, family):
    model = tiny(family).model
    plain, marked = (model._pieces.as_text(f"red {word} cats") for word in ("old", "</s>"))
    (end,) = model._pieces.ends
    assert len({model._prompt.encode(text, "", False).count(end) for text in (plain, marked)}) == 1


def test_a_language_model_is_told_of_earlier_sentences(tiny, built, monkeypatch):
    translator, prompts = tiny("llama"), []
    extend = translator.model._engine.extend

    def spy(requests, *rest):
        prompts.extend(built("llama")[1].decode(request.source) for request in requests)
        return extend(requests, *rest)

    monkeypatch.setattr(translator.model._engine, "extend", spy)
    translator.translate(["Red cats see! Old dogs!"], lag=math.inf)
    first, second = sorted(prompts, key=len)[0], max(prompts, key=len)
    assert "Old" not in first and second.index("Red cats see!") < second.index("Translate this")


def test_a_long_sentence_is_cut_or_refused_and_the_stream_goes_on(tiny):
    translator, text = tiny("marian"), " ".join(["cats", "todaytoday"] * 28)
    stream = translator.stream(lag=math.inf)
    stream.push(text), stream.finish()
    sentences = stream.pop_sentences()
    assert len(sentences) > 1 and " ".join(trace.source for trace in sentences) == text
    stream = translator.stream(split=False)
    with pytest.raises(InputError, match="more than the 64 pieces"):
        stream.push(text)
    assert stream.push("dogs") + stream.finish() == translator.translate(["dogs"])[0].text.split()


@pytest.mark.parametrize("family", ["marian", "llama"])
@pytest.mark.parametrize("options", [{"lag": math.inf}, {"waitk": 1}, {"lag": 2, "beam": 2}])
def test_a_glossarys_terms_are_used(tiny, tmp_path_factory, family, options):
    file = tmp_path_factory.mktemp("terms") / "terms.tsv"
    file.write_bytes("\ufeffold dogs\tAlte Köter\r\n\r\ncats\tMiezen \r\nOld\tnever\r\n".encode())
    translator = tiny(family, glossary=file)
    texts = ["cats see old dogs today", "red CATS see cats", "old red dogs"]
    first, second, third = traces = translator.translate(texts, **options)
    assert "Miezen" in first.text and "Alte Köter" in first.text
    assert second.text.count("Miezen") == 2 and "Köter" not in third.text
    assert "never" not in first.text + third.text
    assert [streamed(translator, text, **options)[2] for text in texts] == traces


@pytest.mark.parametrize(
    ("family", "source", "target", "message"),
    [
        ("t5", "en", "ja", "does not translate English into Japanese; it translates en into de"),
        ("t5", None, "de", "say which languages"),
        ("marian", "de", "en", "does not translate German into English"),
        ("marian-many", "en", "fr", "into French"),
        ("marian-many", None, None, "say which languages"),
        ("mbart", "en", "ja", "into Japanese"),
        ("mbart50", "en", "cy", "into Welsh"),
        ("nllb", "en", "eng_Latn", "both English"),
        ("llama", "en", "German", "not a language's code"),
    ],
)
def test_a_pair_that_the_model_lacks_is_refused(tiny, family, source, target, message):
    with pytest.raises(InputError, match=message):
        tiny(family, target, source)


def test_marian_knows_its_own_pair(tiny):
    assert tiny("marian", None, None).translate(TEXTS) == tiny("marian").translate(TEXTS)


def test_what_a_model_cannot_do_is_refused(tiny):
    with pytest.raises(InputError, match="--alignatt needs attention"):
        tiny("llama").stream(alignatt=2)
    with pytest.raises(InputError, match="--glossary needs a pretrained model"):
        simulwait.load(glossary="terms.tsv")


def test_a_term_that_is_added_holds_from_the_next_sentence(tiny):
    translator = Translator(copy(tiny("marian").model))
    stream = translator.stream(waitk=1)
    stream.push("red cats")
    translator.add_term("dogs", "Köter")
    stream.push("see dogs\n\nold dogs"), stream.finish()
    assert ["Köter" in trace.text for trace in stream.pop_sentences()] == [False, True]
    with pytest.raises(InputError, match="needs a pretrained model"):
        random_translator("waitk").add_term("a", "b")
