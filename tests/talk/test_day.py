"""A room's talks, one after the other, and its terms."""

import argparse

import pytest

from scripted_models import Prefixing
from scripted_room import ToneRecogniser, open_day, say, words
from simulwait import InputError
from simulwait.cli import options, talks
from simulwait.translation.translator import Translator


def texts(talk):
    return {code: talk.transcripts[code].as_text().split() for code in talk.offered}


def in_all(numbers, spoken="en"):
    return {code: words(numbers, code, spoken) for code in ("de", "fr", "en")}


def test_each_talk_has_its_own_text_times_and_files_also_after_a_restart(tmp_path):
    with open_day(tmp_path) as day:
        day.room.rename("Opening")
        say(day.room, range(6))
        day.new_talk("Zweiter", "deu")
        say(day.room, range(8, 12))
        assert day.save() == [] and not (tmp_path / "talk-2/de.txt").exists()
    with open_day(tmp_path) as day:
        assert day.number == 2 and day.room.offered == ["fr", "en", "de"]
        say(day.room, range(11, 14))
        day.new_talk("", "en")
        say(day.room, [20, 21])
        day.room.command("end")
        assert day.room.wait(60) and day.save() == []
        expected = [in_all(range(6)), in_all(range(8, 14), "de"), in_all([20, 21])]
        assert list(map(texts, day.talks.values())) == expected
        assert [talk.title for talk in day.talks.values()] == ["Opening", "Zweiter", ""]
    for folder, own in zip(["", "talk-2", "talk-3"], expected, strict=True):
        assert (tmp_path / folder / "fr.txt").read_text().split() == own["fr"]
        assert (tmp_path / folder / "fr.vtt").read_text().startswith("WEBVTT\n\n00:00:00.000")


def test_a_talk_that_cannot_begin_leaves_the_current_one_as_it_is(tmp_path):
    made = [ToneRecogniser()]

    def recogniser():
        if not made:
            raise InputError("this Whisper does not recognise Cantonese")
        return made.pop()

    with open_day(tmp_path, recogniser=recogniser) as day:
        say(day.room, [0, 1])
        for spoken, message in ("../x", "one language"), ("qqq", "code"), ("yue", "Cantonese"):
            with pytest.raises(InputError, match=message):
                day.new_talk("", spoken)
        say(day.room, [2, 3, 4])
        assert texts(day.room) == in_all(range(4)) and not list(tmp_path.glob("talk-*"))


def test_terms_stay_and_are_turned_round_for_another_spoken_language(tmp_path):
    with open_day(tmp_path) as day:
        day.room.add_term("train", {"de": "Zug", "fr": "convoi"})
        day.room.add_term("Ada", {})
        terms = day.room.terms
        day.new_talk("", "de")
    with open_day(tmp_path) as day:
        assert day.room.terms == {"Zug": {"en": "train", "fr": "convoi"}, "Ada": {}}
        day.new_talk("", "en")
        assert day.room.terms == terms


def test_a_removed_term_leaves_the_translator_and_the_recogniser_but_the_files_terms_stay(tmp_path):
    (glossary := tmp_path / "terms.tsv").write_text("w1\tEins\n")
    recogniser = ToneRecogniser()

    def german():
        return {"de": Translator(Prefixing("de", glossary))}

    with open_day(tmp_path, first := german(), lambda: recogniser) as day:
        for source in "w0", "w1", "w4":
            day.room.add_term(source, {"de": "falsch"})
        day.new_talk("")
        for source in "w0", "w1", "unknown":
            day.room.remove_term(source)
        assert day.room.wait(60) and set(recogniser.terms) == {"w1", "w4"}
        shown = first["de"].model.glossary.apply(["w0", "w1", "w4"], False, True)
        assert shown.text == "w0 Eins falsch"
    with open_day(tmp_path, second := german()) as day:
        assert list(day.room.terms) == ["w4"] and second["de"].terms == ["w1", "w4"]


@pytest.mark.parametrize(
    ("terms", "is_used"), [("train\tZug\n", False), ("en\tde\tfr\ntrain\tZug\tconvoi\n", True)]
)
def test_another_spoken_language_gets_what_can_be_loaded(tmp_path, monkeypatch, terms, is_used):
    def load(name, *, source_lang, target_lang, glossary, **unused):
        if target_lang == "fr":
            raise InputError("no such model")
        asked.append((source_lang, target_lang, bool(glossary)))
        return Translator(Prefixing(target_lang))

    (glossary := tmp_path / "terms.tsv").write_text(terms)
    options.add_program_arguments(parser := argparse.ArgumentParser())
    flags, asked = ["--source-lang", "en", "--target-lang", "de,fr", "--glossary"], []
    monkeypatch.setattr("simulwait.load", load)
    _, outputs, lacks = talks.load_for_other_speaker(
        parser.parse_args([*flags, str(glossary)]), "de", 1
    )
    assert asked == [("de", "en", is_used)] and [output.language for output in outputs] == ["en"]
    assert "not translated into French (no such model)" in lacks[-1] and len(lacks) == 2 - is_used
