"""The checks on T5-small's real mistakes. Their logic is tested in tests/text/test_checks.py."""

import math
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
