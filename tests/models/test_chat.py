"""A chat model's prompt, and the translation in its answer."""

import shutil
from pathlib import Path

import pytest
import torch

from helpers import write_lines
from simulwait import InputError
from simulwait.pretrained.chat.answers import translation_in
from simulwait.pretrained.chat.engine import ChatEngine
from simulwait.pretrained.chat.template import Template
from simulwait.pretrained.engine import Continuation, Request
from simulwait.pretrained.loading import open_model
from simulwait.text.languages import named
from simulwait.translation.loading import load_any

GERMAN = named("de")
WRAPPED = [
    "Here is the translation: {}",
    'Sure! Here is the German translation of "He came":\n\n"{}"',
    "Certainly, here you go:\n{}",
    "**German:** {}",
    "Sure!\n\nTranslation: {}",
    "He came.\n\nTranslation:\n{}",
    '{}\n\nTranslation:\n\n"He has come."',
    "Hier ist die Übersetzung:\n„{}“",
    'The translation of "He came." is "{}"',
    "<think>\nThe user says: he came.\n</think>\n\n{}",
    "{}\n\nNote: This is informal.",
    "**{}**\n\n(This translation is literal.)",
]


@pytest.mark.parametrize("answer", WRAPPED)
def test_the_translation_is_found_in_an_answer(answer):
    assert translation_in(answer.format("Er kam."), "He came.", GERMAN) == "Er kam."


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ('He said, "Go."', "Er sagte: „Geh.“"),
        ('He said, "Go."', "Er sagte:\n„Geh.“"),
        ("He told me to go.", "Er sagte: Geh."),
        ('The translator said, "Go."', "Der Übersetzer sagte: „Geh.“"),
        ("Here is the translation: go.", "Hier ist die Übersetzung: Geh."),
        ('"Go," he said.', "„Geh“, sagte er."),
        ("Go, he said.", "„Geh“, sagte er."),
        ("He left at half past three.", "Er ging um 3:30."),
        ("He came. Note: he was late.", "Er kam.\nHinweis: Er war spät."),
    ],
)
def test_no_part_of_a_translation_is_taken_for_a_preamble(source, answer):
    assert translation_in(answer, source, GERMAN) == answer


class Scripted:
    """A tokenizer of characters, and an engine that wraps its answer unless it is given a start."""

    attends = True

    def __init__(self, wrapped):
        self.wrapped = wrapped

    def __call__(self, text, **_):
        return {"input_ids": list(map(ord, text))}

    def decode(self, pieces):
        return "".join(map(chr, pieces))

    def extend(self, requests, beam, detailed):
        ((_, target, steps, *_),) = requests
        text = "Er kam."[len(target) :] if target else self.wrapped.format("Er kam.")
        pieces = [*map(ord, text), 0][:steps]
        return [Continuation(pieces, [-1.0] * len(pieces), torch.ones(len(pieces), 1))]


@pytest.mark.parametrize("answer", ["{}", *WRAPPED, "<think>" + "Hm. " * 99 + "</think>{}"])
def test_a_local_model_writes_the_translation_alone(answer):
    inner = Scripted(answer)
    request = Request([1], [], 40, text="He came.")
    (result,) = ChatEngine(inner, inner, [0], GERMAN).extend([request], 1, True)
    assert inner.decode(result.pieces) == "Er kam.\0"
    assert len(result.log_probs) == len(result.attention) == 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Translate {source}", r"needs \{\{ source \}\}"),
        ("{{ source }} {{ target }}", "'target' is not one of source, earlier"),
        ("a\n{% if earlier %}{{ source }}", "p:2: Unexpected end"),
        ("{{ source.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_a_bad_prompt_is_refused_before_the_talk(text, message):
    with pytest.raises(InputError, match=message):
        Template(text, named("en"), GERMAN, "p")


def asked(folder, prompt=None, target="de"):
    files, found = open_model(str(folder), "en", target, prompt)
    return files.tokenizer.decode(found.encode("red cats", "Old dogs.", False))


def test_a_local_model_is_asked_in_the_users_words(built, tmp_path):
    prompt = write_lines(tmp_path / "p", ["\ufeff{{ earlier }} {{ target_lang }}: {{ source }}"])
    assert asked(built("llama")[0], prompt) == "<s>Old dogs. German: red cats<reply>"
    with pytest.raises(InputError, match="--prompt needs a chat model"):
        load_any(built("marian")[0], "cpu", None, "en", "de", None, None, prompt=prompt)


def test_translategemmas_template_gets_the_codes_and_open_thinking_is_closed(built, tmp_path):
    folder = Path(shutil.copytree(built("llama")[0], tmp_path / "model"))
    (folder / "chat_template.jinja").write_text(
        "{% if messages[0].content | length != 1 %}{{ raise_exception('one item') }}{% endif %}"
        "{% set item = messages[0].content[0] %}{% set names = {'en': 'E', 'de': 'G'} %}"
        "{{ names[item['source_lang_code']] + names[item['target_lang_code']] }} {{ item.text }}"
    )
    assert asked(folder) == "EG red cats"
    with pytest.raises(InputError, match="refuses en into cy"):
        asked(folder, target="cy")
    (folder / "chat_template.jinja").write_text("<reply><think>")
    assert asked(folder) == "<reply><think>\n</think>\n\n"
