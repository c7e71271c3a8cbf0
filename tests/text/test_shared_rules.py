"""Language tags, final marks and addresses mean the same to every part that uses them."""

import pytest

from scripted_whisper import spoken
from simulwait.live.captions.labels import ends_sentence
from simulwait.live.captions.lines import ends_clause
from simulwait.pretrained.glossary import Glossary
from simulwait.text import languages
from simulwait.text.checks.spans import finder
from simulwait.text.marks import FINAL_MARKS, has_stop


@pytest.mark.parametrize("tag", ["de", "DE", "de-AT", "de_DE.UTF-8", "deu_Latn", "ger"])
def test_each_tag_of_a_language_gets_its_rules_for_sentence_ends(tag):
    stream = spoken(tag).stream
    stream.push("Er kam am 3. Mai. Sie ging."), stream.finish()
    assert [trace.text for trace in stream.pop_sentences()] == ["Er kam am 3. Mai.", "Sie ging."]
    assert languages.are_same(tag, "de") and not languages.are_same(tag, "en")


@pytest.mark.parametrize("tag", ["ja", "jpn_Jpan", "zho_Hant", "cmn", "tha"])
def test_each_tag_of_a_language_without_spaces_is_captioned_without_them(tag):
    assert spoken(tag).stream.separator == ""


def test_chinese_in_another_script_is_another_language():
    assert languages.are_same("zh-TW", "zh-Hant") and not languages.are_same("zh", "zh-Hant")


@pytest.mark.parametrize("mark", sorted({*FINAL_MARKS, *"।؟"}))
def test_each_final_mark_ends_a_sentence_everywhere(mark):
    assert all(ends(f"abc{mark}”") for ends in (has_stop, ends_sentence, ends_clause))


@pytest.mark.parametrize(
    ("text", "is_address"),
    [
        *((text, True) for text in ["bank.de", "bank.de.", "BANK.COM", "bank.co.uk", "bank.pdf"]),
        *((text, False) for text in ["bank.It", "bank.then", "bank.grün", "bank.", "bank.5"]),
    ],
)
def test_the_glossary_and_the_checks_agree_on_what_an_address_is(text, is_address):
    is_glossed = bool(Glossary({"bank": "Ufer"}).apply([text], False, True).terms)
    is_copied = any(span.kind == "address" for span in finder("en", "").spans(text))
    assert is_copied == is_address != is_glossed
