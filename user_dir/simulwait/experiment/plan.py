"""The jobs of a recipe: prepare once, train each model, evaluate each row."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from simulwait.experiment import USER_DIR
from simulwait.experiment.corpus import own_text
from simulwait.experiment.evaluation import (
    TRACES,
    finish_evaluation,
    finish_pretrained,
    only_decodes,
)
from simulwait.experiment.job import Job
from simulwait.experiment.recipe import SPLITS, Recipe, RecipeModel, Row, is_outside
from simulwait.text.files import fingerprint
from simulwait.text.manifest import read_manifest
from simulwait.text.reading import read_lines

BEST, LEARNED = "checkpoint_best.pt", "model"
# SimulEval takes a word at a time, so it checks only so many of a row's first sentences.
_CHECKED_OWN, _CHECKED_PRETRAINED = 100, 8
_TEACHER_BEAM = 5
# A recipe compares the systems themselves, so no check mends or holds back what they write.
_NO_CHECKS = "--no-checks"


def _take(wanted: str, flags: list[str]) -> tuple[list[str], int]:
    """The other flags, and the last count given for ``wanted``."""
    rest, count, words = [], 0, iter(flags)
    for word in words:
        name, _, value = word.partition("=")
        if name == wanted:
            value = value or next(words, "")
            count = int(value) if value.isdecimal() else 0
        else:
            rest.append(word)
    return rest, count


def _folder_name(teacher: str) -> str:
    return f"{Path(teacher).name}-{fingerprint(teacher)[:6]}" if is_outside(teacher) else teacher


@dataclass
class Plan:
    """The jobs of one recipe, and the folders that they fill under ``out``."""

    recipe: Recipe
    out: Path
    digests: dict[str, str]  # of the corpus's splits

    def __post_init__(self) -> None:
        self.wanted: Collection[str] = ()  # the rows that are to be made now
        self._source = str(self.test_file(self.recipe.corpus.source))
        self._prepared: dict[str, Job] = {}
        self.training: dict[str, Job] = {}
        self._averaging: dict[str, Job] = {}
        self._distilling: dict[str, Job] = {}
        self.evaluation: dict[str, Job] = {}
        for model in self.recipe.models.values():
            if model.learns_from or not model.pretrained:
                self.training[model.name] = (self._learn if model.pretrained else self._train)(
                    model
                )
            if model.average_with:
                self._averaging[model.name] = self._average(model.name, model.average_with)
            evaluate = self._evaluate_pretrained if model.pretrained else self._evaluate
            self.evaluation |= {row.name: evaluate(model, row) for row in model.rows}

    def test_file(self, language: str) -> Path:
        return self.out / "corpus" / f"test.{language}"

    def _prepare_flags(self, model: RecipeModel) -> list[str]:
        return self.recipe.prepare + model.prepare

    def _prepare(self, model: RecipeModel) -> Job:
        """Models with the same flags share a job."""
        corpus, flags = self.recipe.corpus, self._prepare_flags(model)
        suffix = f"-{fingerprint(model.prepare)[:6]}" if model.prepare else ""
        suffix += f"-{_folder_name(model.teacher)}" if model.teacher else ""
        folder = self.out / f"data{suffix}"
        command = ["simulwait", "prepare", "-s", corpus.source, "-t", corpus.target]
        for split in SPLITS:
            command += [f"--{split}", str(self.out / "corpus" / split)]
        distilling = [self._distill(model.teacher)] if model.teacher else []
        for job in distilling:
            command += ["--distilled", str(job.folder / f"train.{corpus.target}")]
        command += [*flags, "--out", str(folder)]
        settings = fingerprint(flags, self.digests, *(job.version for job in distilling))
        job = Job(f"prepare{suffix}", folder, lambda device: [command], settings, distilling)
        return self._prepared.setdefault(suffix, job)

    def _weights(self, name: str) -> Job:
        """The job whose checkpoint a model translates with."""
        return self._averaging.get(name, self.training[name])

    def _distill(self, teacher: str) -> Job:
        """The teacher translates the training sources, each as a whole and with a beam."""
        corpus, folder = self.recipe.corpus, self.out / "distilled" / _folder_name(teacher)
        if is_outside(teacher):
            needs, named = [], [teacher, *self._languages()]
            settings = fingerprint(named, self.digests.get("train"))
        else:
            needs = [self._weights(teacher)]
            named, settings = [str(needs[0].folder / BEST)], fingerprint(needs[0].version)
        command = ["simulwait", "translate", "--model", *named, "--lag", "inf"]
        command += ["--beam", str(_TEACHER_BEAM), "--no-split", _NO_CHECKS, "--keep-spaces"]
        command += ["--input", str(self.out / "corpus" / f"train.{corpus.source}")]
        command += ["--output", str(folder / f"train.{corpus.target}")]
        job = Job(
            name=f"distill {teacher}",
            folder=folder,
            commands=lambda device: [[*command, "--device", device]],
            settings=settings,
            needs=needs,
        )
        return self._distilling.setdefault(teacher, job)

    def _train(self, model: RecipeModel) -> Job:
        folder, prepare = self.out / "models" / model.name, self._prepare(model)
        command = ["fairseq-train", str(prepare.folder), "--user-dir", str(USER_DIR)]
        command += ["--task", "simul_translation", "--save-dir", str(folder)]
        command += ["--log-format", "simple", "--no-epoch-checkpoints", "--num-workers", "0"]
        start = [self.training[model.start_from]] if model.start_from else []
        for job in start:
            command += ["--finetune-from-model", str(job.folder / BEST)]
        command += model.flags
        flags, epochs = _take("--max-epoch", model.flags)
        # A new test set is no reason to train again.
        data = self._prepare_flags(model), self.digests.get("train"), self.digests.get("valid")
        teachers = [job.version for job in prepare.needs]
        return Job(
            name=f"train {model.name}",
            folder=folder,
            commands=lambda device: [command + ["--cpu"] * (device == "cpu")],
            settings=fingerprint(flags, data, [job.version for job in start], *teachers),
            needs=[prepare, *start],
            epochs=epochs,
            updates=_take("--max-update", flags)[1],
        )

    def _average(self, *names: str) -> Job:
        folder, needs = self.out / "averages" / names[0], [self.training[name] for name in names]
        command = ["simulwait", "average", *(str(job.folder / BEST) for job in needs)]
        command += ["--out", str(folder / BEST)]
        settings = fingerprint([job.version for job in needs])
        return Job(f"average {names[0]}", folder, lambda device: [command], settings, needs)

    def _languages(self) -> list[str]:
        corpus = self.recipe.corpus
        return ["--source-lang", corpus.source, "--target-lang", corpus.target]

    def _learn(self, model: RecipeModel) -> Job:
        folder, name = self.out / "models" / model.name, own_text(model.name, self.recipe.corpus)
        flags = ["--model", str(model.pretrained), *self._languages(), *model.flags]
        command = ["simulwait", "learn", *flags, "--text", str(self.out / "corpus" / name)]
        command += ["--out", str(folder / LEARNED)]
        return Job(
            name=f"learn {model.name}",
            folder=folder,
            commands=lambda device: [[*command, "--device", device]],
            settings=fingerprint(flags, self.digests.get(name)),
        )

    def _simuleval(self, folder: Path, flags: list[str], sentences: int) -> list[str]:
        corpus = self.recipe.corpus
        source, target = (str(self.test_file(side)) for side in (corpus.source, corpus.target))
        command = ["simuleval", "--agent-class", "simulwait.agent.Agent", "--no-split"]
        command += [_NO_CHECKS, *flags]
        command += ["--source", source, "--target", target, "--output", str(folder)]
        command += ["--user-dir", str(USER_DIR), "--quality-metrics", "BLEU", "RIBES"]
        command += ["--latency-metrics", "LAAL", "AL", "AP", "DAL", "--no-progress-bar"]
        if self.recipe.tokenize:
            command += ["--sacrebleu-tokenizer", self.recipe.tokenize]
        if Path(source).exists():  # A dry run does not write it.
            sentences = min(sentences, len(read_lines(Path(source))))
        return [*command, "--end-index", str(sentences)]

    def _translate(self, folder: Path, flags: list[str]) -> list[str]:
        command = ["simulwait", "translate", "--no-split", _NO_CHECKS, *flags]
        command += ["--input", self._source]
        return [*command, "--format", "jsonl", "--output", str(folder / TRACES)]

    def _row_job(self, row: Row, version: str, **fields: Any) -> Job:
        settings = fingerprint(version, row.flags, self.digests.get("test"), self.recipe.tokenize)
        folder = self.out / "rows" / row.name
        return Job(f"evaluate {row.name}", folder, settings=settings, **fields)

    def _evaluate(self, model: RecipeModel, row: Row) -> Job:
        folder, training = self.out / "rows" / row.name, self.training[model.name]
        weights = self._weights(model.name)

        def commands(device: str) -> list[list[str]]:
            flags = ["--model", str(weights.folder / BEST), *row.flags, "--device", device]
            manifest = read_manifest(self._prepare(model).folder) or {}
            unit = ["--eval-latency-unit", manifest.get("target_unit", "word")]
            simuleval = self._simuleval(folder, flags, _CHECKED_OWN)
            return [self._translate(folder, flags), simuleval + unit]

        checkpoints, start = [training.folder / BEST], model.start_from
        while start:
            checkpoints.append(self.training[start].folder / BEST)
            start = self.recipe.models[start].start_from
        finish = partial(finish_evaluation, folder, checkpoints, row.flags)
        return self._row_job(
            row, weights.version, commands=commands, needs=[weights], finish=finish
        )

    def _evaluate_pretrained(self, model: RecipeModel, row: Row) -> Job:
        """Its first job to run also translates for the others that are ``wanted``."""
        folder, needs = self.out / "rows" / row.name, self.training.get(model.name)
        place = str(needs.folder / LEARNED) if needs else str(model.pretrained)
        named, work = ["--model", place, *self._languages()], self.out / "sweeps" / model.name

        def commands(device: str) -> list[list[str]]:
            flags = [*named, *row.flags, "--device", device]
            translate = self._translate(folder, flags)
            if only_decodes(row.flags):
                translate = ["simulwait", "sweep", *named, "--device", device]
                translate += ["--input", self._source, "--work", str(work)]
                for other in model.rows:
                    output = folder / TRACES if other is row else work / f"{other.name}.jsonl"
                    if other is row or (other.name in self.wanted and only_decodes(other.flags)):
                        translate += ["--each", shlex.join([str(output), *other.flags, _NO_CHECKS])]
            return [translate, self._simuleval(folder, flags, _CHECKED_PRETRAINED)]

        return self._row_job(
            row,
            needs.version if needs else fingerprint(named[1:]),
            commands=commands,
            needs=[needs] if needs else [],
            finish=partial(finish_pretrained, folder, str(model.pretrained), place, row.flags),
        )


def with_needs(jobs: list[Job]) -> list[Job]:
    """``jobs`` and all that they need, each after its needs."""
    ordered: dict[Job, None] = {}
    for job in jobs:
        ordered |= dict.fromkeys([*with_needs(job.needs), job])
    return list(ordered)
