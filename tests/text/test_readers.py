"""Each reader, on generated files: any way of saving gives what was meant, and a damaged file
gives a result or a message."""

import json
import unicodedata
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT
from simulwait import InputError
from simulwait.experiment.aspec import read_aspec
from simulwait.experiment.recipe import read_recipe
from simulwait.live.captions.transcripts import read_speech
from simulwait.scoring.logs import read_log

WORDS = st.lists(st.text("aé<>&が'#.", min_size=1, max_size=4), min_size=1, max_size=5)
SAVING = st.tuples(
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(["\n", "\r\n", "  \r\n"]),
    st.sampled_from(["NFC", "NFD"]),
    st.booleans(),
)


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def ctm(words):
    return [f"talk 1\t{n} 0.5 {word}" for n, word in enumerate(words)]


def whisper(words):
    timed = [{"word": f" {word}", "start": n, "end": n + 0.5} for n, word in enumerate(words)]
    return [dumps({"segments": [{"words": timed}]})]


def srt(words):
    """Each cue begins with a letter, because >> at its start would mark a speaker."""
    cue = "{0}|00:00:0{0},000 --> 00:00:0{0},500|a{1}|"
    return "|".join(cue.format(n, escape(word)) for n, word in enumerate(words)).split("|")


def webvtt(words):
    return ["WEBVTT", "", *srt(words)]


def ass(words):
    line = "Dialogue: 0,0:00:0{0}.00,0:00:0{0}.50,Default,,0,0,0,,a{1}"
    return ["[Script Info]", "[Events]", *(line.format(*pair) for pair in enumerate(words))]


def aspec(words):
    return [f"A-1 ||| {n} ||| 語 ||| {word}" for n, word in enumerate(words)]


def log(words):
    entries = ({"index": n, "prediction": word} for n, word in enumerate(words))
    return [dumps(entry | {"source_length": 2, "delays": [1]}) for entry in entries][::-1]


def recipe(words):
    lines = (ROOT / "examples/toy/recipe.yaml").read_text("utf-8").splitlines()
    others = [line for line in lines if not line.startswith("title:")]
    return [f"title: {dumps(' '.join(words))}", *others]


def spoken(path):
    return [word.text for word in read_speech(path, None).words()]


def cued(path):
    return [utterance.text.replace(" ", "")[1:] for utterance in read_speech(path, None).utterances]


READERS = {
    "talk.ctm": (ctm, spoken),
    "talk.json": (whisper, spoken),
    "talk.srt": (srt, cued),
    "talk.vtt": (webvtt, cued),
    "talk.ass": (ass, cued),
    "train.txt": (aspec, lambda path: read_aspec(path)["en"]),
    "instances.log": (log, lambda path: [instance.prediction for instance in read_log(path)]),
    "recipe.yaml": (recipe, lambda p: unicodedata.normalize("NFC", read_recipe(p).title).split()),
}


@pytest.mark.parametrize("name", READERS)
@given(words=WORDS, saving=SAVING)
def test_every_way_of_saving_reads_alike(tmp_path_factory, name, words, saving):
    (write, read), (encoding, newline, form, ends) = READERS[name], saving
    content = newline.join(write(words)) + newline * ends
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(unicodedata.normalize(form, content).encode(encoding))
    assert read(path) == words


@pytest.mark.filterwarnings("ignore:Failed to parse")
@pytest.mark.parametrize("name", READERS)
@given(words=WORDS, start=st.floats(0, 1), cut=st.integers(0, 20), junk=st.binary(max_size=3))
def test_damage_never_ends_in_a_traceback(tmp_path_factory, name, words, start, cut, junk):
    write, read = READERS[name]
    content = "\n".join(write(words)).encode()
    place, path = int(start * len(content)), tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[:place] + junk + content[place + cut :])
    try:
        read(path)
    except InputError as error:
        assert str(path) in str(error)
