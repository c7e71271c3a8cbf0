"""The checks on T5-small's real mistakes. Their logic is tested in tests/text/test_checks.py."""

import math
import re
from copy import copy

import pytest

import simulwait
from changes import T5, weights
from simulwait.translation.translator import Translator

pytestmark = pytest.mark.real_model
LAGS = pytest.mark.parametrize("lag", [4, math.inf])


@pytest.fixture(scope="module")
def t5():
    return simulwait.load(T5, source_lang="en", target_lang="de", weights=weights("fp32"))


@pytest.fixture(scope="module")
def french():
    translator = simulwait.load(T5, source_lang="en", target_lang="fr", weights=weights("fp32"))
    translator.add_term("TeamViewer")
    return translator


@LAGS
@pytest.mark.parametrize(
    ("source", "parts"),
    [
        ("Austria and Egypt need doctors.", ["Österreich und Ägypten", "Ärzte"]),
        ("He flew from Austria to Łódź.", ["Österreich", "Łódź"]),
        ("Revenue was $266.5 million.", [" 266,5 Mio"]),
        ("It costs $1,250.75 in all.", ["1.250,75"]),
        ("See https://example.com/page?lang=en for more.", ["https://example.com/page?lang=en"]),
        ("PLEASE CLOSE THE WINDOW.", ["schließen", "Fenster"]),
        ("Um, I think uh we should, um, go home.", ["Ich denke, wir sollten nach Hause gehen."]),
        (
            "When the rain had stopped, we walked back to the hotel because the bus never came.",
            ["Regen", "Hotel", "Bus"],
        ),
        ("She was born on 03/04/1987 in a small town.", ["3", "4", "1987"]),
        ("The payment is due on 11/02/2026.", ["2026 fällig"]),
        ("The ticket costs £12.50.", ["£", "12,50"]),
        ("He is 6 feet tall.", ["6 Fuß"]),
        ("He is forty-seven years old.", ["47"]),
        ("We counted ninety-three birds.", ["93"]),
        ("<b>Save</b>", ["<b>Speichern</b>"]),
        ("THE US AND THE WHO DISAGREE.", ["USA", "WHO"]),
        (
            "transfer learning is a type of training, which is basically reusing what one model "
            "has learned for another task.",
            ["Modell", "Aufgabe"],
        ),
        ("He just started cooking again. I hope it's a good sign.", ["koch", "Zeichen"]),
    ],
)
def test_what_was_said_is_translated(t5, source, parts, lag):
    (trace,) = t5.translate([source], lag=lag, split=False)
    assert all(part.casefold() in trace.text.casefold() for part in parts), trace.text


@LAGS
def test_a_term_that_the_model_would_translate_again_stays(t5, lag):
    translator = Translator(copy(t5.model))
    translator.add_term("skirt", "Rock"), translator.add_term("bank", "Ufer")
    skirt, mail = translator.translate(
        ["She wore a skirt and a hat.", "Ask info@bank.com."], lag=lag
    )
    assert skirt.text.count("Rock") == 1 and "Hut" in skirt.text and "info@bank.com" in mail.text


@LAGS
def test_a_term_may_be_inflected(t5, lag):
    translator = Translator(copy(t5.model))
    translator.add_term("EU", "Europäische Union")
    (trace,) = translator.translate(["The laws of the EU are strict."], lag=lag)
    assert trace.text.count("Europäische") == trace.text.count("Union") == 1


@LAGS
def test_french_keeps_what_was_right_and_gets_what_was_lost(french, lag):
    patterns = {
        "As a matter of fact, I have already paid.": "^En fait, j.ai déjà payé.$",
        "It is minus 18 degrees outside.": "(moins |-)18",
        "Hello {name}, welcome to the club.": r"Bonjour \{name\}",
        "See the [manual](https://example.com/a) for more.": r"\[\w.*\]\(https://example.com/a\)",
        "Okay.": "(?i)^(ok|d.accord|bien)",
        "Me too.": "^(Me too|Moi aussi)",
        "We ask the TeamViewer team for help.": r"^(?!.*Viewer.*Viewer).* TeamViewer.*\.$",
    }
    for trace in french.translate(list(patterns), lag=lag):
        assert re.search(patterns[trace.source], trace.text), trace.text
