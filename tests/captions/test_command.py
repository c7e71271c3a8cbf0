"""`subtitle` keeps the cues of subtitles, serves several languages, and never loses a talk."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import counting
import pysubs2
import pytest
from counting import SAID

import simulwait as package
from helpers import USER_DIR, read_jsonl, refusal, simulwait, write_lines
from simulwait.cli.recording import LogFile
from simulwait.core.trace import Trace
from simulwait.live.captions.layout import Caption, InputCues, lay_out
from simulwait.live.captions.transcripts import read_speech
from simulwait.live.talk.seconds import talk_log
from simulwait.live.talk.talk import Talk
from simulwait.text.files import GrowingFile

SAME = "subtitle --source-lang en --target-lang en"
FILM = """1
00:00:01,000 --> 00:00:03,000
- I thought that we could
- Close the door!

2
00:00:03,200 --> 00:00:03,500
<i>When the rain had stopped,</i>

3
00:00:03,500 --> 00:00:09,000
<i>we walked back to the hotel
because the bus never came.</i>

4
00:00:04,000 --> 00:00:05,000
{\\an8}NO ENTRY

5
00:00:10,000 --> 00:00:12,000
♪ Happy birthday to you ♪

6
00:00:12,000 --> 00:00:14,000
KEN: Yes. I like dogs.

"""


@pytest.fixture
def film(tmp_path):
    return write_lines(tmp_path / "film.srt", [FILM])


def test_subtitles_in_give_the_same_cues_out(film, tmp_path):
    simulwait(SAME, "--cues sentence --input", film, "--output", tmp_path / "out.srt")
    assert (tmp_path / "out.srt").read_text("utf-8") == FILM


def test_a_translation_keeps_the_times_dashes_and_italics(film, tmp_path):
    simulwait("subtitle --cues sentence --input", film, "--output", tmp_path / "out.vtt")
    old, new = pysubs2.load(film), pysubs2.load(tmp_path / "out.vtt")
    assert [(cue.start, cue.end) for cue in new] == [(cue.start, cue.end) for cue in old]
    assert [line[:2] for line in new[0].plaintext.split("\n")] == ["- ", "- "]
    assert [r"{\i1}" in cue.text for cue in new] == [False, True, True, False, False, False]
    assert new[5].text.startswith("KEN: ") and "犬" in new[5].text


def test_a_sentence_is_divided_among_its_cues_at_a_clause(tmp_path):
    texts = "I do not think", "that we will arrive today.", "Of", "course."
    cues = [f"00:00:0{n},000 --> 00:00:0{n + 1},000\n{text}\n" for n, text in enumerate(texts)]
    speech = read_speech(write_lines(tmp_path / "a.srt", cues), None)
    captions = [
        Caption("Ich glaube nicht, dass wir heute ankommen.", 0, 2, source=" ".join(texts[:2])),
        Caption("Natürlich.", 2, 4, source="Of course."),
    ]
    found = [cue.text for cue in lay_out(InputCues(speech.utterances), captions)]
    assert found == ["Ich glaube nicht,", "dass wir heute ankommen.", "Natürlich.", "Natürlich."]


def test_rolling_cues_show_each_turn(film, tmp_path):
    simulwait(SAME, "--input", film, "--output", tmp_path / "out.vtt")
    lines = (tmp_path / "out.vtt").read_text("utf-8").splitlines()
    assert {"- I thought that we could", "- Close the door!", "KEN: Yes."} <= set(lines)


def test_each_language_gets_the_files_that_it_would_get_alone(film, tmp_path, capsys):
    inputs = "--model", USER_DIR / "simulwait/shipped", "--input", film

    def run(languages, name):
        files = "--output", tmp_path / f"{name}.vtt", "--log", tmp_path / f"{name}.jsonl"
        simulwait("subtitle --json --source-lang en --target-lang", languages, *inputs, *files)
        return json.loads(capsys.readouterr().out)

    both = run("ja,en", "both")
    for language in "ja", "en":
        assert run(language, "one")["ideal"] == both[language]["ideal"]
        assert (tmp_path / f"both.{language}.vtt").read_bytes() == (
            tmp_path / "one.vtt"
        ).read_bytes()
        (together,), (alone,) = (
            read_jsonl(tmp_path / f"{n}.jsonl") for n in (f"both.{language}", "one")
        )
        assert together | {"elapsed": 0} == alone | {"elapsed": 0}
    assert not (tmp_path / "both.vtt").exists()
    assert together["transcript"] == together["prediction"] and len(together["delays"]) == 34


def test_one_languages_file_may_not_be_the_input(tmp_path):
    film = write_lines(tmp_path / "film.en.srt", [FILM])
    flags = "--target-lang de,en --input", film, "--output", tmp_path / "film.srt"
    assert "would be lost" in refusal("subtitle", *flags)


@pytest.mark.parametrize("flag", ["--output", "--log"])
@pytest.mark.parametrize("name", ["film.srt/a.vtt", "/proc/a.vtt"])
def test_a_path_that_cannot_be_written_is_refused_before_the_work(film, flag, name):
    message = refusal("subtitle --model absent --input", film, flag, film.parent / name)
    assert "cannot be written" in message


def test_a_growing_file_replaces_only_its_tail(tmp_path):
    file = GrowingFile(path := write_lines(tmp_path / "a", ["old"]))
    assert path.read_text() == "old\n"
    for settled, tail, whole in [("é", "long", "élong"), ("b", "", "éb"), ("", "c", "ébc")]:
        file.write(settled, tail)
        assert path.read_text("utf-8") == whole
    file.close()


LOUD, SILENT, POISON = (value.to_bytes(2, "little", signed=True) * 1280 for value in (99, 0, -99))


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("SIGKILL", -9),
        ("SIGTERM", 143),
        ("SIGHUP", 129),
        ("SIGINT", 0),
        ("pipe", 141),
        ("crash", 1),
    ],
)
def test_the_files_hold_all_that_was_committed_however_the_talk_ends(tmp_path, ending, status):
    flags = f"{SAME} --input - --output a.srt --log a.jsonl"
    argv = [sys.executable, counting.__file__, *flags.split()]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(argv, cwd=tmp_path, bufsize=0, **pipes) as process:
        try:
            process.stdin.write(LOUD * len(SAID) + SILENT)
            shown = b""
            while not shown.endswith(b"over"):
                shown += process.stdout.read(1) or pytest.fail(process.stderr.read().decode())
            # Standard input stays open and silent, as a stalled pipe does.
            if ending == "pipe":
                process.stdout.close()
                process.stdin.write(LOUD + SILENT)
            elif ending == "crash":
                process.stdin.write(POISON + SILENT)
            else:
                process.send_signal(signal.Signals[ending])
            assert process.wait(60) == status
        finally:
            process.kill()
    text = " ".join(SAID + ["We"] * (ending == "pipe"))
    (line,) = read_jsonl(tmp_path / "a.jsonl")
    assert line["prediction"] == line["transcript"] == text
    assert len(line["delays"]) == len(line["elapsed"]) == len(text.split())
    assert " ".join(pysubs2.load(tmp_path / "a.srt")[-1].plaintext.split()) == text


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_films_old_subtitles_stay_until_the_new_ones_are_whole(
    film, tmp_path, monkeypatch, capsys, name, status
):
    def push(talk, *inputs):
        if talk.now > 3:
            monkeypatch.undo()
            signal.raise_signal(signal.Signals[name])
        return real_push(talk, *inputs)

    old, log = (write_lines(tmp_path / name, ["old"]) for name in ("out.srt", "out.jsonl"))
    program = SAME, "--cues sentence --input", film, "--output", old, "--log", log
    real_push, handler = Talk.push, signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(Talk, "push", push)
    with pytest.raises(SystemExit) as stop:
        simulwait(*program)
    signal.signal(signal.SIGINT, handler)
    assert stop.value.code == status and old.read_text() == log.read_text() == "old\n"
    part = (tmp_path / "out.part.srt").read_text("utf-8")
    assert "Close the door!" in part and "dogs" not in part
    assert "out.part.srt" in capsys.readouterr().err
    simulwait(*program)
    assert old.read_text("utf-8") == FILM and not list(tmp_path.glob("*.part.*"))


def test_the_log_names_the_model_and_its_settings(film, tmp_path):
    simulwait("subtitle --waitk 2 --beam 1 --input", film, "--log", tmp_path / "log")
    (line,) = read_jsonl(tmp_path / "log")
    expected = package.load().describe({"waitk": 2, "beam": 1})
    assert {key: line[key] for key in ("model", "policy", "beam", "checks")} == expected


def test_the_log_is_whole_after_each_word_and_is_seldom_written_anew(tmp_path):
    def said(words, start):
        times = [start + n for n in range(len(words))]
        text = " ".join(words)
        return Trace(text, text, "word", [], len(words), times=times, computed_times=times)

    log, words = LogFile(path := tmp_path / "log", "talk", {}), ["Grüße,", '"a\\b"', "to", "all."]
    sentences, rewritten, file = [], 0, None
    for start in range(0, 1200, 4):
        for count in range(1, 5):
            log.save(unfinished := said(words[:count], start), start + count, is_last=False)
            if file != (status := path.stat()).st_ino:
                rewritten, file = rewritten + status.st_size, status.st_ino
            if start % 100 == 0:
                assert read_jsonl(path) == [
                    talk_log("talk", [*sentences, unfinished], start + count)
                ]
        log.add(unfinished), sentences.append(unfinished)
    log.save(None, 1200, is_last=True)
    assert read_jsonl(path) == [talk_log("talk", sentences, 1200)] and "  " not in path.read_text()
    assert rewritten < 6 * path.stat().st_size


def test_ctrl_c_works_when_nobody_reads_the_output(tmp_path):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    argv = [sys.executable, counting.__file__, *f"{SAME} --input - --log a.jsonl".split()]
    with subprocess.Popen(argv, 0, stdin=subprocess.PIPE, stdout=writer, cwd=tmp_path) as process:
        try:
            process.stdin.write(LOUD + SILENT)
            while process.poll() is None and not (tmp_path / "a.jsonl").exists():
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(reader)
            os.close(writer)
    assert read_jsonl(tmp_path / "a.jsonl")[0]["prediction"] == "We"


def test_hearing_no_speech_leaves_an_older_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(counting.RECOGNISER, lambda *_: counting.Counting())
    (tmp_path / "silence").write_bytes(SILENT * 5)
    old, new = write_lines(tmp_path / "a.vtt", ["WEBVTT", "", "NOTE old"]), tmp_path / "a.jsonl"
    with (tmp_path / "silence").open() as silence:
        monkeypatch.setattr(sys, "stdin", silence)
        simulwait(SAME, "--input - --output", old, "--log", new)
    assert "NOTE old" in old.read_text() and read_jsonl(new)[0]["prediction"] == ""
    assert "no speech was heard" in capsys.readouterr().err
