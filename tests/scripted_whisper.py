"""A scripted Whisper. In its sounds each word is a level that is held for 0.32 s, so the script can
hear it exactly."""

from itertools import pairwise

import numpy

from simulwait.core.events import SentenceEnd
from simulwait.live.speech.streaming import StreamingRecogniser
from simulwait.live.speech.transcriber import TimedWord
from simulwait.live.speech.whisper.transcriber import WhisperTranscriber
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.talk import Talk
from simulwait.live.talk.verbatim import Verbatim
from sounds import RATE, silence

WORD = 0.32


class Scripted:
    """Like Whisper, it ends whatever it hears with a full stop."""

    longest, stock_phrase = 28.0, ()

    def __init__(self, *parts):
        """Each part is some words, or the seconds of a pause."""
        self.example, self.said, self.prompts, sounds = [], [], [], []
        for part in parts:
            for word in part.split() if isinstance(part, str) else ():
                self.said.append(word)
                sounds.append(silence(WORD) + len(self.said))
            sounds.append(silence(0 if isinstance(part, str) else part))
        self.sound = numpy.concatenate(sounds)

    def tokens(self, text):
        return list(text.encode())

    def transcribe(self, sound, prompt, known, *rest):
        self.prompts.append(bytes(prompt).decode())
        changes = [0, *(1 + numpy.flatnonzero(numpy.diff(sound))), len(sound)]
        words = [
            self.word(f" {self.said[int(sound[start]) - 1]}", start / RATE, end / RATE)
            for start, end in pairwise(changes)
            if start < end and sound[start] and end / RATE > (known[-1].end if known else 0) + 0.01
        ]
        if words and words[-1].text[-1].isalnum():
            words[-1] = self.word(f"{words[-1].text}.", words[-1].start, words[-1].end)
        return words

    def word(self, text, start, end):
        return TimedWord(text, self.tokens(text), start, end, 0.9)


def blocks(sound, size=1280):
    return [sound[start : start + size] for start in range(0, len(sound), size)]


def spoken(language):
    return Channel(language, Verbatim(language))


def events_of(whisper, size=1280):
    talk = Talk([spoken("en")], StreamingRecogniser(WhisperTranscriber(whisper)))
    return list(talk.run(item for b in blocks(whisper.sound, size) for item in talk.listen(b)))


def sentences_of(whisper, **options):
    return [event.text for event in events_of(whisper, **options) if isinstance(event, SentenceEnd)]
