"""What a room keeps on its disk: when the disk is full, and when somebody edits a transcript."""

import errno
import os
from itertools import combinations
from pathlib import Path
from threading import Event

import pytest

from scripted_room import ToneRecogniser, open_day, say, words
from simulwait.live.web.room.running import finish


@pytest.fixture
def disk(monkeypatch):
    """While ``is_full``, no file can be written. ``watch`` does the same to an open journal."""

    class Disk:
        is_full = False

        def limited(self, write):
            def limited_write(*arguments, **keywords):
                if self.is_full:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                return write(*arguments, **keywords)

            return limited_write

        def watch(self, journal):
            journal._file.write = self.limited(journal._file.write)

    disk = Disk()
    for name in "write_text", "write_bytes":
        monkeypatch.setattr(Path, name, disk.limited(getattr(Path, name)))
    monkeypatch.setattr("os.fsync", lambda _: None)
    return disk


STAGES = [
    lambda day: say(day.room, range(3)),
    lambda day: day.room.add_term("Ada", {}),
    lambda day: say(day.room, range(3, 6)),
    lambda day: day.room.command("pause"),
    lambda day: say(day.room, [50, 51]),
    lambda day: day.room.command("resume"),
    lambda day: say(day.room, range(8, 11)),
    lambda day: day.room.command("end"),
    lambda day: None,  # Nothing more is appended.
]


def test_whenever_the_disk_is_filled_and_freed_a_clean_stop_keeps_all_or_says_so(
    tmp_path, disk, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    expected = [*words(range(6), "de"), "[…]", *words(range(8, 11), "de")]
    for filled, freed in combinations(range(len(STAGES) + 2), 2):
        folder = tmp_path / f"{filled}-{freed}"
        with open_day(folder) as day:
            disk.watch(day.room.journal)
            for number, stage in enumerate(STAGES):
                disk.is_full = filled <= number < freed
                stage(day)
                assert day.room.wait(60)
                day.save()
            disk.is_full = freed > len(STAGES)
            problems, seen = finish(day, None, Event()), day.room.transcripts["de"].as_text()
        disk.is_full = False
        assert seen.split() == expected
        if freed > len(STAGES) and filled < len(STAGES) - 1:
            assert "lacks the end of the talk" in problems[-1]
            continue
        assert problems == [] and (folder / "de.txt").read_text() == seen
        with open_day(folder) as day:
            assert day.room.transcripts["de"].as_text() == seen and day.room.state() == "ended"


def test_a_journal_that_cannot_be_written_is_copied_and_spoils_no_transcript(
    tmp_path, disk, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with open_day(folder := tmp_path / "day") as day:
        say(day.room, range(2))
        kept_from, day.room.journal._file.write = day.room.settled, disk.limited(None)
        disk.is_full = True
        say(day.room, range(2, 40))
        assert day.room.settled == kept_from  # So the speaker's page keeps its sound.
        monkeypatch.undo()
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
        (problem,) = finish(day, None, Event())
    (copy,) = tmp_path.glob("simulwait-*/journal.jsonl")
    assert str(copy) in problem
    for own in folder, copy.parent:
        with open_day(own) as day:
            assert finish(day, None, Event()) == []
        assert (own / "de.txt").read_text().split() == words(range(40), "de")


def test_a_transcript_that_was_corrected_by_hand_is_kept(tmp_path, caplog):
    def run(numbers):
        with open_day(tmp_path) as day:
            if numbers:
                say(day.room, numbers)
            assert finish(day, None, Event()) == []
        return sorted(path.name for path in tmp_path.glob("*.txt"))

    names = run(range(8))
    (tmp_path / "de.txt").write_text(corrected := "de:w0 de:w1\n")
    assert run([]) == names and not caplog.text
    assert run([8]) == run([9]) == ["de.2.txt", *names] and "de.2.txt" in caplog.text
    assert (tmp_path / "de.txt").read_text() == corrected
    for name in "de.2.txt", "fr.txt":
        assert (tmp_path / name).read_text().split() == words(range(10), name[:2])


def test_only_their_owner_can_read_the_talks(tmp_path):
    with open_day(tmp_path) as day:
        say(day.room, [0])
        day.new_talk("")
        assert finish(day, None, Event()) == []
    files = [path for path in tmp_path.rglob("*.*") if path.suffix != ".lock"]
    assert len(files) == 14 and {path.stat().st_mode & 0o777 for path in files} == {0o600}


def test_a_stop_captions_all_the_sound_that_waits_unless_it_is_hurried(tmp_path):
    class Slow(ToneRecogniser):
        def push(self, samples):
            assert released.wait(60)
            return super().push(samples)

    released, hurried = Event(), Event()
    with open_day(tmp_path, recogniser=Slow) as day:
        say(day.room, range(100), waits=False)
        hurried.set()
        (problem,) = finish(day, None, hurried)
        assert "50 s of sound were not yet captioned" in problem
        released.set()
        assert finish(day, None, Event()) == []
    assert (tmp_path / "de.txt").read_text().split() == words(range(100), "de")
