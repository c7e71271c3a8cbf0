"""From a model and a file of source text to a folder that serves as a model. Each stage keeps its
work in ``unfinished``, so that a run that was stopped goes on."""

import random
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from tqdm import tqdm

from simulwait.core import words as splitting
from simulwait.core.errors import InputError
from simulwait.core.words import Word
from simulwait.models.pretrained import learned as stored
from simulwait.models.pretrained.engine import Engine, Request
from simulwait.models.pretrained.glossary import Glossary
from simulwait.models.pretrained.hub import open_files
from simulwait.models.pretrained.learned import Learned
from simulwait.models.pretrained.loading import engine_for, engine_for_sentences, open_model
from simulwait.models.pretrained.model import PretrainedModel
from simulwait.text.files import fingerprint, read_versioned, replacing, write_json
from simulwait.text.reading import source_lines
from simulwait.training.waiting.calibration import calibrate
from simulwait.training.waiting.lessons import Lesson, read
from simulwait.training.waiting.tuning import Student

_SHORTEST, _LONGEST = 3, 96  # pieces in a sentence
_FEWEST_SENTENCES, _MOST_HELD_OUT = 100, 200
_USUAL_SHARE = 0.95  # of those, for the longest would take a third of the time
_SENTENCES_AN_UPDATE = 8  # so each is seen at about three prefixes
_SAVED_TOGETHER, _TRANSLATED_TOGETHER = 480, 48  # sentences


def _sentences(model: PretrainedModel, lines: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for line in lines:
        words, finder = splitting.split(line, not model.info.segmented_source), model.segmenter()
        cuts = [cut for word in words for cut in finder.push(Word(word))] + [*finder.finish()]
        for length in [*(cut.length for cut in cuts), len(words)]:
            sentence, words = tuple(words[:length]), words[length:]
            if _SHORTEST <= model.size(sentence) <= min(_LONGEST, model.longest):
                yield sentence


def _lessons(
    model: PretrainedModel, engine: Engine, student: Student, sentences: list[list[str]], work: Path
) -> list[Lesson]:
    """A translation that does not end is left out."""
    lessons: list[Lesson] = []
    setting = model.setting
    progress = tqdm(desc="translating", total=len(sentences), unit="sentence", mininterval=2)
    sentences = sorted(sentences, key=model.size)
    for start in range(0, len(sentences), _SAVED_TOGETHER):
        part, saved = sentences[start : start + _SAVED_TOGETHER], work / f"lessons-{start}.pt"
        if not saved.exists():
            pairs: list[tuple[list[str], list[int]]] = []
            for first in range(0, len(part), _TRANSLATED_TOGETHER):
                batch = part[first : first + _TRANSLATED_TOGETHER]
                readings = [read(setting, words) for words in batch]
                requests = [Request(r.source, setting.prompt.start, r.limit) for r in readings]
                outputs = [output.pieces for output in engine.extend(requests, 1, False)]
                pairs += zip(batch, outputs, strict=True)
                progress.update(len(batch))
            pairs = [pair for pair in pairs if pair[1][1:] and pair[1][-1] in setting.pieces.ends]
            with replacing(saved) as draft:
                torch.save(list(map(tuple, student.lessons(pairs))), draft)
        progress.update(start + len(part) - progress.n)
        lessons += map(Lesson._make, torch.load(saved))
    progress.close()
    if not lessons:
        raise InputError("the model ends none of its translations, so there is nothing to learn")
    return lessons


def _begin(out: Path, work: Path, settings: str) -> None:
    stamp = work / "settings.json"
    if stamp.exists() and read_versioned(stamp, 1)["settings"] != settings:
        raise InputError(f"{out}: has a run of another model, text or length; name another --out")
    write_json(stamp, {"format": 1, "settings": settings})


def learn(
    name: str | None,
    source_lang: str | None,
    target_lang: str | None,
    text: Path,
    out: Path,
    updates: int,
    device: torch.device,
) -> Learned:
    work, lines = out / "unfinished", list(source_lines(text, False))
    if name and stored.read_learned(Path(name)):
        raise InputError(f"{name}: has learned to wait already; name the model that it came from")
    if out.exists() and not work.is_dir() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out}: is not empty; name a new folder")
    files, prompt = open_model(name, source_lang, target_lang)
    engine = engine_for_sentences(files, device)
    model = PretrainedModel(files, prompt, engine, Glossary({}))
    sentences = list(map(list, dict.fromkeys(_sentences(model, lines))))
    if len(sentences) < _FEWEST_SENTENCES:
        raise InputError(
            f"{text}: has {len(sentences)} different sentences of {_SHORTEST} to {_LONGEST} "
            f"pieces; give at least {_FEWEST_SENTENCES}, and some thousands if you can"
        )
    random.Random(1).shuffle(sentences)
    held = min(_MOST_HELD_OUT, len(sentences) // 5)
    held_out, sentences = sentences[:held], sentences[held:][: updates * _SENTENCES_AN_UPDATE]
    pair = prompt.source.tag, prompt.target.tag
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", timeout=0):
            _begin(out, work, fingerprint(files.version, pair, held_out, sentences, updates))
            student = Student(files, model.setting, device)
            lessons = _lessons(model, engine, student, sentences, work)
            del model, engine
            student.tune(lessons, updates, work / "tuning.pt")
            for part in student.network, files.tokenizer:
                part.save_pretrained(work / "model")
            del student
            # No length is usual yet, so none is insisted on.
            tuned, blank = open_files(str(work / "model")), Learned(files.name, *pair, 0.0, [])

            def waiting(learned: Learned) -> PretrainedModel:
                return PretrainedModel(tuned, prompt, own_engine, Glossary({}), learned)

            own_engine = engine_for(tuned, device, None, has_own_wait=True)
            usual = sorted(held_out, key=len)[: round(_USUAL_SHARE * held)]
            learned = calibrate(waiting, blank, [" ".join(words) for words in usual])
            learned.write(work / "model")
            # It is a model only once it has its configuration.
            for file in sorted((work / "model").iterdir(), key=lambda f: f.name == "config.json"):
                file.replace(out / file.name)
    except Timeout:
        raise InputError(f"{out}: another `simulwait learn` is at work there") from None
    shutil.rmtree(work)
    return learned
