"""Reading recipes, planning their jobs, and fetching their corpora."""

import hashlib
import tarfile

import pytest

from helpers import ROOT, refusal, simulwait, write_lines
from simulwait import InputError
from simulwait.experiment.corpus import gather_corpus, read_corpus
from simulwait.experiment.download import download
from simulwait.experiment.plan import Plan, with_needs
from simulwait.experiment.recipe import read_recipe

RECIPE = """
corpus: {source: en, target: no}
prepare: --vocab-size 100
sizes: {tiny: --max-epoch 2}
models:
  a: {size: tiny, train: --arch lstm_uni, decode: {k2: --waitk 2}}
  b: {size: tiny, train: --arch lstm_waitk --waitk 3, start_from: a}
  c: {size: tiny, train: --arch lstm_waitk --waitk 4, average_with: a}
"""
EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/*/recipe.yaml"))


def versions(folder, text, **digests):
    recipe = read_recipe(write_lines(folder / "recipe.yaml", [text]))
    plan = Plan(recipe, folder, {"train": "1", "valid": "1", "test": "1"} | digests)
    return {job.name: job.version for job in (*plan.training.values(), *plan.evaluation.values())}


@pytest.mark.parametrize(
    ("before", "after", "digests", "changed"),
    [
        ("--waitk 4", "--waitk 5", {}, "train c, evaluate c"),
        ("--waitk 2", "--waitk 1", {}, "evaluate a-k2"),
        (
            "uni",
            "uni --seed 2",
            {},
            "train a, train b, evaluate a, evaluate a-k2, evaluate b, evaluate c",
        ),
        ("", "", {"test": "2"}, "evaluate a, evaluate a-k2, evaluate b, evaluate c"),
        ("sizes:", "title: New\nsizes:", {}, ""),
    ],
)
def test_a_change_reruns_only_what_depends_on_it(tmp_path, before, after, digests, changed):
    old, new = (
        versions(tmp_path, RECIPE),
        versions(tmp_path, RECIPE.replace(before, after), **digests),
    )
    assert ", ".join(name for name in old if old[name] != new[name]) == changed


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("prepare:", "prepar:", "did you mean 'prepare'"),
        ("  c:", "  a:", "'a' is there twice"),
        ("  c:", "  ../c:", "may hold only"),
        ("start_from: a", "start_from: c", "unknown earlier model"),
        ("start_from: a", "distill_from: aa", "did you mean 'a'"),
        ("{tiny: --max-epoch 2}", "[tiny]", "sizes must be keys with values"),
        ("source: en, ", "", "lacks the key 'source'"),
        ("target: no}", "target: no", "recipe.yaml"),
        ("target: no}", "target: en}", "different languages"),
        ("models:", "seeds: [1, 1]\nmodels:", "a seed is there twice"),
        ("models:", "seeds: [one]\nmodels:", "'one' is not a whole number"),
        ("train: --arch lstm_uni", "seeds: [1], train: --seed=2", "both seeds and --seed"),
        ("train: --arch lstm_uni", "seeds: [1, 2], train: --arch x", "must be among those of a"),
        ("target: no}", "target: no, test: t, hold_out: 5}", "both test and hold_out"),
        ("models:", "curves: {mine: z*}\nmodels:", "z* matches none of the rows"),
        ("models:", "equal_latency: {lal: [2]}\nmodels:", "did you mean 'laal'"),
    ],
)
def test_a_faulty_recipe_is_refused(tmp_path, before, after, message):
    path = write_lines(tmp_path / "recipe.yaml", [RECIPE.replace(before, after)])
    found = refusal("run", path, "--out", tmp_path / "out")
    assert str(path) in found and message in found and not (tmp_path / "out").exists()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_every_command_of_an_example_is_accepted(example, tmp_path, capsys):
    simulwait("run", example, "--dry-run --device cpu --out", tmp_path / "out")
    trainings = capsys.readouterr().out.count("\nfairseq-train ")
    trained = [model for model in read_recipe(example).models.values() if not model.pretrained]
    assert trainings == len(trained) and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (
            "--max-epoch",
            "--max-epohc",
            "model a: fairseq-train: unrecognized arguments: --max-epohc",
        ),
        ("lstm_uni", "lstm_unii", "invalid choice: 'lstm_unii'"),
        ("--vocab-size", "--vocab-sise", "model a: prepare: unrecognized"),
        ("k2: --waitk", "k2: --wiatk", "row a-k2: translate: unrecognized"),
    ],
)
def test_a_dry_run_finds_a_misspelt_flag(tmp_path, before, after, message):
    path = write_lines(tmp_path / "recipe.yaml", [RECIPE.replace(before, after)])
    assert message in refusal("run --dry-run", path, "--out", tmp_path / "out")


def test_a_users_own_corpus_is_not_written_over_but_an_earlier_runs_is(tmp_path):
    own = write_lines(tmp_path / "out/corpus/train.en", ["mine"])
    assert str(own) in refusal("run", ROOT / "examples/toy", "--out", tmp_path / "out")
    assert [path.read_text() for path in own.parent.iterdir()] == ["mine\n"]
    recipe = read_recipe(write_lines(tmp_path / "recipe.yaml", [RECIPE]))
    for text in "first", "second":
        for name in "train.en", "train.no", "valid.en", "valid.no", "test.en", "test.no":
            write_lines(tmp_path / name, [text])
        gather_corpus(recipe, tmp_path, tmp_path / "new")
    assert (tmp_path / "new/corpus/train.en").read_text() == "second\n"


def test_each_seed_builds_on_its_own_copy_of_an_earlier_model(tmp_path):
    models = read_recipe(write_lines(tmp_path / "recipe.yaml", [RECIPE, "seeds: [4, 7]"])).models
    assert (models["b-seed7"].start_from, models["c-seed4"].average_with) == ("a-seed7", "a-seed4")
    assert models["b-seed7"].flags[-2:] == ["--seed", "7"]
    assert [(row.name, row.group) for row in models["a-seed4"].rows][1] == ("a-k2-seed4", "a-k2")


def test_a_teacher_from_outside_serves_every_seed_and_needs_no_training(tmp_path):
    text = RECIPE.replace("start_from: a", "distill_from: our/teacher") + "seeds: [4, 7]"
    plan = Plan(read_recipe(write_lines(tmp_path / "recipe.yaml", [text])), tmp_path, {})
    distill, prepare, *_ = jobs = with_needs([plan.training["b-seed4"], plan.training["b-seed7"]])
    assert len(jobs) == 4 and distill.folder.parent == tmp_path / "distilled"
    (translation,), (preparation,) = distill.commands("cpu"), prepare.commands("cpu")
    assert "--model our/teacher --source-lang en --target-lang no" in " ".join(translation)
    assert translation[translation.index("--output") + 1] in preparation
    trained = versions(tmp_path, text)["train b-seed4"]
    assert versions(tmp_path, text.replace("our/", "your/"))["train b-seed4"] != trained


def test_held_out_sources_occur_nowhere_else_and_their_pairs_stay_whole(tmp_path):
    sources = [f"s{n}" for n in [*range(10), *range(5)]]
    for split, lines in ("train", sources), ("valid", ["s5"]):
        write_lines(tmp_path / f"{split}.en", lines)
        write_lines(tmp_path / f"{split}.no", [line.upper() for line in lines])

    def held_out(count):
        text = RECIPE.replace("target: no", f"target: no, hold_out: {count}")
        spec = read_recipe(write_lines(tmp_path / "recipe.yaml", [text])).corpus
        return read_corpus(spec, tmp_path, tmp_path)

    train, test = (held_out(3)[split] for split in ("train", "test"))
    assert len(test["en"]) == 3 and set(test["en"]) < {"s6", "s7", "s8", "s9"}
    assert sorted(train["en"] + test["en"]) == sorted(sources)
    assert all(side["no"] == [line.upper() for line in side["en"]] for side in (train, test))
    with pytest.raises(InputError, match="only 4 training sources occur once"):
        held_out(5)


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    archive = tmp_path / "corpus.tgz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(write_lines(tmp_path / "text", ["hello"]), "../outside")
    with pytest.raises(InputError, match="outside its folder"):
        download(
            {archive.as_uri(): hashlib.sha256(archive.read_bytes()).hexdigest()}, tmp_path / "out"
        )
    assert not (tmp_path / "outside").exists()


def test_the_aspec_recipe_reads_the_corpus_as_distributed(tmp_path):
    line = "A-01 ||| 0 ||| 温度を測定した。［１９９９．４］ ||| The temperature was measured."
    write_lines(tmp_path / "ASPEC-JE/train/train-1.txt", [f"0.5 ||| {line}"])
    for split in "dev", "test":
        write_lines(tmp_path / f"ASPEC-JE/{split}/{split}.txt", [line])
    gather_corpus(read_recipe(ROOT / "examples/aspec"), tmp_path, tmp_path / "out")
    for split in "train", "valid", "test":
        assert (tmp_path / f"out/corpus/{split}.ja").read_text("utf-8") == "温度を測定した。\n"
        assert (tmp_path / f"out/corpus/{split}.en").read_text().startswith("The temp")


def test_a_download_is_checked_unpacked_and_not_repeated(tmp_path, monkeypatch):
    # As in Python 3.11.2, which has no filter.
    monkeypatch.setattr(tarfile.TarFile, "extractall", lambda self, path: None)
    archive = tmp_path / "corpus.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(write_lines(tmp_path / "text", ["hello"]), "inner/train.en")
    url, checksum = archive.as_uri(), hashlib.sha256(archive.read_bytes()).hexdigest()
    with pytest.raises(InputError, match=f"its SHA-256 is {checksum}"):
        download({url: "0" * 64}, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())
    download({url: checksum}, tmp_path / "out")
    archive.unlink()
    download({url: checksum}, tmp_path / "out")
    assert (tmp_path / "out/inner/train.en").read_text() == "hello\n"
    with pytest.raises(InputError, match="--data-dir"):
        download({url: checksum}, tmp_path / "elsewhere")
