"""Real weights from Hugging Face, through each front end."""

import json
import math

import pytest
import torch
import transformers
from websockets.sync.client import connect

import simulwait as package
from changes import CHAT, T5, weights
from helpers import piped, quick_jobs, serving, simulwait, write_lines

pytestmark = pytest.mark.real_model

PAIR = {"source_lang": "en", "target_lang": "de"}
FLAGS = f"--source-lang en --target-lang de --weights {weights()}"
NEWS = "The government said on Monday that it would not raise taxes."
GERMAN = "Die Regierung sagte am Montag, dass sie die Steuern nicht erhöhen werde."


@pytest.fixture(scope="module")
def t5():
    return package.load(T5, weights=weights(), **PAIR)


@pytest.mark.parametrize("name", [T5, CHAT])
def test_a_full_sentence_in_fp32_is_transformers_own(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    if name == T5:
        network = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
        ids = tokenizer(f"translate English to German: {NEWS}").input_ids
    else:
        network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        asked = "Translate this English text into German. Answer with the translation alone.\n\n"
        chat = [{"role": "user", "content": asked + NEWS}]
        ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True).input_ids
    output = network.generate(torch.tensor([ids]), max_new_tokens=50, num_beams=1)[0]
    assert output[-1] == tokenizer.eos_token_id
    expected = tokenizer.decode(output[len(ids) * (name == CHAT) :], skip_special_tokens=True)
    (trace,) = package.load(name, weights="fp32", **PAIR).translate(
        [NEWS], lag=math.inf, checks=False
    )
    assert trace.text.split() == expected.split()


def test_it_translates_while_it_reads_and_drafts_the_rest(t5):
    stream = t5.stream(lag=3)
    written = [unit for word in NEWS.split()[:7] for unit in stream.push(word)]
    assert written[:2] == ["Die", "Regierung"] and stream.draft
    assert not stream.draft[-1].endswith(".")
    stream.push(" ".join(NEWS.split()[7:])), stream.finish()
    assert "Steuern" in stream.text and stream.trace.delays[0] <= 4


def test_no_sentence_and_no_character_is_lost(t5):
    (trace,) = t5.translate(
        ["He flew from Łódź to 東京 in 1987. She stayed at home. ♪"], lag=math.inf
    )
    assert {"Łódź", "東京", "♪"} <= set(trace.text.split())
    assert "1987" in trace.text and "Hause" in trace.text


def test_a_mark_that_comes_late_is_shown_at_its_word(t5):
    assert t5.readable("Er sagte , es sei .5 groß .") == "Er sagte, es sei .5 groß."


def test_the_pipe_uses_a_glossary(tmp_path):
    terms = write_lines(tmp_path / "terms.tsv", ["government\tObrigkeit", "taxes\tAbgaben"])
    text = piped(f"{NEWS}\n", f"translate --model {T5} {FLAGS} --glossary", terms)
    assert text.startswith("Die Obrigkeit") and "Abgaben" in text and "Steuern" not in text


@quick_jobs()
def test_a_recipe_gets_the_same_words_and_delays_from_simuleval(tmp_path):
    write_lines(tmp_path / "test.en", [NEWS, "Prices fell."])
    write_lines(tmp_path / "test.de", [GERMAN, "Die Preise fielen."])
    model = f"{{pretrained: {T5}, decode: {{exact: --lag 3 --weights fp32}}}}"
    lines = ["corpus: {source: en, target: de}", f"models: {{t5: {model}}}"]
    recipe = write_lines(tmp_path / "recipe.yaml", lines)
    simulwait("run", recipe, "--device cpu --data-dir", tmp_path, "--out", tmp_path / "out")
    row, exact = json.loads((tmp_path / "out/results.json").read_text("utf-8"))["rows"]
    assert (row["system"], row["setting"], row["backbone"]) == ("steered", 4, T5)
    # Only in fp32 must a batch give the same words as a stream.
    assert exact["simuleval"]["differing_sentences"] == 0
    assert min(row["chrf"], exact["chrf"]) > 35  # One word would move the BLEU of so little text.


def test_the_server_writes_the_same_words(t5):
    with serving(T5, FLAGS) as address, connect(f"ws://{address}/ws", proxy=None) as socket:
        assert json.loads(socket.recv(60))["waitk_unit"] == "words"
        messages = [{"type": "word", "text": word} for word in ("Prices", "fell", "again")]
        for message in [{"type": "start", "waitk": 1}, *messages, {"type": "end"}]:
            socket.send(json.dumps(message))
            reply = json.loads(socket.recv(60))
    assert reply["text"] == t5.readable(t5.translate(["Prices fell again"], waitk=1)[0].text)


@pytest.mark.parametrize("command", ["translate --split-sentences", "subtitle --rate 2.5"])
def test_sentences_are_found_in_automatic_captions(t5, tmp_path, monkeypatch, command):
    said = "i went to the station in the morning the train was late so i took a taxi it cost a lot"
    monkeypatch.setattr(package, "load", lambda *name, **options: t5)
    output = ["--output", tmp_path / "out.srt"]
    simulwait(command, FLAGS, "--input", write_lines(tmp_path / "said.txt", [said]), *output)
    assert "taxi" in output[1].read_text("utf-8").lower()
