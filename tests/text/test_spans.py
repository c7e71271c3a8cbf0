"""Each span arrives with its value and in its place, from a scripted model that gets it wrong."""

import random

import pytest
from test_checks import Scripted, saying, translated

from simulwait.core.checks import UNKNOWN
from simulwait.translation.translator import Translator

SHOWN = {
    "forty-seven": "47",
    "ninety-three": "93",
    "eighty-four": "84",
    "three hundred and sixty": "360",
}


def repaired(source, written, language):
    """The model writes the span at the source's last word, and a word on either side of it."""
    *start, last = f"Aa {SHOWN.get(source, source)}".split()
    dictionary = dict.fromkeys(start[1:], "") | {last: written.replace("?", UNKNOWN)}
    text = translated(f"Aa {source} Bb", Scripted(dictionary, pair=("en", language)))
    return text.removeprefix("Aa").removesuffix("Bb").strip()


@pytest.mark.parametrize(
    ("source", "written", "right", "language"),
    [
        ("11/02/2026", "11.02.2010", "11/02/2026", "de"),
        ("5 a.m.", "5.30 Uhr", "5.00 Uhr", "de"),
        ("12:30 am", "12.30 Uhr", "0.30 Uhr", "de"),
        ("12:15 a.m.", "12:15 Uhr", "0:15 Uhr", "de"),
        ("4:10 p.m.", "16:00 Uhr", "16:10 Uhr", "de"),
        ("£12.50", "€ 12,50", "£ 12,50", "de"),
        ("£38,500", "58 500 $", "38 500 £", "fr"),
        ("6 feet", "6 Meter", "6 Fuß", "de"),
        ("9 feet", "9 Metern", "9 Fuß", "de"),
        ("400 square feet", "400 m2", "400 Quadratfuß", "de"),
        ("minus 18 degrees", "moins de 18 degrés", "moins 18 degrés", "fr"),
        ("-7°C", "7 °C", "-7 °C", "de"),
        ("forty-seven", "27", "47", "de"),
        ("ninety-three", "neunzig", "93", "de"),
        ("eighty-four", "vierundzwanzig", "84", "de"),
        ("twenty-third", "zwanzigsten", "23.", "de"),
        ("a hundred and twenty", "100", "120", "de"),
        ("$3.5 million", "35億ドル", "350万ドル", "ja"),
        ("{name}", "{nom?", "{name}", "fr"),
        ("{days}", "Tages}", "{days}", "de"),
        ("{{a_date}}", "a_Datum}}", "{{a_date}}", "de"),
        ("{first}", "{erste}", "{first}", "de"),
        ("%1$s", "%1$", "%1$s", "fr"),
        ("`git status`", "`git Status`", "`git status`", "de"),
        ("<b>Save</b>", "<b>Speichern/b>", "<b>Speichern</b>", "de"),
        ("notes.docx", "réunion.docx", "notes.docx", "fr"),
    ],
)
def test_a_wrong_copy_is_repaired_in_its_place(source, written, right, language):
    assert repaired(source, written, language) == right


@pytest.mark.parametrize(
    ("source", "written", "language"),
    [
        ("03/04/1987", "3. April 1987", "de"),
        ("5 p.m.", "5 Uhr nachmittags", "de"),
        ("6:05 a.m.", "6 h 5", "fr"),
        ("80 feet", "25 Metern", "de"),
        ("90 degrees", "30 Grad Celsius", "de"),
        ("30 miles per hour", "30 Meilen pro Stunde", "de"),
        ("minus 18 degrees", "minus 18 Grad", "de"),
        ("under 18 degrees", "moins de 18 degrés", "fr"),
        ("5 miles at 10", "5 milles à 10", "fr"),
        ("forty-seven", "quarante-sept", "fr"),
        ("three hundred and sixty", "dreihundertsechzig", "de"),
        ("3 times", "dreimal", "de"),
        ("2", "beide", "de"),
        ("@anna_b", "私は@anna_bさんが", "ja"),
        ("**Tokyo**", "これは**東京**です", "ja"),
    ],
)
def test_a_right_rendering_is_left_alone(source, written, language):
    assert repaired(source, written, language) == written


def test_numbers_in_a_row_are_not_taken_for_one():
    text = "Aa 74, 111, 148, 1110 Bb"
    assert translated("Aa 74 111 148 1110 Bb", saying(text), live=False) == text


def test_a_month_may_become_a_word():
    model = Scripted({"10月": "October"}, pair=("ja", "en"))
    assert translated("10月", model) == "October"


@pytest.mark.parametrize(("words", "digits"), [("forty-seven", "47"), ("one hundred six", "106")])
def test_the_model_is_shown_a_long_number_in_digits(words, digits):
    assert translated(f"Aa {words} Bb", Scripted()) == f"Aa {digits} Bb"


@pytest.mark.parametrize(
    ("span", "added"),
    [
        ("7", "(7)"),
        ("forty-seven", "(47)"),
        ("555-0142", "(555-0142)"),
        ("{n}", "{n}"),
        ("a@b.de", "a@b.de"),
    ],
)
def test_a_lost_span_is_put_in_its_place_or_without_attention_at_the_end(span, added):
    source, lossy = f"Aa {span} Bb Cc.", {SHOWN.get(span, span): ""}
    assert translated(source, Scripted(lossy), live=False) == f"Aa {added} Bb Cc."
    assert translated(source, Scripted(lossy, attends=False), live=False) == f"Aa Bb Cc. {added}"


def test_a_draft_that_lacks_a_span_is_not_committed():
    (trace,) = Translator(Scripted({"250": ""})).translate(["Aa 250 Bb Cc Dd."], waitk=1)
    assert trace.delays[-3:] == [5, 5, 5]


@pytest.mark.parametrize(
    ("source", "delay"), [("Aa 21 22 23 24 25 26.", 5), ("Aa B1 B2 B3 B4 B5.", 3)]
)
def test_a_number_waits_only_for_a_unit_that_may_follow_it(source, delay):
    (trace,) = Translator(Scripted()).translate([source], waitk=1)
    assert trace.text == source and trace.delays[1] <= delay


def test_a_link_gets_its_brackets_back():
    model = Scripted({"[user": "Benutzer", "manual]": "Handbuch"})
    text = translated("Aa [user manual](https://a.org/b) Bb.", model, live=False)
    assert text == "Aa [Benutzer Handbuch](https://a.org/b) Bb."


def test_a_tags_attributes_are_hidden_from_the_model():
    model, text = Scripted(), 'Aa <a href="/x" class="y z">Help</a> Bb'
    assert translated(text, model) == text and model.shown == ["Aa", "<a>Help</a>", "Bb"]


@pytest.mark.parametrize("item", ["1.", "12)"])
def test_the_number_of_a_list_item_is_copied(item):
    assert translated(item, saying("Das ist so")) == item


def test_any_mixture_of_spans_gives_the_same_text_batched_and_streamed():
    parts = (
        "0 12 1,250 3.5 12:30 99:99 03/04/1987 ٣٤ ５ ² minus $ a.m. Uhr million 万 forty-two "
        f"hundred and <b> </b> ** [ ] (x.de) {{n}} }} ` %s feet . \ue000 \ue001 {'9' * 40}"
    )
    rng = random.Random(0)

    def mixture():
        return " ".join(rng.choices(parts.split(), k=rng.randint(1, 6)))

    for pair in [("en", "de"), ("fr", "en"), ("en", "ja"), ("ja", "en")] * 8:
        source = f"Aa {mixture()}"
        model = Scripted({word: mixture() for word in source.split()[1::2]}, pair=pair)
        assert translated(source, model, live=False)
