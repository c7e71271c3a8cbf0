"""What release 0.3 stored on the live side opens whole.

``stored/live-0.3.tar.xz`` has a room's folder, with the transcripts that 0.3 wrote from its
journal. That talk has a term and a pause, and it stops in mid-sentence. Its German is T5-small's.
The archive also has a folder of ``simulwait learn`` in format 2, and what that model wrote. Only
the name of the model that it was tuned from has been changed, because that was a path.

``stored/room-0.3.tar.xz`` is all that the command ``simulwait room`` of 0.3 left in its folder,
after two sentences of LibriVox's Sense and Sensibility, with whisper-tiny and T5-small.

Never make them again: a new format gets an archive of its own.
"""

import json
import shutil
from contextlib import closing

import pytest

from helpers import ROOT, read_jsonl, simulwait
from scripted_room import ScriptedTranslator, open_day, open_room, say, tones, words
from simulwait.live.room.room import Room
from simulwait.live.web.room.speaker import read_key


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/live-0.3.tar.xz", tmp_path, filter="data")
    return tmp_path


def test_a_rooms_journal_gives_the_same_transcripts_and_goes_on(stored):
    folder, german = stored / "talk", ScriptedTranslator("de")
    journal = (folder / "journal.jsonl").read_bytes()
    assert b'"lag_correction"' in journal
    then = {file.name: file.read_text("utf-8") for file in folder.glob("??.*")}
    with closing(Room(folder, "en")) as room:
        room.save_transcripts()
    assert len(then) == 6 and then == {name: (folder / name).read_text("utf-8") for name in then}
    with open_room(folder, {"de": german}) as room:
        assert german.glossary == {"Norland": "Nordland"} and room.position("file") == 20.5
        room.connect("file")
        room.hear(tones([6, 7]))
        room.end_source()
        assert room.wait(60)
        for code, transcript in room.transcripts.items():
            text = transcript.as_text()
            assert text.startswith(then[f"{code}.txt"].rstrip())
            assert text.split()[-2:] == words([6, 7], code)
    assert (folder / "journal.jsonl").read_bytes().startswith(journal)


def test_a_rooms_folder_opens_as_the_first_talk_of_a_day(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/room-0.3.tar.xz", tmp_path, filter="data")
    folder = tmp_path / "monday"
    (folder / "en.txt").write_text("Corrected by hand.")
    then = {file.name: file.read_text("utf-8") for file in folder.iterdir()}
    with open_day(folder) as day:
        day.new_talk("Second")
        say(day.room, [0, 1])
        assert day.save() == [] and read_key(folder) == then["key"].strip()
    with open_day(folder) as day:
        assert day.talks[1].transcripts["de"].as_text() == then["de.txt"] != ""
        assert day.talks[1].transcripts["en"].as_webvtt() == then["en.vtt"]
        assert day.room.transcripts["de"].as_text() == "de:w0\n"
    for name in "de.txt", "de.vtt", "en.txt", "en.vtt", "journal.jsonl":
        assert (folder / name).read_text("utf-8").startswith(then[name])
        assert (folder / name).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("lag", [1, 3])
def test_a_folder_of_learn_writes_what_it_wrote(stored, lag):
    assert json.loads((stored / "learned/simulwait.json").read_text())["format"] == 2
    files = "--model", stored / "learned", "--input", stored / "test.en", "--output", stored / "now"
    simulwait(f"translate --no-split --no-checks --format jsonl --weights fp32 --lag {lag}", *files)
    now, then = (
        [(entry["prediction"], entry["delays"]) for entry in read_jsonl(stored / name)]
        for name in ("now", f"lag{lag}.jsonl")
    )
    assert now == then
