"""The rules of the streaming recogniser, with a scripted Whisper."""

from itertools import groupby, pairwise

import numpy
import pytest

from scripted_whisper import WORD, Scripted, blocks, events_of, sentences_of, spoken
from simulwait.core.events import SentenceEnd, Text
from simulwait.live.speech.streaming import StreamingRecogniser
from simulwait.live.speech.transcriber import TimedWord
from simulwait.live.speech.voice import VoiceDetector
from simulwait.live.speech.whisper.hallucinations import is_noise, without_loop
from simulwait.live.speech.whisper.terms import PromptTerms
from simulwait.live.speech.whisper.transcriber import WhisperTranscriber
from simulwait.live.talk.talk import OfflineTalk
from sounds import RATE, silence

pytestmark = pytest.mark.usefixtures("any_level_is_speech")


def test_a_pause_inside_a_sentence_does_not_end_it():
    whisper = Scripted("I hope that next year", 0.9, "this will have left us.", 0.5, "It is good.")
    assert sentences_of(whisper) == ["I hope that next year this will have left us.", "It is good."]


def test_a_long_silence_commits_the_last_word_with_its_mark():
    *_, last, end = events_of(Scripted(1, "We are done", 10))
    assert (last.text, end.text) == (" done.", "We are done.")
    assert 1 < last.time - end.trace.span[1] < 2


@pytest.mark.parametrize("late", ["", ".", ","])
def test_the_mark_at_a_long_silence_is_not_forced_and_not_shown_twice(late):
    class Imitating(Scripted):
        def transcribe(self, sound, prompt, known, *rest):
            """After one full stop in mid-sentence, it ends every word with one."""
            words = super().transcribe(sound, prompt, known, *rest)
            if any(a.text.endswith(".") and b.text.islower() for a, b in pairwise(known + words)):
                return [word._replace(text=f"{word.text.rstrip('.')}.") for word in words]
            if late and known and known[-1].text == " are":
                words.insert(0, self.word(late, known[-1].end, known[-1].end))
            return words

    whisper = Imitating(
        "We are", 3, "Gathered" if late == "." else "gathered", "to review the year"
    )
    assert sentences_of(whisper) == ["We are.", "Gathered to review the year."]


@pytest.mark.parametrize("longest", [28.0, 10.0])
def test_whisper_hears_a_long_window_also_across_sentences(longest):
    class Measuring(Scripted):
        def transcribe(self, sound, *rest):
            lengths.append(len(sound) / RATE)
            return super().transcribe(sound, *rest)

    lengths, whisper = [], Measuring(*["One two three four five six seven.", 0.9] * 30)
    whisper.longest = longest
    assert sentences_of(whisper) == ["One two three four five six seven."] * 30
    assert 0.5 * longest < min(lengths[len(lengths) // 2 :]) and max(lengths) <= longest


def test_punctuation_comes_back_after_a_stretch_without_any():
    class Drifting(Scripted):
        def transcribe(self, sound, prompt, known, *rest):
            """It writes no mark after ten forced words that have none."""
            words = super().transcribe(sound, prompt, known, *rest)
            has_drifted = len(known) >= 10 and all(w.text[-1].isalpha() for w in known[-10:])
            return [w._replace(text=w.text.rstrip(".")) if has_drifted else w for w in words]

    whisper = Drifting("and so on " * 5, *["We went home.", 0.6] * 30)
    assert sentences_of(whisper)[-15:] == ["We went home."] * 15


def test_a_word_waits_for_more_sound_as_long_as_whisper_doubts_it():
    class Doubting(Scripted):
        def transcribe(self, sound, prompt, known, *rest):
            """It finds one word only once 1.5 s have followed."""
            return [
                word._replace(text=" fatal", probability=0.2)
                if word.text == " spread" and len(sound) / RATE < word.end + 1.5
                else word._replace(probability=0.99)
                for word in super().transcribe(sound, prompt, known, *rest)
            ]

    said = "the floods that came each year would spread sand and mud all down the river."
    texts = [event for event in events_of(Doubting(said)) if isinstance(event, Text)]
    assert [event.unit for event in texts] == said.split()
    delays = [event.time - WORD * n for n, event in enumerate(texts, 1)]
    assert max(delays[:7]) < 1.1 < 1.5 <= delays[7]


def test_a_word_keeps_its_time_across_silences_that_were_dropped():
    whisper = Scripted(5, "one two", 1.1, "three", 20, "four five " * 20)
    recogniser = StreamingRecogniser(WhisperTranscriber(whisper))
    words = [w for block in blocks(whisper.sound) for w in recogniser.push(block)]
    levels = [
        whisper.sound[round((w.start + w.end) / 2 * RATE)] for w in words + recogniser.flush()
    ]
    assert levels == list(range(1, 44))


@pytest.mark.parametrize("size", [1280, 45 * RATE])
def test_no_word_is_lost_or_doubled_however_the_sound_arrives(size):
    text = " ".join(f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(200))
    assert " ".join(sentences_of(Scripted(text), size=size)) == f"{text}."


def test_offline_recognition_hears_long_windows_and_keeps_the_spoken_times():
    text = " ".join(f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(200))
    whisper = Scripted(2, text, 3)
    talk = OfflineTalk(
        [spoken("en")], StreamingRecogniser(WhisperTranscriber(whisper), is_live=False), clock=float
    )
    source = talk.inputs_from(blocks(whisper.sound))
    texts = [event for event in talk.run(source) if isinstance(event, Text)]
    assert " ".join(event.unit for event in texts) == f"{text}." and len(whisper.prompts) == 3
    assert [t.time for t in texts] == pytest.approx([2.32 + WORD * n for n in range(200)], abs=0.04)
    assert talk.now == pytest.approx(69)


@pytest.mark.parametrize(
    ("suffix", "sentences"),
    [
        ("wood", ["We met Dashwood Then we all went home."]),
        (".", ["We met Dash.", "Then we all went home."]),
    ],
)
def test_a_late_mark_or_word_part_joins_its_word(suffix, sentences):
    class Late(Scripted):
        def transcribe(self, sound, prompt, known, *rest):
            words = super().transcribe(sound, prompt, known, *rest)
            if known and known[-1].text == " Dash":
                words.insert(0, self.word(suffix, known[-1].end, known[-1].end))
            return words

    events = events_of(Late("We met Dash Then", 0.7, "we all went home."))
    assert [event.text for event in events if isinstance(event, SentenceEnd)] == sentences
    assert ("", suffix) in [(e.unit, e.text) for e in events if isinstance(e, Text)]


def timed(texts, lengths):
    ends = numpy.cumsum(lengths)
    return [TimedWord(t, [0], e - n, e, 0.9) for t, n, e in zip(texts, lengths, ends, strict=True)]


@pytest.mark.parametrize(
    ("copy", "is_kept"),
    [([0.2] * 4, True), ([0.01] * 4, False), ([0, 0.02, 0, 0.9], False), ([0.6, 0, 0, 0], False)],
)
def test_a_speaker_may_repeat_a_phrase_but_a_loop_is_dropped(copy, is_kept):
    words = timed([" The", " later", " editions", " do."] * 2, [0.3] * 4 + copy)
    assert without_loop(words[:3], words[3:]) == words[3 : 8 if is_kept else 4]


def test_a_copy_that_differs_in_a_word_is_dropped_if_it_has_no_sound():
    said = timed([" He", " was", " not", " and", " he", "'ll", " go."], [0.3] * 7)
    copy = timed([" He", " was", " not,", " and", " he'll", " go."], [0] * 6)
    assert without_loop(said[:5], said[5:] + copy) == said[5:]
    assert without_loop(said[:5], said[5:] + copy[:1]) == said[5:] + copy[:1]


def test_the_copy_without_sound_may_be_the_first():
    words = timed([" The", " second", " day."] * 2 + [" And"], [0.01] * 3 + [0.3] * 4)
    assert without_loop([], words) == words[3:]


def test_the_start_of_a_copy_is_dropped():
    said = timed([" He", " was", " not", " an", " old", " man."], [0.3] * 6)
    assert without_loop(said, [word._replace(start=2, end=2) for word in said[:4]]) == []
    assert without_loop(said, said) == said


def test_a_loop_is_dropped_from_its_second_copy_though_it_begins_slowly():
    words = timed([" an", " a", " a", " a", " a"], [0.3, 0.3, 0.3, 0.3, 0.01])
    assert without_loop([], words) == words[:2]


@pytest.mark.parametrize("text", ["ดี ดู ดี่ ดู้ ก ร ร ม", "谢 谢 你"])
def test_marks_and_doubled_letters_of_other_scripts_are_no_loop(text):
    words = timed(text.split(), [0.02] * len(text.split()))
    assert without_loop([], words) == words


@pytest.mark.parametrize(
    ("text", "probabilities", "expected"),
    [
        ("Thank you for watching", [0.03, 0.9, 0.7, 0.9], True),
        ("music playing in music playing in music", [0.01, 0.2, 0.1, 0.8, 0.9, 0.9, 0.9], True),
        ("Siobhan will speak to us", [0.02, 0.8, 0.9, 0.9, 0.9], False),
        ("Thank you", [0.6, 0.9], False),
        ("You.", [0.2], True),
        ("You", [0.7], False),
        ("Yes", [0.2], False),
        ("You know", [0.2, 0.4], False),
    ],
)
def test_words_for_noise_begin_with_a_guess_or_are_those_for_silence(text, probabilities, expected):
    pairs = zip(text.split(), probabilities, strict=True)
    words = [TimedWord(word, [0], 0, 1, p) for word, p in pairs]
    assert is_noise(words, stock_phrase=[TimedWord(" you", [0], 0, 1, 0.3)]) == expected


@pytest.mark.parametrize(("speech", "sentences"), [(0.99, ["Siobhan."]), (0.7, [])])
def test_a_guess_is_kept_only_in_a_clear_voice(monkeypatch, speech, sentences):
    monkeypatch.setattr(VoiceDetector, "_probability", lambda self, row: speech * (row[-1] != 0))
    whisper = Scripted("Siobhan", 2)
    whisper.word = lambda text, start, end: TimedWord(text, [0], start, end, 0.01)
    assert sentences_of(whisper) == sentences


def test_the_last_word_before_a_long_song_is_kept():
    class Deaf(Scripted):
        def transcribe(self, *given):
            return [word for word in super().transcribe(*given) if "la" not in word.text]

    assert sentences_of(Deaf("Now we sing.", "la " * 200, "Thank you.")) == [
        "Now we sing.",
        "Thank you.",
    ]


def test_clicks_after_a_talk_are_not_kept():
    whisper = Scripted("We are done.", 3)
    recogniser, click = (
        StreamingRecogniser(WhisperTranscriber(whisper)),
        [silence(0.05) + 1, silence(2)],
    )
    for block in blocks(numpy.concatenate([whisper.sound, *click * 20])):
        recogniser.push(block)
    assert sum(map(len, recogniser._window)) == 0 and not recogniser.is_speaking


def test_terms_reach_whisper_also_when_they_are_added_during_the_talk():
    whisper = Scripted("a b c d e f g h")
    recogniser, (first, second) = (
        StreamingRecogniser(WhisperTranscriber(whisper)),
        numpy.split(whisper.sound, 2),
    )
    recogniser.add_terms(["Siobhán"])
    recogniser.push(first)
    recogniser.add_terms(["TeamViewer"])
    recogniser.push(second)
    assert [prompt for prompt, _ in groupby(whisper.prompts)] == [
        " Siobhán.",
        " Siobhán, TeamViewer.",
    ]


def test_a_scrap_of_speech_does_not_become_a_term():
    class Copying(Scripted):
        def transcribe(self, sound, prompt, known, *rest):
            words = super().transcribe(sound, prompt, known, *rest)
            return [word._replace(text=bytes(prompt).decode() or word.text) for word in words]

    whisper = Copying(1, "Since", 2)
    recogniser = StreamingRecogniser(WhisperTranscriber(whisper))
    recogniser.add_terms(["Strasbourg"])
    assert [w.text for block in blocks(whisper.sound) for w in recogniser.push(block)] == ["Since."]


def test_of_a_long_glossary_whisper_gets_the_terms_that_it_may_have_heard():
    terms = PromptTerms(["TeamViewer", "Southwark", *(f"term {n}" for n in range(5000))])
    prompt = terms.prompt("leaves team viewer with")
    assert "TeamViewer" in prompt and "term 4999" in prompt and "Southwark" not in prompt
    assert len(prompt) <= 250
