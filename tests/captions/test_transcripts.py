"""Timed transcripts, as recognisers and subtitlers write them."""

import json

import pytest

from scripted_whisper import spoken
from simulwait import InputError
from simulwait.core.events import SentenceEnd, Turn
from simulwait.live.captions import writing as captions
from simulwait.live.captions.layout import Caption, Cue, Rolling, lay_out
from simulwait.live.captions.transcripts import read_speech
from simulwait.live.talk.talk import Talk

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
    found = words(tmp_path, "a.vtt", captions.webvtt(Cue(*cue) for cue in cues))
    assert " ".join(word for word, *_ in found) == "we like red cars red cars"


@pytest.mark.parametrize("writer", [captions.srt, captions.webvtt])
def test_our_own_captions_read_back(tmp_path, writer):
    text = " ".join(f"word{n}" for n in range(30)) + " <b> &amp;"
    parts = [(n / 3, f" {word}") for n, word in enumerate(text.split())]
    cues = lay_out(Rolling(), [Caption(text, 0, 11, parts=parts)])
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


def saved(tmp_path, *cues, name="a.srt"):
    """A cue is a text, which lasts two seconds after the last, or a start, an end and a text."""
    timed = [(2 * n, 2 * n + 2, c) if isinstance(c, str) else c for n, c in enumerate(cues)]
    blocks = (
        f"{n}\n00:00:{a:06.3f} --> 00:00:{b:06.3f}\n{text}\n\n"
        for n, (a, b, text) in enumerate(timed)
    )
    (tmp_path / name).write_text("WEBVTT\n\n" * name.endswith("vtt") + "".join(blocks), "utf-8")
    return tmp_path / name


def sentences(path):
    """Each sentence, and each turn as its speaker and a colon."""
    events = Talk([spoken("en")]).run(read_speech(path, None).inputs)
    marks = (event for event in events if isinstance(event, SentenceEnd | Turn))
    return "|".join(f"{e.speaker}:" if isinstance(e, Turn) else e.text for e in marks)


@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
@pytest.mark.parametrize(
    "cues",
    [
        ["Take the pills\n(but not with alcohol)"],
        ["Take the pills", "(twice daily)"],
        ["Take the pills\n(for your cough)"],
        ["It was\n- 5 degrees."],
        ["It was", "- 5 degrees."],
        ["-5 degrees is cold."],
        ["It was, I think,\n- and so does she - cold."],
        ["If x < 3 and y > 2"],
        ["If a <b and c> d then a[i] is *very* big"],
        ["He plays (classical music) well."],
        ["He said that [the minister] had lied."],
        ["[Johnson] had lied to [the minister]."],
        ["I work at\nNASA", "in Houston."],
        ["I work for the agency\n(NASA)"],
        ["Warning: it is hot."],
        ["I went to", "Paris in May."],
        ["The house is on John", "Street, a quiet street."],
        ["A source told", "The Sunday Times so."],
        ["A stylist told\nFEMAIL: it is so."],
        ["She wrote: “THANK YOU FOR", "THE HELP.”"],
        ["See a.org/?a=1&copy=2 at 10:30"],
    ],
)
def test_speech_that_looks_like_a_label_or_markup_is_kept(tmp_path, name, cues):
    assert sentences(saved(tmp_path, *cues, name=name)) == " ".join(" ".join(cues).split())


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["[door slams\nloudly] Hello."], "Hello."),
        (["(tires\nscreech)", "Hello."], "Hello."),
        (["Thank you\n(audience laughing)", "very much."], "Thank you very much."),
        (["Thank you (applause) very much."], "Thank you very much."),
        (["so [Music] we [breath] go [the door slams] now."], "so we go now."),
        (["[Anna] Go home.", "[the engine starts]"], "Go home."),
        (["It was--", "as you know--", "--Anna's."], "It was-- as you know-- --Anna's."),
        (["Hello.\n(ENGINE STARTS)", "*sighs*", "(Tür knallt)", "♪ ♪", "Go."], "Hello.|Go."),
        (["Take the pills.\n(twice daily)"], "Take the pills.|(twice daily)"),
        (["Tom &amp; Jerry<br>ran."], "Tom & Jerry ran."),
        (
            ["- I thought that we could\n- Close the door!"],
            ":|I thought that we could|:|Close the door!",
        ),
        (
            ["I thought that we could\n-Close the door!"],
            "I thought that we could|:|Close the door!",
        ),
        (["-How many?\n-5."], ":|How many?|:|5."),
        (["- How cold?\n-5 degrees."], ":|How cold?|-5 degrees."),
        (["\x1b[32m- Hi.\x1b[0m", "Go\0 home.\x1a"], ":|Hi.|Go home."),
        (["- Hi. - Hello."], ":|Hi.|:|Hello."),
        (["so we could >> close it"], "so we could|:|close it"),
        (
            ["♪ Happy birthday\nto you ♪", "Anna, come here."],
            "Happy birthday to you|Anna, come here.",
        ),
        (
            ["<i>Happy birthday to you</i>", "Anna, come here."],
            "Happy birthday to you|Anna, come here.",
        ),
        (["NO ENTRY", "Anna, come here."], "NO ENTRY|Anna, come here."),
        (["Three years later", "Where is Anna?"], "Three years later|Where is Anna?"),
        (
            ["Ann Lee: I think that", "Ann Lee: we should", "bob (2): No."],
            "Ann Lee:|I think that we should|bob (2):|No.",
        ),
        (["JOHN: We could", "go home", "MARY: No."], "JOHN:|We could go home|MARY:|No."),
        (["<v Ken>We could", "<v Ken>go</v> <v.loud Ann>No."], "Ken:|We could go|Ann:|No."),
        (
            [(0, 2, "I think that"), (1, 5, "NO ENTRY"), (2, 4, "we are lost.")],
            "I think that we are lost.|NO ENTRY",
        ),
        ([(0, 3, "We could all go"), (1, 2, "Anna!")], "We could all go|:|Anna!"),
    ],
)
def test_labels_are_dropped_and_a_new_speaker_ends_a_sentence(tmp_path, cues, expected):
    assert sentences(saved(tmp_path, *cues)) == expected


def test_a_label_among_whispers_words_is_dropped(tmp_path):
    said = [" Thanks.", " (app", "lause)", " Take", " one", " (not", " two)", " now."]
    found = whisper(tmp_path, [(text, n, n + 1) for n, text in enumerate(said)])
    assert " ".join(word for word, *_ in found) == "Thanks. Take one (not two) now."


def test_an_overlapped_cue_keeps_its_time_but_a_long_sign_delays_nothing(tmp_path):
    found = read_speech(saved(tmp_path, (0, 4, "a b c d e f g h."), (1, 3, "Yes.")), None).words()
    assert [word[1:3] for word in found[-2:]] == [(3.5, 4), (1, 3)]
    found = read_speech(saved(tmp_path, (0, 50, "NO ENTRY"), (2, 3, "Yes.")), None).words()
    assert [word.end for word in found] == [1, 2, 3]


def test_youtubes_word_times_are_used(tmp_path):
    first = " \nwe<00:00:00.200><c> like</c><00:00:01.600><c> red</c>"
    cues = (
        (0, 2, first),
        (2, 2.01, "we like red\n "),
        (2.01, 9, "we like red\ncars<00:00:02.500><c> now</c>"),
    )
    found = [word[:3] for word in read_speech(saved(tmp_path, *cues, name="a.vtt"), None).words()]
    assert found == [
        ("we", 0, 0.2),
        ("like", 0.2, 1.6),
        ("red", 1.6, 2),
        ("cars", 2.01, 2.5),
        ("now", 2.5, 4),
    ]


ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,not shown
Dialogue: 0,0:00:01.00,0:00:03.00,Default,Ken,0,0,0,,{\i1}Well, we\Ncould{a note}\hgo
Dialogue: 1,0:00:01.00,0:00:03.00,Default,Ken,0,0,0,,{\i1\bord3}Well, we\Ncould\hgo
Dialogue: 0,0:00:02.00,0:00:04.00,Default,,0,0,0,,{\p1}m 0 0 l 9 9
Dialogue: 0,0:00:03.00,0:00:04.50,Default,Ann,0,0,0,,No
Dialogue: 0,0:00:05.00,0:00:06.00,Default,,0,0,0,,{\pos(9,9)}Town hall
"""


def test_substation_is_read(tmp_path):
    assert words(tmp_path, "a.ass", ASS)[3:5] == [("go", 2.5, 3), ("No", 3, 4.5)]
    assert sentences(tmp_path / "a.ass") == "Well, we could go|:|No|Town hall"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            ("Schöne Grüße für 5 €.", name)
            for name in ("utf-16", "utf-16-le", "utf-16-be", "cp1252")
        ),
        ("It’s a café – isn’t it?", "cp1252"),
        ("Zamknij drzwi, proszę. Gdzie są moje książki?", "cp1250"),
        ("Закрой дверь, пожалуйста.", "cp1251"),
        ("私は犬が好きです。", "cp932"),
    ],
)
def test_windows_encodings_are_read(tmp_path, text, encoding):
    path = saved(tmp_path, text)
    expected = read_speech(path, None).words()
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert read_speech(path, None).words() == expected
    assert "".join(word.text for word in expected) == text.replace(" ", "")


@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
@pytest.mark.parametrize(
    ("times", "span"),
    [
        ("00:00:03 --> 00:00:05", (3, 5)),
        ("00:03.5 --> 00:05,25", (3.5, 5.25)),
        ("00:00:03:500->00:00:05:000", (3.5, 5)),
        ("00:00:05,000 --> 00:00:03,000", (3, 5)),
        ("00:00:03,000 --> 00:00:00,500", (3, 4)),
        ("00:10:03,000 --> 00:00:05,000", (4, 5)),
    ],
)
def test_a_cue_with_odd_times_keeps_its_place(tmp_path, name, times, span):
    cues = f"00:00:01.000 --> 00:00:02.000\na\n\n{times}\nb\n\n00:00:06.000 --> 00:00:07.000\nc"
    content = "WEBVTT\n\n" * name.endswith("vtt") + cues
    assert words(tmp_path, name, content) == [("a", 1, 2), ("b", *span), ("c", 6, 7)]


def test_utf8_with_one_wrong_byte_is_not_taken_for_a_code_page(tmp_path):
    path = saved(tmp_path, "Schöne Grüße für Jörg.", "Ein Cafe.")
    path.write_bytes(path.read_bytes().replace(b"Cafe", b"Caf\xe9"))
    with pytest.raises(InputError, match=r"a\.srt:7: is not UTF-8"):
        read_speech(path, None)
