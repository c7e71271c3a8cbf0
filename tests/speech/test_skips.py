"""Speech that a scripted Whisper leaves out is heard again, and nothing comes twice."""

import random

import pytest

from scripted_whisper import Scripted, sentences_of
from simulwait.live.speech.gaps import with_gaps_filled
from simulwait.live.speech.streaming import StreamingRecogniser
from simulwait.live.speech.transcriber import TimedWord, Window
from simulwait.live.speech.whisper.transcriber import WhisperTranscriber
from sounds import RATE, silence

pytestmark = pytest.mark.usefixtures("any_level_is_speech")


@pytest.mark.parametrize("size", [1280, 20 * RATE])
@pytest.mark.parametrize("fault", ["stops", "stretches"])
def test_speech_is_kept_where_earlier_words_lead_whisper_astray(fault, size):
    class Misled(Scripted):
        def transcribe(self, sound, prompt, known, *rest):
            words = super().transcribe(sound, prompt, known, *rest)
            if prompt or known:
                words = [w._replace(end=len(sound) / RATE) for w in words[: fault == "stretches"]]
            return words

    text = " ".join(f"w{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")
    heard = " ".join(sentences_of(Misled("Yes.", 2, text, 2), size=size))
    # Only small blocks end inside the long silence, after which a word gets a capital.
    shown = text.capitalize() if size == 1280 else text
    # One word that is stretched over the very last one cannot be told from a slow word.
    assert heard.replace(".", "").split()[: 27 - (fault == "stretches")] == [
        "Yes",
        *shown.split()[: 26 - (fault == "stretches")],
    ]


QUIET, LOUD = "Could you please say that one more time for us here?", "Of course I can."


def heard_offline(whisper):
    recogniser = StreamingRecogniser(WhisperTranscriber(whisper), is_live=False)
    words = recogniser.push(whisper.sound) + recogniser.flush()
    assert [word.start for word in words] == sorted(word.start for word in words)
    return " ".join(word.text for word in words)


@pytest.mark.parametrize("first", ["", "Any questions?"])
@pytest.mark.parametrize("is_stretched", [False, True])
@pytest.mark.parametrize("pause", [0, 1])
def test_a_quiet_sentence_that_whisper_passes_over_is_heard_alone(first, is_stretched, pause):
    class Dazzled(Scripted):
        def transcribe(self, *given):
            words = super().transcribe(*given)
            quiet = [word for word in words if word.text.strip() in QUIET.split()]
            if not quiet or " course" not in [word.text for word in words]:
                return words
            return [
                word._replace(start=quiet[0].start) if is_stretched and word.text == " Of" else word
                for word in words
                if word not in quiet
            ]

    whisper = Dazzled(first, pause, QUIET, pause, LOUD, 1)
    assert heard_offline(whisper) == f"{first} {QUIET} {LOUD}".strip()


@pytest.mark.parametrize("shares", [(0.7, 0.75), (0.6, 1.0), (0.02, 1.0)])
def test_the_words_after_a_gap_may_be_timed_into_it(shares):
    quiet = " ".join(f"q{letter}" for letter in "abcdefghijklmnopqrstuvw")

    class Dazzled(Scripted):
        def transcribe(self, sound, *rest):
            words = super().transcribe(sound, *rest)
            left_out = [word for word in words if word.text.startswith(" q")]
            if len(left_out) < 23 or words[-1].text != " can.":
                return words
            ends = [0, *(share * left_out[-1].end for share in shares)]
            early = map(self.word, [" Of", " course"], ends, ends[1:])
            return [*early, *(self.word(w.text, ends[-1], ends[-1] + 0.2) for w in words[-2:])]

    heard = heard_offline(Dazzled(quiet, 1, LOUD, 1))
    assert heard.replace(".", "") == f"{quiet} {LOUD[:-1]}"


def test_a_gap_that_comes_from_wrong_times_doubles_no_phrase():
    class Hasty(Scripted):
        def transcribe(self, *given):
            words = super().transcribe(*given)
            if " course" in [word.text for word in words]:
                words[:11] = [self.word(w.text, w.start / 4, w.end / 4) for w in words[:11]]
            return words

    assert heard_offline(Hasty(QUIET, 1, LOUD, 1)) == f"{QUIET} {LOUD}"


@pytest.mark.parametrize(("text", "first"), [("Thank you.", 0.9), ("Thanks for watching.", 0.02)])
def test_a_gap_with_a_laugh_gets_no_words(text, first):
    class Inventive(Scripted):
        def transcribe(self, *given):
            words = [word for word in super().transcribe(*given) if "ha" not in word.text]
            guesses = [self.word(f" {w}", n, n + 1) for n, w in enumerate(text.split())]
            return words or [guesses[0]._replace(probability=first), *guesses[1:]]

    assert heard_offline(Inventive("ha " * 12, 1, LOUD, 1)) == LOUD


def test_a_word_is_not_doubled_when_the_sound_after_it_is_heard_again():
    class Overlapping(Scripted):
        def transcribe(self, sound, prompt, known, *rest):
            words = ["in", "Paris", "today"] if len(sound) < 3 * RATE else ["born", "in"]
            return [self.word(f" {w}", n / 2, n / 2 + 0.5) for n, w in enumerate(words)]

    assert sentences_of(Overlapping("x " * 11), size=4 * RATE) == ["born in Paris today"]


def test_whatever_a_model_says_only_real_stretches_of_the_window_are_heard_again():
    draw, spans = random.Random(0), []

    def words(since, until):
        times = sorted(draw.uniform(since, until) for _ in range(2 * draw.choice([0, 1, 2, 6])))
        pairs = zip(times[::2], times[1::2], strict=True)
        return [TimedWord(f" {draw.choice('abcdefg')}", [0], *pair, 1.0) for pair in pairs]

    def hear(since, until):
        spans.append((since, until))
        assert 0 <= since < until - 0.1 and until <= window.seconds and len(spans) < 200
        return words(since, until)

    counts = []
    for _ in range(3000):
        spans.clear()
        seconds = draw.choice([2, 5, 28])
        pauses = sorted(draw.uniform(0, seconds + 1) for _ in range(draw.randrange(6)))
        window = Window(silence(seconds), 0, words(0, 1), words(1, seconds), pauses)
        with_gaps_filled(words(1, seconds), window, hear)
        counts.append(len(spans))
    assert min(counts) == 0 and max(counts) > 5
