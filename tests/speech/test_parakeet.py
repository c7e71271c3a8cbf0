"""Parakeet's search and its repairs, with a scripted network. In its sounds each token is a level
that is held for 0.32 s."""

from types import SimpleNamespace

import numpy
import pytest

from scripted_whisper import blocks
from simulwait.live.speech.parakeet import transcriber
from simulwait.live.speech.streaming import StreamingRecogniser
from sounds import RATE, silence

pytestmark = pytest.mark.usefixtures("any_level_is_speech")

FRAME, LONG = 1280, " ".join(f"w{a}{b}" for a in "abcd" for b in "abcdefghijklmnopqrstuvwxyz")


class Scripted:
    """A part is some tokens, or the seconds of a pause. A token with + joins the one before it, and
    a|b is heard as a with a probability of 0.7, and otherwise as b. After a ``deafening`` token, an
    encoding has no more words."""

    frame, blank, durations, first_state = FRAME / RATE, 0, (0, 1, 2), numpy.zeros(1, "f")

    def __init__(self, *parts, deafening=None, certainty=1.0):
        self.network = self.vocabulary = self
        self.pieces, self.heard, self.certainty, sounds = ["<blank>"], [[0]], certainty, []
        for part in parts:
            for token in part.split() if isinstance(part, str) else ():
                self.heard.append([self.number(choice) for choice in token.split("|")])
                sounds.append(silence(0.32) + len(self.heard) - 1)
            sounds.append(silence(0 if isinstance(part, str) else part))
        self.sound, self.deafening = numpy.concatenate(sounds), deafening and self.number(deafening)

    def number(self, token):
        piece = token[1:] if token[0] == "+" else f" {token}"
        self.pieces += [piece] * (piece not in self.pieces)
        return self.pieces.index(piece)

    def tokens(self, text):
        return [self.number(token) for token in text.replace("+", " +").split()]

    def scores(self, language):
        return numpy.zeros(200, numpy.float32)

    def predict(self, tokens, states):
        """A prediction is the last token, so that a frame's token is written only once."""
        return numpy.array([[0, token] for token in tokens], "f"), states

    def join(self, sums):
        tokens = numpy.full((len(sums), 200), 1e-9)
        for row, (level, last) in zip(tokens, sums.astype(int), strict=True):
            choices = [0] if last in self.heard[level] else self.heard[level]
            row[choices] = [0.7, 0.3] if choices[1:] else self.certainty if choices[0] else 1
        return numpy.log(tokens), numpy.log(numpy.tile([1e-9, 1, 1e-9], (len(sums), 1)))

    def encoding(self, offset):
        """Like the real one, its frames move a little each time."""
        encoding = SimpleNamespace(start=offset, end=offset, sound=silence(0), calls=0)

        def extend(samples):
            encoding.sound = sound = numpy.concatenate([encoding.sound, samples])
            encoding.end, encoding.calls = offset + len(sound), encoding.calls + 1
            levels = sound[FRAME // 2 :: FRAME].astype(int)
            levels = numpy.where(levels == numpy.roll(levels, encoding.calls % 2), levels, 0)
            if ends := [n for n, at in enumerate(levels) if self.heard[at] == [self.deafening]]:
                levels[ends[0] + 4 :] = 0
            encoding.frames = numpy.stack([levels, 0 * levels], axis=1).astype("f")

        encoding.extend = extend
        return encoding


@pytest.fixture
def heard(monkeypatch):
    monkeypatch.setattr(Scripted, "spectrogram", None, raising=False)
    monkeypatch.setattr(transcriber, "GrowingEncoding", lambda model, _, at: model.encoding(at))

    def heard(model, terms=(), size=FRAME, is_live=True):
        recogniser = StreamingRecogniser(
            transcriber.ParakeetTranscriber(model, "en"), 0.64, is_live
        )
        recogniser.add_terms(terms)
        words = [word for block in blocks(model.sound, size) for word in recogniser.push(block)]
        words += recogniser.flush()
        assert [word.start for word in words] == sorted(word.start for word in words)
        return "".join(" " * (not word.joins) + word.text for word in words).strip()

    return heard


WAYS = {"live": {}, "piled up": {"size": 20 * RATE}, "offline": {"is_live": False}}


@pytest.mark.parametrize("way", WAYS)
def test_each_word_comes_once_although_its_frames_move(heard, way):
    model = Scripted("so we say so we say it +em", 2, LONG, 0.6, "so we", 2)
    assert heard(model, **WAYS[way]) == f"so we say so we say item {LONG} so we"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("pause", [0, 1, 3])
def test_speech_that_the_encoder_has_lost_is_heard_again(heard, way, pause):
    model = Scripted("any questions", pause, LONG, pause, "more questions", pause, LONG, 2)
    model.deafening = model.number("questions")
    assert heard(model, **WAYS[way]) == f"any questions {LONG} more questions {LONG}"


def test_a_term_is_favoured_only_where_it_is_completed(heard):
    said = "our team|Team bureau|+Viewer and the team|Team won", 2
    assert heard(Scripted(*said)) == "our team bureau and the team won"
    assert heard(Scripted(*said), ["Team+Viewer"]) == "our TeamViewer and the team won"


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("since nineteen seventy five +, we grew", "since 1975, we grew"),
        ("in twenty thirty one it rose", "in 2031 it rose"),
        ("at eleven thirty or so", "at eleven 30 or so"),
        ("by one hundred and five or fifteen point one percent", "by 105 or 15.1 percent"),
        ("we have six hundred twenty seven thousand users", "we have 627,000 users"),
        ("almost sixty four billion +.", "almost 64 billion."),
        ("one of a hundred thousand in the twentieth year", None),
    ],
)
def test_a_spelled_number_is_committed_whole_and_in_digits(heard, said, written):
    assert heard(Scripted(said, 2)) == (written or said)


def test_a_term_that_nobody_said_is_not_written(heard):
    assert heard(Scripted("good morning", 2), ["Team+Viewer", "Paris"]) == "good morning"


@pytest.mark.parametrize(("certainty", "text"), [(0.1, ""), (0.6, "yeah")])
def test_a_guess_at_an_unclear_sound_is_dropped(heard, monkeypatch, certainty, text):
    probability = "simulwait.live.speech.voice.VoiceDetector._probability"
    monkeypatch.setattr(probability, lambda self, row: 0.6 * (row[-1] != 0))
    assert heard(Scripted("yeah", 2, certainty=certainty)) == text
