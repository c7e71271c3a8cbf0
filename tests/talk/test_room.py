"""A room without its server: restarts, pauses, faults and long talks, with scripted models."""

import gc
import shutil
import sys
from contextlib import closing
from functools import partial
from threading import Event

import numpy
import pytest
import webvtt

from helpers import random_translator
from scripted_room import RATE, ScriptedTranslator, ToneRecogniser, open_room, tones, words
from simulwait import InputError
from simulwait.core.events import Words
from simulwait.core.words import Word
from simulwait.live.room.language import LanguageWorker
from simulwait.live.room.room import Room
from simulwait.live.room.transcript import Transcript
from simulwait.live.talk.assembly import Output, TalkOptions, assemble
from simulwait.live.talk.journal import Journal

GAP = "[…]"


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


def play(room, sound, clock=None, step=RATE // 2, waits_for=None):
    """Each part is dealt with before the next comes, as on a fast machine."""
    for start in range(0, len(sound), step):
        room.hear(sound[start : start + step])
        if waits_for:
            workers = [room.recognition.worker, *(room.languages[c].worker for c in waits_for)]
            assert all(worker.wait(60) for worker in workers)
        else:
            assert room.wait(60)
        if clock:
            clock.now += step / RATE


def end(room):
    room.end_source()
    assert room.wait(60) and room.state() == "ended"


def said(room, language):
    return room.transcripts[language].as_text().split()


def test_each_language_and_the_speech_itself_have_a_transcript(tmp_path):
    with open_room(tmp_path) as room:
        assert room.state() == "waiting"
        room.connect("file")
        play(room, tones(range(7)))
        assert room.state() == "live" and said(room, "de") == words(range(6), "de")
        end(room)
        for language in "en", "de", "fr":
            assert said(room, language) == words(range(7), language)
        cues = webvtt.from_string(room.transcripts["fr"].as_webvtt())
        assert [(cue.start, cue.end) for cue in cues] == [
            ("00:00:00.000", "00:00:02.000"),
            ("00:00:02.000", "00:00:03.500"),
        ]
        assert "&lt;b&gt;" in cues[0].raw_text


@pytest.mark.parametrize("seed", [0, 100])
def test_after_a_kill_at_any_record_the_talk_ends_as_an_unbroken_one_does(tmp_path, seed):
    """One language has a real decoder, which trails the source and holds words back."""
    translator = random_translator("full", seed)

    class Letters(ToneRecogniser):
        def flush(self):
            return [
                w._replace(text="abcdef"[self._last % 6] + "!" * ("!" in w.text))
                for w in super().flush()
            ]

    sound = numpy.concatenate([tones(range(6)), numpy.zeros(4 * RATE, "f"), tones(range(6, 10))])

    def run(folder):
        with open_room(folder, {"xx": translator}, Letters, waitk=2) as room:
            room.connect("file")
            play(room, sound[round(room.position("file") * RATE) :])
            end(room)
            return [room.transcripts[code].as_text() for code in ("en", "de", "xx")]

    expected = run(tmp_path / "whole")
    assert [text.count("\n") for text in expected] == [4, 4, 4]
    lines = (tmp_path / "whole/journal.jsonl").read_bytes().splitlines(keepends=True)
    for count in range(1, len(lines)):
        (folder := tmp_path / "killed").mkdir()
        (folder / "journal.jsonl").write_bytes(b"".join(lines[:count]) + lines[count][:9])
        assert run(folder) == expected, count
        shutil.rmtree(folder)


def test_words_that_a_slow_language_read_at_once_are_read_so_again_after_a_kill(tmp_path):
    def steps_of(work):
        steps = []
        with closing(Journal(tmp_path, {})) as journal:
            transcript = Transcript(journal, "de")
            for _, offset, record in journal.records():
                transcript.apply(record, offset)
            new_talk = partial(assemble, TalkOptions([Output("de")]))
            language = LanguageWorker(transcript, new_talk, print, Clock())
            language._push = lambda step: steps.append(
                [word.text for item in step if isinstance(item, Words) for word in item.words]
            )
            work(language)
        return steps

    a, b, c, d = (Words(n + 1, [Word(text, n, n + 1)]) for n, text in enumerate("abcd"))
    live = steps_of(lambda own: [own._work(part, 0) for part in ([[a]], [[b], [c]], [[d]])])
    assert live == [["a"], ["b", "c"], ["d"]] == steps_of(lambda own: own.resume([a, b, c, d]))


def test_a_word_that_is_heard_again_after_a_restart_is_not_doubled(tmp_path):
    class Early(ToneRecogniser):
        def flush(self):
            return [word._replace(end=word.end - 0.2) for word in super().flush()]

    for stop in 3, 8:
        with open_room(tmp_path, recogniser=Early) as room:
            room.connect("file")
            play(room, tones(range(stop))[round(room.position("file") * RATE) :])
            assert said(room, "de") == words(range(stop - 1), "de")


def test_a_mark_that_was_found_late_is_not_doubled_by_a_restart(tmp_path):
    class Late(ToneRecogniser):
        def flush(self):
            said = super().flush()
            if not (said and said[0].text.endswith("!")):
                return said
            mark = said[0]._replace(text="!", end=said[0].end + 0.01, joins=True)
            return [said[0]._replace(text=said[0].text[:-1]), mark]

    for stop in 5, 7:
        with open_room(tmp_path, recogniser=Late) as room:
            room.connect("file")
            play(room, tones(range(stop))[round(room.position("file") * RATE) :])
            assert said(room, "en") == words(range(stop - 1))


def test_nothing_said_in_a_pause_is_captioned_even_after_a_restart(tmp_path):
    sound = tones(range(12))
    with open_room(tmp_path) as room:
        room.connect("page")
        play(room, sound[:RATE])
        room.command("pause")
        play(room, sound[RATE : 2 * RATE])
        assert said(room, "de") == words([0, 1], "de")
    with open_room(tmp_path) as room:
        assert room.state() == "paused"
        play(room, sound[round(room.position("page") * RATE) : 4 * RATE])
        room.command("resume")
    with open_room(tmp_path) as room:
        play(room, sound[round(room.position("page") * RATE) :])
        room.command("end")
        play(room, tones([50, 51]))
        assert room.state() == "ended"
        assert said(room, "de") == [*words([0, 1], "de"), GAP, *words(range(8, 12), "de")]


@pytest.mark.parametrize(("holds", "start"), [(0, 6.9), (12, 12), (99, 14.9)])
def test_a_restarted_recogniser_gets_the_last_sound_and_its_words(tmp_path, holds, start):
    class Late(ToneRecogniser):
        def flush(self):
            return [word._replace(end=word.end + 0.4) for word in super().flush()]

    sound = tones(range(34))
    with open_room(tmp_path, recogniser=Late) as room:
        room.connect("page")
        play(room, sound[: 15 * RATE], step=5 * RATE)
        assert room.settled == pytest.approx(6.9) and said(room, "en") == words(range(29))
    with open_room(tmp_path) as room:
        room.rewind("page", holds)
        assert room.position("page") == pytest.approx(start)
        play(room, sound[round(start * RATE) :])
        end(room)
        assert said(room, "de") == words(range(34), "de")
        if start < 14.9:
            seconds, known = room.recognition._talk.recogniser.earlier
            assert seconds == pytest.approx(14.9 - start) and known[-4:] == words(range(25, 29))


@pytest.mark.parametrize("commands", ["pause", "end", "pause resume"])
def test_a_kill_just_after_a_pause_loses_no_word_from_before_it(tmp_path, commands):
    class Slow(ToneRecogniser):
        def push(self, samples):
            assert released.wait(60)
            return super().push(samples)

    released, sound = Event(), tones(range(12))
    with open_room(tmp_path / "first", recogniser=Slow) as room:
        room.connect("page")
        for command, part in zip(commands.split(), numpy.split(sound, 3), strict=False):
            room.hear(part)
            room.command(command)
        shutil.copytree(tmp_path / "first", tmp_path / "killed")
        released.set()
    with open_room(tmp_path / "killed") as room:
        assert room.lacks_sound and room.position("page") == 0
        play(room, sound[: 2 * RATE - 10], step=7000)
        assert not room.lacks_sound and said(room, "de") == words(range(4), "de")
        play(room, sound[2 * RATE - 10 :])
        rest = [GAP, *words(range(8, 11), "de")] * ("resume" in commands)
        assert said(room, "de") == words(range(4), "de") + rest


def test_a_lost_source_leaves_a_gap_as_long_as_it_was_away(tmp_path):
    with open_room(tmp_path, clock=(clock := Clock())) as room:
        room.connect("stream", after_gap=True)
        play(room, tones([0, 1]), clock)
        clock.now += 59
        assert not room.health()["sound"] and room.state() == "waiting"
        room.connect("stream", after_gap=True)
        play(room, tones([4, 5]), clock)
        end(room)
        lines = list(room.transcripts["fr"].lines(0, 9))
        assert [line[1:4] for line in lines] == [(0, 1, False), (1, 60, True), (60, 61, False)]


def test_a_language_that_fails_or_hangs_stops_no_other_and_then_goes_on(tmp_path, caplog):
    def fail(text):
        if text in words([4, 5]):
            raise RuntimeError("out of memory")

    released, clock = Event(), Clock()
    de, fr = ScriptedTranslator("de", fail), ScriptedTranslator("fr", lambda _: released.wait(60))
    with open_room(tmp_path, {"de": de, "fr": fr}, clock=clock) as room:
        room.connect("file")
        play(room, tones(range(7)), clock, waits_for=["de", "en"])
        health = room.health()
        assert health["ok"] and [own["ok"] for own in health["languages"].values()] == [0, 1, 1]
        assert [own["behind"] for own in health["languages"].values()] == [0, 3, 0]
        play(room, tones(range(7, 12)), clock, waits_for=["de", "en"])
        assert said(room, "en") == words(range(11)) and said(room, "fr") == []
        released.set()
        end(room)
        assert said(room, "fr") == words(range(12), "fr")
        assert said(room, "de") == [*words(range(4), "de"), GAP, *words(range(6, 12), "de")]
        assert room.health()["languages"]["de"]["ok"]
    assert caplog.text.count("into de failed") == 1


def test_a_language_that_is_minutes_behind_skips_to_the_present(tmp_path):
    released, clock = Event(), Clock()
    fr = ScriptedTranslator("fr", lambda _: released.wait(60))
    with open_room(tmp_path, {"fr": fr}, clock=clock) as room:
        room.connect("file")
        play(room, tones(range(640)), clock, 2 * RATE, waits_for=["de"])
        released.set()
        end(room)
        before, after = " ".join(said(room, "fr")).split(GAP)
        assert 0 < len(after.split()) < 40 and after.split()[-8:] == words(range(632, 640), "fr")
        assert before.split()[0] == "fr:w0" and said(room, "de") == words(range(640), "de")


def test_a_recogniser_that_fails_is_replaced(tmp_path):
    class Fragile(ToneRecogniser):
        def push(self, samples):
            if numpy.isnan(samples).any():
                raise RuntimeError
            return super().push(samples)

    with open_room(tmp_path, recogniser=Fragile) as room:
        room.connect("file")
        play(room, numpy.concatenate([tones(range(3)), numpy.full(RATE, numpy.nan, "f")]))
        assert not room.health()["ok"]
        play(room, tones([8, 9]))
        end(room)
        assert room.health()["ok"] and said(room, "en") == ["w0", "w1", GAP, "w8", "w9"]


def test_a_term_reaches_the_recogniser_and_each_language_and_survives_a_restart(tmp_path):
    def refuse(source, target):
        raise InputError("it takes no terms")

    recognisers, xx = [ToneRecogniser(), ToneRecogniser()], ScriptedTranslator("xx")
    xx.add_term, targets = refuse, {"xx": xx}
    with open_room(tmp_path, targets, lambda: recognisers[0]) as room:
        assert room.add_term(" w1 ", {"de": "Eins", "fr": ""}) == ["xx: it takes no terms"]
        assert room.wait(60)
    with open_room(tmp_path, targets, lambda: recognisers[1]) as room:
        room.connect("file")
        play(room, tones([0, 1]))
        end(room)
        assert [said(room, code)[1] for code in ("de", "fr", "xx")] == ["Eins", "w1", "xx:w1"]
    assert [recogniser.terms for recogniser in recognisers] == [["w1"], ["w1"]]


def test_a_folder_with_a_talk_in_another_language_is_refused(tmp_path):
    Room(tmp_path, "mistyped").close()  # This one never had any sound.
    with closing(Room(tmp_path, "de")) as room:
        room.connect("file")
    with pytest.raises(InputError, match="holds a talk in de"):
        Room(tmp_path, "en")


def test_memory_is_flat_over_three_hours(tmp_path, monkeypatch):
    """It counts Python's blocks, of which even one for each sentence would add thousands."""
    monkeypatch.setattr("os.fsync", lambda _: None)
    sound, blocks = tones(range(100)), []
    with open_room(tmp_path, clock=(clock := Clock())) as room:
        room.connect("file")
        for _ in range(3):
            for _ in range(3600 // 50):
                play(room, sound, clock, 10 * RATE)
            gc.collect()
            blocks.append(sys.getallocatedblocks())
        end(room)
        assert said(room, "fr") == words(range(6 * 3600), "fr")
    assert blocks[2] - blocks[0] < 500
