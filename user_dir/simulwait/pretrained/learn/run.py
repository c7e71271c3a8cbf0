"""From a model and a file of source text to a folder that serves as a model. Each stage keeps its
work in ``unfinished``, so that a run that was stopped goes on."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from tqdm import tqdm

from simulwait.core.errors import InputError, require_extra
from simulwait.networks.kernels.allocator import release_freed_memory
from simulwait.pretrained import PROFILE, UNFINISHED
from simulwait.pretrained.engine import Engine
from simulwait.pretrained.glossary import Glossary
from simulwait.pretrained.hub import Files, open_files
from simulwait.pretrained.learn import corpus
from simulwait.pretrained.learn.corpus import CorpusSentence
from simulwait.pretrained.learn.examples import Pair, TeacherTargets
from simulwait.pretrained.learn.lags import with_lags
from simulwait.pretrained.learn.tuning import Student
from simulwait.pretrained.loading import (
    answering,
    engine_for,
    engine_for_sentences,
    open_model,
)
from simulwait.pretrained.model import PretrainedModel
from simulwait.pretrained.profile import Profile, read_profile
from simulwait.pretrained.prompts import Prompt
from simulwait.pretrained.source import InputFormat
from simulwait.text.files import fingerprint, read_versioned, replacing, write_json

_FEWEST_TO_TUNE, _MOST_HELD_OUT = 100, 200  # sentences
_FEWEST_TO_MEASURE, _MOST_MEASURED, _MOST_ALIGNED = 30, 100, 60
_USUAL_SHARE = 0.95  # of the held-out sentences; the longest would take a third of the time
_SENTENCES_AN_UPDATE = 8  # so each is seen at about three prefixes
_SAVED_TOGETHER = 480  # sentences


@dataclass(frozen=True)
class Options:
    """The optional settings of ``learn``."""

    references: Path | None = None  # a translation for each line of the text
    lora: int | None = None  # the adapters' rank; without it, the whole network is tuned
    template: Path | None = None  # for a chat model


def _check(name: str | None, out: Path, updates: int, options: Options) -> None:
    if name and "://" in name:
        raise InputError("learn needs a model's weights, which a server does not give")
    if name and read_profile(Path(name)):
        raise InputError(f"{name}: was made by `learn`; name the model that it came from")
    if out.exists() and not (out / UNFINISHED).is_dir() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out}: is not empty; name a new folder")
    if options.lora and not updates:
        raise InputError("--lora does not apply to --updates 0, which changes no weight")
    if options.lora:
        require_extra("pretrained", "--lora", "peft")


def _begin(out: Path, settings: str) -> None:
    stamp = out / UNFINISHED / "settings.json"
    if stamp.exists() and read_versioned(stamp, 1)["settings"] != settings:
        raise InputError(f"{out}: has a run of another model, text or setting; name another --out")
    write_json(stamp, {"format": 1, "settings": settings})


def _translations(
    form: InputFormat, engine: Engine, sentences: Sequence[CorpusSentence], folder: Path
) -> list[Pair]:
    pairs: list[Pair] = []
    sentences = sorted(sentences, key=lambda sentence: len(sentence.words))
    with tqdm(desc="translating", total=len(sentences), unit="sentence", mininterval=2) as progress:
        for start in range(0, len(sentences), _SAVED_TOGETHER):
            part, saved = sentences[start : start + _SAVED_TOGETHER], folder / f"{start}.json"
            if not saved.exists():
                write_json(saved, {"format": 1, "pairs": [*corpus.translated(form, engine, part)]})
            pairs += map(tuple, read_versioned(saved, 1)["pairs"])
            progress.update(len(part))
    if not pairs:
        raise InputError("the model ends none of its translations, so there is nothing to learn")
    return pairs


def _tune(
    student: Student, pairs: list[Pair], are_references: bool, updates: int, work: Path
) -> None:
    if not (saved := work / "targets.pt").exists():
        with replacing(saved) as draft:
            torch.save(list(map(tuple, student.teacher_targets(pairs, are_references))), draft)
    student.tune(list(map(TeacherTargets._make, torch.load(saved))), updates, work / "tuning.pt")


def _calibrated(
    files: Files,
    prompt: Prompt,
    device: torch.device,
    blank: Profile,
    held_out: list[CorpusSentence],
) -> Profile:
    engine = answering(files, prompt, engine_for(files, device, None, blank), blank)
    references = [reference for _, reference in held_out if reference]
    return with_lags(
        blank,
        lambda profile: PretrainedModel(files, prompt, engine, Glossary({}), profile),
        [" ".join(words) for words, _ in held_out],
        references,
    )


def _divided(
    sentences: list[CorpusSentence], updates: int
) -> tuple[list[CorpusSentence], list[CorpusSentence]]:
    """Those to measure on, and those to tune on."""
    count = min(_MOST_HELD_OUT, len(sentences) // 5) if updates else _MOST_MEASURED
    held_out = sorted(sentences[:count], key=lambda sentence: len(sentence.words))
    usual = held_out[: round(_USUAL_SHARE * len(held_out))]
    return usual, sentences[count:][: updates * _SENTENCES_AN_UPDATE]


def learn(
    name: str | None,
    source_lang: str | None,
    target_lang: str | None,
    text: Path,
    out: Path,
    updates: int,
    device: torch.device,
    options: Options = Options(),
) -> Profile:
    """Tunes or only measures a model, and makes ``out`` a folder that serves as one.

    Each stage loads the network in its own form, and only one form is in memory at a time.
    """
    work, lines = out / UNFINISHED, corpus.read_lines(text, options.references)
    _check(name, out, updates, options)
    files, prompt = open_model(name, source_lang, target_lang, options.template)
    engine = answering(files, prompt, engine_for_sentences(files, device))
    model = PretrainedModel(files, prompt, engine, Glossary({}))
    fewest, form = _FEWEST_TO_TUNE if updates else _FEWEST_TO_MEASURE, model.format
    held_out, taught = _divided(corpus.shuffled_sentences(model, lines, fewest, text), updates)
    origin = str(Path(files.name).resolve()) if Path(files.name).is_dir() else files.name
    profile = Profile(origin, prompt.source.tag, prompt.target.tag, 0.0, (), bool(updates))
    question = prompt.encode("a", "b", False)
    settings = files.version, repr(profile), question, held_out, taught, updates, options.lora
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", timeout=0):
            _begin(out, fingerprint(*settings))
            aligned = held_out[:: 1 + (len(held_out) - 1) // _MOST_ALIGNED]
            examples = _translations(form, engine, aligned, work / "held-out")
            if taught and not options.references:
                pairs = _translations(form, engine, taught, work / "translations")
            else:
                pairs = corpus.with_references(files, form, taught)
            del model, engine
            release_freed_memory()
            student = Student(files, form, device, is_whole=bool(updates and not options.lora))
            if updates:
                student.add_adapters(options.lora)
                _tune(student, pairs, bool(options.references), updates, work)
            heads, scale = student.alignment(examples, profile.is_tuned)
            profile = replace(profile, heads=heads, attention_scale=scale)
            if updates:
                student.save(work / "model")
                files = open_files(str(work / "model"))
            del student
            release_freed_memory()
            profile = _calibrated(files, prompt, device, profile, held_out)
            profile.write(work / "model")
            # The folder is a model only once it has its profile.
            for file in sorted((work / "model").iterdir(), key=lambda f: f.name == PROFILE):
                file.replace(out / file.name)
    except Timeout:
        raise InputError(f"{out}: another `simulwait learn` is at work there") from None
    shutil.rmtree(work)
    return profile
