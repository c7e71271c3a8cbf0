"""The quality of German captions against their lag, with and without reading ahead.

The folder has English recordings. For a folder called clips, the references are in clips.de beside
it, and their times in clips.yaml. A slight change of the sound can move a score by two points, so
each figure is the mean over three shifts of the sound.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy

import simulwait
from benchmarks.harness import Row
from benchmarks.speech import SOUNDS, new_recogniser
from simulwait.core.events import Input, SentenceEnd
from simulwait.live.speech import RATE
from simulwait.live.speech.audio import in_blocks, read_audio
from simulwait.live.talk.assembly import Output, StreamOptions, TalkOptions, assemble
from simulwait.live.talk.seconds import talk_log
from simulwait.live.talk.talk import Talk
from simulwait.scoring import talks
from simulwait.scoring.quality import Quality
from simulwait.text.reading import read_lines

_SHIFTS = 0.0, 0.21, 0.43  # seconds of silence before the sound
_LAGS = 2, 3.5, 6


def _recognised(path: Path, shift: float, device: str) -> list[Input]:
    """The times are those of the recording without the shift."""
    talk = Talk([], new_recogniser("en", device), start=-shift)
    sound = numpy.concatenate([numpy.zeros(round(shift * RATE), "f"), *read_audio(path)])
    return [*talk.inputs_from(in_blocks([sound])), *talk.flush()]


def _scores(folder: Path, options: TalkOptions, sources: dict[str, list[Input]]) -> list[float]:
    log = []
    for name, source in sources.items():
        talk = assemble(options)
        sentences = [event.trace for event in talk.run(source) if isinstance(event, SentenceEnd)]
        line = talk_log(name, sentences, talk.now)
        log.append(talks.Spoken(**{field: line.get(field) for field in talks.Spoken._fields}))
    references = read_lines(folder.with_suffix(".de"))
    said, lags = talks.resegmented(log, "word", references, folder.with_suffix(".yaml"))
    quality = Quality(said, references, None).scores()
    return [quality["chrf"], quality["bleu"], lags["long_yaal"] / 1e3]


def rows(folder: Path, model: str, device: str) -> Iterator[Row]:
    if not folder.with_suffix(".yaml").exists():
        return
    paths = sorted(path for path in folder.iterdir() if path.suffix in SOUNDS)
    shifted = [{path.name: _recognised(path, shift, device) for path in paths} for shift in _SHIFTS]
    output = Output.of(simulwait.load(model, device=device, source_lang="en", target_lang="de"))
    for lag, ahead in product(_LAGS, (True, False)):
        options = TalkOptions([output], StreamOptions({"lag": lag}, read_ahead=ahead))
        chrf, bleu, seconds = numpy.mean([_scores(folder, options, s) for s in shifted], axis=0)
        work = f"--lag {lag}{' --no-read-ahead' * (not ahead)}"
        yield work, f"chrF {chrf:.1f} and BLEU {bleu:.1f} at a LongYAAL of {seconds:.2f} s", "", ""
