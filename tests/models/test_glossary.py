"""A glossary's file, and where its terms are found in a source."""

from types import SimpleNamespace

import pytest

from simulwait import InputError
from simulwait.core.words import split
from simulwait.pretrained.assembly import Assembly, DraftedWord
from simulwait.pretrained.glossary import Glossary
from simulwait.pretrained.glossary_file import check_glossary, read_glossary, source_terms
from simulwait.pretrained.terms import TermForcer
from simulwait.pretrained.words import Unit
from simulwait.text.languages import named

TEXT = "The bank of Acme, Inc. has old dogs"
GLOSSED = "The Ufer of Acme, Inc. has alte Köter", ["Ufer", "Acme, Inc.", "alte Köter"]
TSV = "bank\tUfer\nAcme, Inc.\nold dogs\talte Köter\n"
CSV = 'bank,Ufer\n"Acme, Inc.",\nold dogs,alte Köter\n'
THREE = "fr\tnotes\ten\tde\nrive\t\tbank\tUfer\n\ta firm\tAcme, Inc.\n\t\told dogs\talte Köter\n"


def shown(glossary, text, has_ended=True, characters=False):
    glossed = glossary.apply(split(text, characters), characters, has_ended)
    return glossed.text, [term.target for term in glossed.terms]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="terms.tsv"):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return save


def read(path, source="en", target="de"):
    return read_glossary(path, named(source), named(target))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (TSV, "terms.tsv"),
        ("\ufeff" + TSV.replace("\n", " \t\r\n\t\t\r\n"), "terms.txt"),
        (CSV, "terms.csv"),
        (CSV, "terms.tsv"),
        (CSV.replace("Ufer", "Ufer\t"), "terms.csv"),
        (CSV.replace(",U", ", U"), "terms.CSV"),
        ("sep=;\nEnglisch;Deutsch\nbank;Ufer\nAcme, Inc.;\nold dogs;alte Köter", "terms.csv"),
        ("en\tde\n" + TSV, "terms.tsv"),
        ("Our terms\n\nEnglish (US)\tGerman\n" + TSV, "terms.tsv"),
        ("Source term,Translation,Notes\n" + CSV.replace("Ufer", 'Ufer,"of a\nriver"'), "t.csv"),
        ("source_text\ttarget_text\n" + TSV, "terms.tsv"),
        (THREE, "terms.tsv"),
    ],
)
def test_a_file_gives_the_same_terms_however_it_was_saved(saved, content, name):
    assert shown(read(saved(content, name)), TEXT) == GLOSSED
    assert source_terms(saved(content, name), "en") == ["bank", "Acme, Inc.", "old dogs"]


@pytest.mark.parametrize("row", ["English\tEnglisch", "it\tes", "source\tQuelle"])
def test_a_first_row_that_only_looks_like_a_header_is_a_term(saved, row):
    source, target = row.split("\t")
    assert shown(read(saved(f"{row}\n{TSV}")), source) == (target, [target])


def test_a_header_lets_one_file_serve_several_languages_and_both_directions(saved):
    path = saved(THREE)
    assert shown(read(path, "en", "fr"), TEXT)[1] == ["rive", "Acme, Inc."]
    assert shown(read(saved("en\tde\nbank\tUfer", "two.tsv"), "de", "en"), "Ufer")[0] == "bank"
    check_glossary(path, "en", ["de", "fr"])
    check_glossary(saved("Kubernetes\nNode.js\n", "names.txt"), "en", ["de", "fr"])
    check_glossary(saved(TSV, "plain.tsv"), "en", ["en", "de"])
    with pytest.raises(InputError, match="a first row with en, de, fr"):
        check_glossary(saved(TSV, "plain.tsv"), "en", ["de", "fr"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tb\n\na\tc\n", ":3: 'a' has another"),
        ("a\tb\n" + "x" * 301 + "\ty\n", ":2: a term or its translation has over 300"),
        ("a\tb\nc\t" + "x" * 200_000, ":2: a cell has over 300"),
        ('a\tb\n"c\td\ne\tf\n', ":2: a term runs over several lines"),
        ("a\tb\tc\n", ":1: has more than a term and its translation"),
        ("a\tb\n\tc\n", ":2: the source term is empty"),
        ("a\tb\ncats    Katzen\n", ":2: needs a tab"),
        ("cats = Katzen\n", ":1: needs a tab"),
        ("Kubernetes\nAcme, Inc.\n", ":2: has a comma or a semicolon, but no tab"),
        ("en\tfr\na\tb\n", "has no column for German"),
        ("fr\tde\na\tb\n", ":1: has no column for English"),
    ],
)
def test_a_bad_or_ambiguous_file_is_refused_with_its_line(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("BANK, (bank) banks embank bank’s", "Ufer, (Ufer) banks embank Ufer’s"),
        ("US and us", "USA and us"),
        ("the bank account at the bank.", "the Konto at the Ufer."),
        ("rock ’n’ roll", "Rock"),
        ("C++ C++x .NET ASP.NET Node.js", "Cpp C++x Dotnet ASP.NET Knoten"),
        ("भारत भारती", "Indien भारती"),
        ("info@bank.com bank@x.org bank.com www.bank.co.uk/bank https://x.org/?q=bank", None),
    ],
)
def test_a_term_is_whole_words_and_no_part_of_an_address(text, expected):
    terms = {"bank": "Ufer", "bank account": "Konto", "US": "USA", "rock 'n' roll": "Rock"}
    terms |= {"C++": "Cpp", ".NET": "Dotnet", "Node.js": "Knoten", "भारत": "Indien"}
    assert shown(Glossary(terms), text)[0] == (expected or text)


def test_the_start_of_a_term_waits_for_the_next_word():
    glossary = Glossary(
        {"new york": "NY", "brand new": "neu", "東京大学": "Todai", "東京": "Tokio"}
    )
    assert shown(glossary, "I like New", has_ended=False) == ("I like", [])
    assert shown(glossary, "I like New") == ("I like New", [])
    assert shown(glossary, "a brand new", has_ended=False) == ("a", [])
    assert shown(glossary, "a brand new car", has_ended=False) == ("a neu car", ["neu"])
    assert shown(glossary, "私は東京", False, characters=True) == ("私は", [])
    assert shown(glossary, "私は東京大学へ", False, characters=True) == ("私はTodaiへ", ["Todai"])


def test_adding_a_term_leaves_the_old_glossary_as_it_was():
    old = Glossary({"bank": "Ufer"})
    new = old.including(" bank", "Bank").including("old  dogs")
    assert shown(new, TEXT)[1] == ["Bank", "old dogs"] and shown(old, TEXT)[1] == ["Ufer"]
    assert shown(old, "has old", has_ended=False)[0] == "has old"
    with pytest.raises(InputError, match="source term is empty"):
        old.including(" ", "leer")


def test_many_terms_are_all_found(saved):
    glossary = read(saved("".join(f"part no{n} x\tTeil{n}\n" for n in range(5000))))
    assert shown(glossary, "part no0 x part no4999 x part no5000 x")[1] == ["Teil0", "Teil4999"]


@pytest.mark.parametrize(
    ("term", "committed", "drafted", "right"),
    [
        (("TeamViewer",) * 2, "", "avec l'équipeViewer et clients.", "avec TeamViewer"),
        (("EU", "Europäische Union"), "der", "Europäischen Union", "der Europäischen Union"),
        (("EU", "Europäische Union"), "der Europäischen", "", "der Europäischen Union"),
    ],
)
def test_a_term_replaces_its_garbled_copy_and_may_be_inflected(term, committed, drafted, right):
    """The words after a replaced one are dropped, because they are drafted again."""
    pieces = SimpleNamespace(of_target=lambda text, is_first: ())
    prompt = SimpleNamespace(target=SimpleNamespace(is_unspaced=False))
    glossed = Glossary(dict([term])).apply(words := ["with", term[0]], False, True)
    form = SimpleNamespace(pieces=pieces, prompt=prompt)
    old, new = ([Unit(f"{word} ") for word in text.split()] for text in (committed, drafted))
    target = Assembly(SimpleNamespace(format=form, glossed=glossed, words=words), old)
    target.drafted += [DraftedWord(unit, 0, target.no_attention()) for unit in new]
    forcer = TermForcer(target)
    forcer.replace_one(), forcer.insert_missing()
    assert target.text().strip() == right
