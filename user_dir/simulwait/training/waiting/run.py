"""From a model and a file of source text to a folder that serves as a model. Each stage keeps its
work in ``unfinished``, so that a run that was stopped goes on."""

import random
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import torch
from filelock import FileLock, Timeout
from tqdm import tqdm

from simulwait.core import words as splitting
from simulwait.core.decoder import Decoder
from simulwait.core.errors import InputError
from simulwait.core.words import Word
from simulwait.models.pretrained import learned as stored
from simulwait.models.pretrained.engine import Engine, Request
from simulwait.models.pretrained.glossary import Glossary
from simulwait.models.pretrained.hub import Files, open_files
from simulwait.models.pretrained.learned import Learned
from simulwait.models.pretrained.loading import engine_for, engine_for_sentences, open_model
from simulwait.models.pretrained.model import PretrainedModel
from simulwait.models.pretrained.prompts import Prompt
from simulwait.models.translator import translate_by_each
from simulwait.policies.waitk import FULL_SENTENCE
from simulwait.text.files import fingerprint, read_versioned, replacing, write_json
from simulwait.text.reading import source_lines
from simulwait.training.calibration import measure_lags
from simulwait.training.waiting.examples import TeacherTargets, encode
from simulwait.training.waiting.tuning import Student

_SHORTEST, _LONGEST = 3, 96  # pieces in a sentence
_FEWEST_SENTENCES, _MOST_HELD_OUT = 100, 200
_USUAL_SHARE = 0.95  # of the held-out sentences; the longest would take a third of the time
_SENTENCES_AN_UPDATE = 8  # so each is seen at about three prefixes
_SAVED_TOGETHER, _TRANSLATED_TOGETHER = 480, 48  # sentences
_WAIT_BIASES = [0.0, 2.2, 3.6, 4.8, 5.9, 7.5]
_UNSEEN = 0.2  # LAAL is so much higher with references, whose lengths vary more; on T5's dev set.


def _sentences(model: PretrainedModel, lines: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for line in lines:
        words, finder = splitting.split(line, not model.info.segmented_source), model.segmenter()
        cuts = [cut for word in words for cut in finder.push(Word(word))] + [*finder.finish()]
        for length in [*(cut.length for cut in cuts), len(words)]:
            sentence, words = tuple(words[:length]), words[length:]
            if _SHORTEST <= model.size(sentence) <= min(_LONGEST, model.longest):
                yield sentence


def _teacher_targets(
    model: PretrainedModel, engine: Engine, student: Student, sentences: list[list[str]], work: Path
) -> list[TeacherTargets]:
    """A translation that does not end is left out."""
    corpus: list[TeacherTargets] = []
    form = model.format
    progress = tqdm(desc="translating", total=len(sentences), unit="sentence", mininterval=2)
    sentences = sorted(sentences, key=model.size)
    for start in range(0, len(sentences), _SAVED_TOGETHER):
        part, saved = sentences[start : start + _SAVED_TOGETHER], work / f"lessons-{start}.pt"
        if not saved.exists():
            pairs: list[tuple[list[str], list[int]]] = []
            for first in range(0, len(part), _TRANSLATED_TOGETHER):
                batch = part[first : first + _TRANSLATED_TOGETHER]
                sources = [encode(form, words) for words in batch]
                requests = [Request(r.pieces, form.prompt.start, r.limit) for r in sources]
                outputs = [output.pieces for output in engine.extend(requests, 1, False)]
                pairs += zip(batch, outputs, strict=True)
                progress.update(len(batch))
            pairs = [pair for pair in pairs if pair[1][1:] and pair[1][-1] in form.pieces.ends]
            with replacing(saved) as draft:
                torch.save(list(map(tuple, student.teacher_targets(pairs))), draft)
        progress.update(start + len(part) - progress.n)
        corpus += map(TeacherTargets._make, torch.load(saved))
    progress.close()
    if not corpus:
        raise InputError("the model ends none of its translations, so there is nothing to learn")
    return corpus


def _calibrate(
    tuned: Files, prompt: Prompt, engine: Engine, blank: Learned, sources: list[str]
) -> Learned:
    """The model's own full-sentence translations stand in for references."""
    tqdm.write(f"calibrating on {len(sources)} sentences", sys.stderr)
    # The length ratio is not measured yet, so early ends are accepted.
    model = PretrainedModel(tuned, prompt, engine, Glossary({}), blank)
    (full,) = translate_by_each([Decoder(model, FULL_SENTENCE)], sources, split=False)
    ratio = median(len(t.pieces or ()) / t.source_length for t in full)  # A few stop short.
    learned = replace(blank, length_ratio=ratio)
    model = PretrainedModel(tuned, prompt, engine, Glossary({}), learned)
    lags = measure_lags(model, _WAIT_BIASES, sources, [len(trace.delays) for trace in full])
    return replace(
        learned, lags=[(x + _UNSEEN, b) for x, b in zip(lags, _WAIT_BIASES, strict=True)]
    )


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
            student = Student(files, model.format, device)
            corpus = _teacher_targets(model, engine, student, sentences, work)
            del model, engine
            student.tune(corpus, updates, work / "tuning.pt")
            for part in student.network, files.tokenizer:
                part.save_pretrained(work / "model")
            del student
            tuned, blank = open_files(str(work / "model")), Learned(files.name, *pair, 0.0, [])
            engine = engine_for(tuned, device, None, has_own_wait=True)
            usual = sorted(held_out, key=len)[: round(_USUAL_SHARE * held)]
            learned = _calibrate(tuned, prompt, engine, blank, [" ".join(words) for words in usual])
            learned.write(work / "model")
            # It is a model only once it has its configuration.
            for file in sorted((work / "model").iterdir(), key=lambda f: f.name == "config.json"):
                file.replace(out / file.name)
    except Timeout:
        raise InputError(f"{out}: another `simulwait learn` is at work there") from None
    shutil.rmtree(work)
    return learned
