"""Each check's logic, on a scripted model that makes the mistake."""

import math

import numpy
import pytest

from invariants import assert_batched_equals_streamed_and_served
from simulwait.core.checks import UNKNOWN
from simulwait.core.model import Codec, Draft, Drafter, ModelInfo
from simulwait.text.sentences import SentenceFinder
from simulwait.translation.translator import Translator


class Words(Codec):
    def can_read(self, word):
        return any(map(str.isalnum, word))

    def encode(self, word):
        return [(word, word)]

    def decode(self, token, read):
        return token


class Scripted(Drafter):
    """A ``Drafter`` that translates word for word, by a dictionary or else by copying. ``whole``
    may give another translation of a whole sentence, as pairs of a word and its source position."""

    def __init__(self, dictionary=(), whole=lambda words: None, pair=("en", "de"), attends=True):
        self.dictionary, self.whole, self.shown = dict(dictionary), whole, []
        unit = "char" if pair[1] == "ja" else "word"
        languages = {"source_lang": pair[0], "target_lang": pair[1], "target_unit": unit}
        self.info = ModelInfo("", "", segmented_source=True, attends=attends, **languages)

    def draft(self, prefixes, beam, whole):
        return [self._draft(*prefix) for prefix in prefixes]

    def _draft(self, source, target, _):
        self.shown = words = list(filter(None, source))
        tokens = list if self.info.target_unit == "char" else lambda t: [f"{w} " for w in t.split()]
        pairs = [(t, n) for n, w in enumerate(words) for t in tokens(self.dictionary.get(w, w))]
        if not (source[-1] or target) and (other := self.whole(words)):
            pairs = [(f"{word} ", n) for word, n in other]
        pairs = [*pairs[len(target) :], ("", None)]
        attention = [0.5 * (numpy.arange(len(words)) == n) * self.info.attends for _, n in pairs]
        return Draft(tuple(t for t, _ in pairs), (0.0,) * len(pairs), tuple(attention), closing=2)

    def size(self, words):
        return sum(
            1
            if word in ("London", "NATO") or (word.islower() and word not in ("london", "nato"))
            else 2
            for word in words
        )

    def can_write(self, character):
        return character not in "ÄÖÇÀœ"

    def codec(self, earlier):
        return Words()

    def segmenter(self):
        return SentenceFinder(self.info.source_lang, None, False)

    def piece(self, token):
        return token.strip()

    def spell(self, token):
        return token


def translated(text, model, live=True):
    """Whole; and ``live`` must give the same, whether it is batched, streamed or served."""
    each = [{"lag": math.inf, "split": False}, {"waitk": 1, "split": False}]
    (whole,), (other,) = assert_batched_equals_streamed_and_served(Translator(model), [text], each)
    assert other.text == whole.text or not live
    return whole.text


def saying(written):
    return Scripted(
        whole=lambda words: [(w, n % len(words)) for n, w in enumerate(written.split())]
    )


@pytest.mark.parametrize(
    ("language", "written", "right"),
    [
        ("de", "?sterreich", "Österreich"),
        ("de", "(?gypten)", "(Ägypten)"),
        ("de", "Zahn-?rztekammerwahl", "Zahn-Ärztekammerwahl"),
        ("de", "?l", "Öl"),
        ("fr", "?a", "Ça"),
        ("fr", "c?ur", "cœur"),
        ("fr", "? Paris", "À Paris"),
        ("de", "? Paris", "Paris"),
        ("cy", "?a", "a"),  # There is no word list for Welsh.
    ],
)
def test_a_letter_that_the_model_lacks_is_restored(language, written, right):
    model = Scripted({"x": written.replace("?", UNKNOWN)}, pair=("en", language))
    assert translated("x y", model) == f"{right} y"
    bare = Translator(model).translate(["x y"], checks=False)[0]
    assert bare.text.split() == f"{written} y".replace("?", "").split()


@pytest.mark.parametrize(
    ("source", "written", "right"),
    [
        ("was $266.5 million", "war 66,5 Mio.", "war 266,5 Mio."),
        ("was $1,250.75 then", "war $1,250,75 dann", "war $1.250,75 dann"),
        ("was 1,250 then", "war 1,250 dann", "war 1.250 dann"),
        ("rose 3.5% then", "stieg 3.5% dann", "stieg 3,5% dann"),
        ("in 1987 and 1993", "von 1987 und 1983", "von 1987 und 1993"),
        ("has 250,000 now", "hat 25 000 jetzt", "hat 250.000 jetzt"),
        ("has 250 acres", "hat Land", "hat Land (250 acres)"),
        ("lost $2.5 billion", "verlor viel", "verlor viel ($2,5 Milliarden)"),
        *[
            (source, written, written)
            for source, written in [
                ("has 250,000 now", "hat 250 000 jetzt"),
                ("has 1,500,000 now", "hat 1,5 Millionen jetzt"),
                ("has 1.5 million", "hat 1.500.000"),
                ("open 24/7", "rund um die Uhr"),
                ("at 3 pm", "um 15 Uhr"),
                ("at 3:30pm", "um 15.30 Uhr"),
                ("at 10:30 today", "um 10.30 heute"),
                ("ten of 100", "10 von 100"),
                ("two hundred of 2,000", "200 von 2.000"),
                ("drove 100 miles", "fuhr 160 km"),
                ("guarded 24 hours", "rund um die Uhr bewacht"),
                ("at 10.30 today", "um 10:30 heute"),
                ("on 12.05.2020 then", "am 12. Mai 2020"),
                ("has 3 dogs", "hat drei Hunde"),
                ("the '90s", "die 1990er"),
                ("in 2019 200 came", "im 2019 200 kamen"),
                ("I use iOS 12.1", "ich nutze iOS 12.1"),
                ("see 1.2.3 there", "siehe 1.2.3 dort"),
            ]
        ],
    ],
)
def test_a_numeral_keeps_its_value_and_a_conversion_is_left_alone(source, written, right):
    assert translated(source, saying(written), live=False) == right


@pytest.mark.parametrize(
    ("pair", "source", "written", "right"),
    [
        (("en", "de"), "266.5", "66,5", "a 266,5 b"),
        (("en", "fr"), "1,250.75", "1,250.75", "a 1 250,75 b"),
        (("de", "en"), "1.250,75", "1.250,75", "a 1,250.75 b"),
        (("en", "ja"), "1987", "１９８年", "a1987年b"),
        (("en", "ja"), "30,000", "3万", "a3万b"),
        (("en", "ja"), "266,500,000", "2億6650万", "a2億6650万b"),
        (("ja", "en"), "1万500", "10,500", "a 10,500 b"),
        (("de", "en"), "zweihundert/2.000", "200/2,000", "a 200/2,000 b"),
    ],
)
def test_a_numeral_is_mended_while_it_is_streamed(pair, source, written, right):
    assert translated(f"a {source} b", Scripted({source: written}, pair=pair)) == right


@pytest.mark.parametrize("language", ["de", "ja"])
@pytest.mark.parametrize(
    "address", ["https://x.org/a_(b)/2024?lang=en", "Jo.Li+1@bank.co.uk", "bit.ly/3x", "bank.com"]
)
def test_an_address_is_copied_whole(address, language):
    see, other = ("見よ", "か") if language == "ja" else ("siehe", "oder")
    for written in address, address.replace("bank", "banque").replace("=en", "=de").lower():
        dictionary = {"see": see, "or": other, f"({address}),": f"({written}),"}
        text = translated(
            f"see ({address}), or www.b.org.", Scripted(dictionary, pair=("en", language))
        )
        assert text.replace(" ", "") == f"{see}({address}),{other}www.b.org."
    lost = translated(f"see {address} now", saying("siehe jetzt"), live=False)
    assert lost == f"siehe jetzt {address}"


def test_a_long_address_is_hidden_from_the_model():
    model, text = Scripted(), "See https://example.com/a/long/path?with=query now"
    assert translated(text, model) == text and "example" not in " ".join(model.shown)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("PLEASE CLOSE THE WINDOW.", "Please close the window."),
        ("I'M IN LONDON WITH NATO, I SAID", "I'm in London with NATO, I said"),
        ("GO TO WWW.A.ORG/X AT ONCE", "Go to WWW.A.ORG/X at once"),
        ("STOP IT!", "Stop it!"),
        ("US GDP grew", "US GDP grew"),
        ("the WHO SAID SO TOO", "the WHO SAID SO TOO"),
        ("Um, we uh need, umm, time", "We need, time"),
        ("go to the ER uh.", "go to the ER ."),
        ("Use a 5 um filter.", "Use a 5 um filter."),
        ("THE NATO AND THE ARMY DISAGREE.", "The NATO and the army disagree."),
        ("uh-oh the umbrella", "uh-oh the umbrella"),
    ],
)
def test_the_model_is_shown_normal_case_and_no_fillers(typed, shown):
    assert translated(typed, Scripted()) == shown


def test_a_filler_of_one_language_is_a_word_of_another():
    assert translated("äh um acht", Scripted(pair=("de", "en"))) == "um acht"


SOURCE = "one two three four five, six seven eight nine ten, red green blue black white."
UPPER = {word: word.upper() for word in SOURCE.split()}


def skipping(gap):
    """It skips these source positions, but only when it is given the whole sentence at once."""

    def whole(words):
        return len(words) == 15 and [(w.upper(), n) for n, w in enumerate(words) if n not in gap]

    return Scripted(UPPER, whole)


@pytest.mark.parametrize("gap", [range(5), range(5, 10), range(10, 15), range(8), range(2, 13)])
def test_a_skipped_clause_is_translated_in_its_place(gap):
    assert translated(SOURCE, skipping(gap)) == SOURCE.upper()
    bare = Translator(skipping(gap)).translate([SOURCE], checks=False)[0]
    assert len(bare.delays) == 15 - len(gap)


def test_a_few_words_may_go_untranslated():
    assert len(translated(SOURCE, skipping(range(6, 9)), live=False).split()) == 12


@pytest.mark.parametrize("attends", [True, False])
@pytest.mark.parametrize(
    "invention",
    [
        [("NEWS", None), ("OF", None), ("ELSEWHERE", None), ("TODAY", None)],
        [(word, n) for n, word in enumerate(["THE", "SAME", "PHRASE"] * 5)],
        [(word, n) for n, word in enumerate(SOURCE.split())],
    ],
    ids=["unrelated", "repeated", "copied"],
)
def test_an_invention_is_decoded_another_way(invention, attends):
    model = Scripted(UPPER, lambda words: invention, attends=attends)
    assert translated(SOURCE, model) == SOURCE.upper()


def test_a_draft_is_checked_and_asking_for_it_changes_nothing():
    model = Scripted({"266.5": "66,5", "x": f"{UNKNOWN}l"})
    stream = Translator(model).stream(lag=math.inf)
    stream.push("x 266.5 www.b.org/c")
    assert stream.draft == stream.draft == ["Öl", "266,5", "www.b.org/c"] == stream.finish()


@pytest.mark.parametrize("written", [UNKNOWN, "!", "Je ne peux pas m'en tenir à l'égard de cela"])
def test_nonsense_gives_way_to_the_sources_own_words(written):
    model = Scripted({"Me": written, "too.": ""}, pair=("en", "fr"))
    assert translated("Me too.", model, live=False) == "Me too."


def test_an_abbreviation_may_have_a_long_translation():
    assert translated("ASAP", saying("so schnell wie möglich"), live=False).endswith("möglich")


def test_a_draft_that_copies_its_source_is_not_committed():
    model = Scripted(UPPER)
    draft = model._draft

    def copying_until_the_comma(source, target, cache):
        model.dictionary = UPPER if "five," in source else {}
        return draft(source, target, cache)

    model._draft = copying_until_the_comma
    bare, checked = Translator(model).sweep(
        [SOURCE], [{"waitk": 4, "checks": checks} for checks in (False, True)]
    )
    assert bare[0].text.startswith("one TWO") and checked[0].text == SOURCE.upper()


def test_a_late_part_of_a_word_is_joined_to_it_for_the_model():
    stream = Translator(Scripted({"Dashwood.": "HERR."})).stream(lag=math.inf, split=False)
    stream.push("Mr Dash")
    stream._live[0].join("wood.", stream._now)
    assert stream.finish() == ["Mr", "HERR."] and stream.trace.source_length == 2
