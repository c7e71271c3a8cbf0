"""The jobs of a recipe: prepare once, train each model, evaluate each row."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from simulwait.experiment.evaluation import TRACES, finish_evaluation, finish_pretrained
from simulwait.experiment.job import Job
from simulwait.experiment.recipe import SPLITS, Model, Recipe, Row
from simulwait.experiment.report.results import DECODER
from simulwait.text.files import fingerprint
from simulwait.training import USER_DIR
from simulwait.training.manifest import read_manifest

BEST = "checkpoint_best.pt"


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


@dataclass
class Plan:
    recipe: Recipe
    out: Path
    digests: dict[str, str]  # of the corpus's splits

    def __post_init__(self) -> None:
        self._prepared: dict[str, Job] = {}
        self.training: dict[str, Job] = {}
        self.evaluation: dict[str, Job] = {}
        for model in self.recipe.models.values():
            if not model.pretrained:
                self.training[model.name] = self._train(model)
            for row in model.rows:
                self.evaluation[row.name] = self._evaluate(model, row)

    def test_file(self, language: str) -> Path:
        return self.out / "corpus" / f"test.{language}"

    def _prepare_flags(self, model: Model) -> list[str]:
        return self.recipe.prepare + model.prepare

    def _prepare(self, model: Model) -> Job:
        """Models with the same flags share a job."""
        corpus, flags = self.recipe.corpus, self._prepare_flags(model)
        suffix = f"-{fingerprint(model.prepare)[:6]}" if model.prepare else ""
        folder = self.out / f"data{suffix}"
        command = ["simulwait", "prepare", "-s", corpus.source, "-t", corpus.target]
        for split in SPLITS:
            command += [f"--{split}", str(self.out / "corpus" / split)]
        command += [*flags, "--out", str(folder)]
        settings = fingerprint(flags, self.digests)
        job = Job(f"prepare{suffix}", folder, lambda device: [command], settings)
        return self._prepared.setdefault(suffix, job)

    def _train(self, model: Model) -> Job:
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
        return Job(
            name=f"train {model.name}",
            folder=folder,
            commands=lambda device: [command + ["--cpu"] * (device == "cpu")],
            settings=fingerprint(flags, data, [job.version for job in start]),
            needs=[prepare, *start],
            epochs=epochs,
            updates=_take("--max-update", flags)[1],
        )

    def _evaluate(self, model: Model, row: Row) -> Job:
        folder, corpus = self.out / "rows" / row.name, self.recipe.corpus
        if model.pretrained:
            named = [
                model.pretrained,
                "--source-lang",
                corpus.source,
                "--target-lang",
                corpus.target,
            ]
            needs, version = [], fingerprint(named)
            finish = partial(finish_pretrained, folder, model.pretrained, row.flags)
        else:
            training = self.training[model.name]
            named, needs, version = [str(training.folder / BEST)], [training], training.version
            finish = partial(finish_evaluation, folder, training.folder / BEST, row.flags)
        source, target = str(self.test_file(corpus.source)), str(self.test_file(corpus.target))

        def commands(device: str) -> list[list[str]]:
            shared = ["--model", *named, "--no-split", *row.flags, "--device", device]
            translate = ["simulwait", "translate", *shared, "--input", source]
            translate += ["--format", "jsonl", "--output", str(folder / TRACES)]
            simuleval = ["simuleval", "--agent-class", "simulwait.agent.Agent", *shared]
            simuleval += ["--source", source, "--target", target, "--output", str(folder)]
            simuleval += ["--user-dir", str(USER_DIR), "--quality-metrics", "BLEU", "RIBES"]
            simuleval += ["--latency-metrics", "LAAL", "AL", "AP", "DAL", "--no-progress-bar"]
            if not model.pretrained:
                manifest = read_manifest(self._prepare(model).folder) or {}
                simuleval += ["--eval-latency-unit", manifest.get("target_unit", "word")]
            if self.recipe.tokenize:
                simuleval += ["--sacrebleu-tokenizer", self.recipe.tokenize]
            return [translate, simuleval]

        return Job(
            name=f"evaluate {row.name}",
            folder=folder,
            commands=commands,
            settings=fingerprint(
                version, row.flags, self.digests.get("test"), self.recipe.tokenize
            ),
            needs=needs,
            revision=DECODER,
            finish=finish,
        )


def with_needs(jobs: list[Job]) -> list[Job]:
    """``jobs`` and all that they need, each after its needs."""
    ordered: dict[Job, None] = {}
    for job in jobs:
        ordered |= dict.fromkeys([*with_needs(job.needs), job])
    return list(ordered)
