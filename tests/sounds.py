"""Recorded speech: LibriVox's Sense and Sensibility, as Debian's pocketsphinx-testdata has it."""

import re
import wave
from pathlib import Path

import jiwer
import numpy

from changes import changed
from helpers import lacking

RATE = 16_000
MOST_ERRORS = 0.5  # a word error rate that whisper-tiny stays below, whatever the rounding
SAID = {
    "0880": "he was not an ill disposed young man",
    "0890": "unless to be rather cold hearted and rather selfish is to be ill disposed",
    "0930": "he might even have been made amiable himself",
}
_FOLDER = Path("/usr/share/pocketsphinx/test/data/librivox")


def silence(seconds):
    return numpy.zeros(round(seconds * RATE), numpy.float32)


def speech(*names, pause=1.5):
    if not _FOLDER.is_dir():
        lacking("recorded speech (Debian: pocketsphinx-testdata)")
    parts = []
    for name in names:
        with wave.open(str(_FOLDER / f"sense_and_sensibility_01_austen_64kb-{name}.wav")) as file:
            samples = numpy.frombuffer(file.readframes(file.getnframes()), "<i2")
        parts += samples.astype(numpy.float32) / 2**15, silence(pause)
    return changed(numpy.concatenate(parts))


def pcm(samples):
    return (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


def write_wav(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(pcm(samples))
    return path


def errors(heard, *names):
    """The word error rate."""
    return jiwer.wer(" ".join(SAID[n] for n in names), " ".join(re.findall(r"\w+", heard.lower())))
