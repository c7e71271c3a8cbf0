"""Subtitle files of several makers' habits, in tests/captions/cases."""

from pathlib import Path

import pytest
from test_transcripts import sentences

from helpers import simulwait
from simulwait import InputError
from simulwait.live.captions.cues import read_cues
from simulwait.live.captions.layout import Caption, InputCues, lay_out
from simulwait.live.captions.transcripts import read_speech

CASES = Path(__file__).with_name("cases")


def captioned(tmp_path, name, language, cues="sentence"):
    flags = f"--source-lang {language} --target-lang {language} --cues {cues}"
    simulwait("subtitle", flags, "--input", CASES / name, "--output", tmp_path / "out.srt")
    return (tmp_path / "out.srt").read_text("utf-8")


def test_a_moving_highlight_gives_one_cue_and_the_times_of_its_words(tmp_path):
    words = read_speech(CASES / "highlighted.srt", None).words()
    assert [word.end for word in words] == pytest.approx([1.4, 1.8, 2.2, 2.6, 3, 3.4, 3.8])
    expected = "1\n00:00:01,000 --> 00:00:03,800\nWe open the new library on Monday.\n\n"
    assert captioned(tmp_path, "highlighted.srt", "en") == expected


def test_a_speaker_who_breaks_off_has_ended_a_sentence():
    assert sentences(CASES / "interrupt.srt") == (
        "Wait, I--|Get in the car.|But I thought you—|The shop is closed.|"
        "I only wanted to--|Go home.|Get in the car."
    )


def test_karaoke_syllables_are_no_words_but_their_whole_line_is_read(tmp_path, caplog):
    said = (
        "The morning is beautiful.|I really need the key.|Where is it?|Closed for the winter|"
        "I told my brother that we would sell the house.|For sale"
    )
    assert sentences(CASES / "styles.ass") == said and "karaoke" in caplog.text
    line = r"Comment: 0,0:00:22.00,0:00:23.50,Default,,0,0,0,karaoke,{\k50}Sum{\k50}mer {\k50}rain"
    (tmp_path / "a.ass").write_text((CASES / "styles.ass").read_text() + line)
    assert sentences(tmp_path / "a.ass") == f"{said}|Summer rain"


def test_marks_of_direction_stay_with_a_text_that_runs_from_right_to_left(tmp_path):
    lines = captioned(tmp_path, "arabic.vtt", "ar").splitlines()
    assert lines[2:4] == ["\u200f- أين المحطة؟", "\u200f- هناك."]
    assert lines[7] == "\u202bوصل القطار في الساعة 5.\u202c"
    assert "\u200f- هناك." in captioned(tmp_path, "arabic.vtt", "ar", "rolling").splitlines()
    said = read_speech(CASES / "arabic.vtt", None).utterances
    cues = lay_out(InputCues(said), [Caption("Yes.", 0, 1, source=u.text) for u in said])
    assert [cue.text for cue in cues] == ["- Yes.\n- Yes.", "Yes."]


@pytest.mark.parametrize("name", ["talk.sbv", "talk.ttml"])
def test_sbv_and_ttml_are_read(tmp_path, name):
    assert captioned(tmp_path, name, "en") == (
        "1\n00:00:01,000 --> 00:00:03,000\nThe bridge is closed.\n\n"
        "2\n00:00:04,000 --> 00:00:06,000\nWe must take the bus.\n\n"
    )


def ttml(tmp_path, times, text="Hi"):
    (path := tmp_path / "a.dfxp").write_text(
        '<tt xmlns="http://www.w3.org/2006/10/ttaf1" xmlns:p="p" p:frameRate="25" p:tickRate="100">'
        f'<body><div begin="1s"><p {times}>{text}</p></div></body></tt>'
    )
    return read_cues(path)


@pytest.mark.parametrize(
    "times",
    ['begin="200t" end="340t"', 'begin="00:00:02:00" end="00:00:03:10"', 'begin="2s" dur="1400ms"'],
)
def test_ttml_has_times_in_ticks_in_frames_and_as_lengths(tmp_path, times):
    (cue,) = ttml(tmp_path, times, '&lt;i&gt;\n <span p:fontStyle="italic">a</span>')
    assert (cue.start, cue.end) == pytest.approx((3, 4.4))
    assert cue.text == "<i> a" and cue.italic == [False] * 4 + [True]


@pytest.mark.parametrize(
    ("times", "cause"), [('begin="1s"', "no end"), ('end="soon"', "no time"), ("<", "line 1")]
)
def test_bad_ttml_is_refused_with_its_cause(tmp_path, times, cause):
    with pytest.raises(InputError, match=f"cannot be read as TTML .*{cause}"):
        ttml(tmp_path, times)
