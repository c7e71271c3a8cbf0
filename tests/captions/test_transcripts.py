"""Timed transcripts, as recognisers and subtitlers write them."""

import json

import pytest

from simulwait.captions import writing as captions
from simulwait.captions.transcripts import read_speech
from simulwait.core.trace import Trace

SRT = """\ufeff1
00:00:01,000 --> 00:00:04,000
{\\an8}<i>I like</i>
<font color="red">a < b</font> &


2
0:00:05.000 --> 00:00:07,000 X1:3
- 1987
[door slams]
- (laughs)

3
00:00:07,000 --> 00:00:08,000
1987""".replace("\n", "\r\n")

VTT = """WEBVTT - a talk
Kind: captions

STYLE
::cue { color: red }

NOTE not
spoken

intro
00:01.000 --> 00:04.000 align:start
<v Ken>I<00:00:01.500><c> like</c> a &lt; b &amp;

NOTE nor this

00:00:05.000 --> 00:00:07.000
&gt;&gt; 1987 [music]

00:00:07.000 --> 00:00:08.000
1987
"""


def words(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    return [word[:3] for word in read_speech(tmp_path / name, None).words()]


def whisper(tmp_path, *segments):
    keys = "word", "start", "end"
    parts = [{"words": [dict(zip(keys, w, strict=False)) for w in part]} for part in segments]
    return words(tmp_path, "a.json", json.dumps({"segments": parts}))


@pytest.mark.parametrize(("name", "content"), [("a.srt", SRT), ("a.VTT", VTT)])
def test_subtitles_give_their_speech_at_its_times(tmp_path, name, content):
    first = [(w, 1 + n / 2, 1.5 + n / 2) for n, w in enumerate(["I", "like", "a", "<", "b", "&"])]
    assert words(tmp_path, name, content) == [*first, ("1987", 5, 7), ("1987", 7, 8)]


def test_youtubes_rolling_captions_are_said_once(tmp_path):
    cues = [(0, 2000, " \nwe like"), (2000, 2010, "we like\n "), (2010, 4000, "we like\nred cars")]
    cues += [(4000, 4010, "red cars\n "), (4010, 6000, "red cars\nred cars")]
    found = words(tmp_path, "a.vtt", captions.webvtt(captions.Cue(*cue) for cue in cues))
    assert " ".join(word for word, *_ in found) == "we like red cars red cars"


@pytest.mark.parametrize("writer", [captions.srt, captions.webvtt])
def test_our_own_captions_read_back(tmp_path, writer):
    text = " ".join(f"word{n}" for n in range(30)) + " <b>"
    cues = captions.rolling([Trace("", text, "word", [], 1, times=[n / 3 for n in range(31)])], str)
    found = words(tmp_path, "a.srt" if writer is captions.srt else "a.vtt", writer(cues))
    assert [word for word, *_ in found] == text.split()


def test_whispers_parts_of_a_word_are_one_word(tmp_path):
    entries = [(" at", 0, 1), (" five", 1, 2), (" p", 2, 3), (".m.", 3, 4), (" today.", 4, 5)]
    assert whisper(tmp_path, entries)[2:] == [("p.m.", 2, 4), ("today.", 4, 5)]
    assert len(whisper(tmp_path, [("at", 0, 1), ("five", 1, 2)])) == 2


def test_sounds_are_not_speech(tmp_path):
    blank = [(" [BLANK", 0, 1), ("_AUDIO]", 1, 2), (" he", 2, 3), (" (really)", 3, 4)]
    found = whisper(tmp_path, blank, [(" (soft", 4, 5), (" music)", 5, 6)])
    assert found == [("he", 2, 3), ("(really)", 3, 4)]
    ctm = "t 1 0 1 <sil>\nt 1 1 1 he\nt 1 2 1 [noise]\nt 1 3 1 </s>"
    assert words(tmp_path, "a.ctm", ctm) == [("he", 1, 2)]


def test_an_untimed_word_and_a_slight_disorder_are_mended(tmp_path):
    entries = [("in", 0, 1), ("1987",), ("he", 2, 3), ("left", 1.98, 4), ("2",)]
    expected = [("in", 0, 1), ("1987", 1, 2), ("he", 2, 3), ("left", 2, 4), ("2", 4, 4)]
    assert whisper(tmp_path, entries) == expected
