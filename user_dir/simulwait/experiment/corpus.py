"""Gathers a recipe's corpus as clean, line-aligned files, which all later jobs read."""

import hashlib
from collections import Counter
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.experiment.aspec import read_aspec
from simulwait.experiment.download import download, sha256
from simulwait.experiment.recipe import CorpusSpec, Recipe
from simulwait.experiment.toy import toy_corpus
from simulwait.text.files import fingerprint, read_versioned, write_json, write_text
from simulwait.text.reading import read_parallel, source_lines

Sides = dict[str, list[str]]  # each language's lines

_RECORD, _RECORD_FORMAT = ".written.json", 1  # the files' digests, by which they are known as ours


def own_text(model: str, spec: CorpusSpec) -> str:
    """The name in ``corpus`` of the text that a model learns to wait from."""
    return f"learn-{model}.{spec.source}"


def gather_corpus(
    recipe: Recipe, data_dir: Path | None, out: Path, dry_run: bool = False
) -> dict[str, str]:
    """Write ``out/corpus/SPLIT.LANG``. Return a digest of each split.

    A ``dry_run`` writes nothing, and has no digests of a corpus that is not there yet.
    """
    spec = recipe.corpus
    if dry_run and data_dir is None and spec.layout != "toy":
        if not (spec.downloads and (out / "download").is_dir()):
            return {}
        data_dir = out / "download"
    digests, files = {}, {}
    for split, sides in read_corpus(spec, data_dir, out).items():
        digest = hashlib.sha256()
        for language in spec.source, spec.target:
            text = files[f"{split}.{language}"] = "".join(f"{line}\n" for line in sides[language])
            digest.update(text.encode())
        digests[split] = digest.hexdigest()
    for model in (model for model in recipe.models.values() if model.learns_from):
        lines = source_lines((data_dir or out / "download") / str(model.learns_from), False)
        files[name := own_text(model.name, spec)] = "".join(f"{line}\n" for line in lines)
        digests[name] = fingerprint(files[name])
    _write(files, out / "corpus", dry_run)
    return digests


def read_corpus(
    spec: CorpusSpec, data_dir: Path | None, out: Path, only_test: bool = False
) -> dict[str, Sides]:
    """The lines of each split. Without a ``data_dir``, the corpus is downloaded into ``out``."""
    if data_dir is None and spec.layout != "toy":
        if not spec.downloads:
            raise InputError("this recipe has no download; give the corpus's folder as --data-dir")
        download(spec.downloads, out / "download")
    names = ["test"] if only_test and not spec.hold_out else spec.splits
    splits = {split: _read(spec, split, data_dir or out / "download") for split in names}
    for language in spec.source, spec.target:
        if any(language not in sides for sides in splits.values()):
            raise InputError(f"the {spec.layout} corpus has en and ja, but no {language}")
    return _with_held_out_test(spec, **splits) if spec.hold_out else splits


def _with_held_out_test(spec: CorpusSpec, train: Sides, valid: Sides) -> dict[str, Sides]:
    """Moves training pairs whose source occurs nowhere else into a test set. The sources with the
    lowest SHA-256 are taken, so that the choice is the same on every machine."""
    sources = train[spec.source]
    counts = Counter([*sources, *valid[spec.source]])
    single = [n for n, line in enumerate(sources) if line and counts[line] == 1]
    if len(single) <= spec.hold_out:
        raise InputError(
            f"hold_out: {spec.hold_out} is too many; only {len(single)} training sources occur once"
        )
    single.sort(key=lambda n: hashlib.sha256(sources[n].encode()).digest())
    chosen = set(single[: spec.hold_out])

    def part(is_test: bool) -> Sides:
        return {
            language: [line for n, line in enumerate(lines) if (n in chosen) == is_test]
            for language, lines in train.items()
        }

    return {"train": part(is_test=False), "valid": valid, "test": part(is_test=True)}


def _write(files: dict[str, str], folder: Path, dry_run: bool) -> None:
    record = folder / _RECORD
    ours = read_versioned(record, _RECORD_FORMAT)["digests"] if record.exists() else []
    new = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
    there = {name: sha256(folder / name) for name in files if (folder / name).exists()}
    for name, digest in there.items():
        if digest != new[name] and digest not in ours:
            raise InputError(
                f"{folder / name}: would be written over; move it, or give another --out"
            )
    changed = [name for name in files if there.get(name) != new[name]]
    if changed and not dry_run:
        ours = sorted({*ours, *(new[name] for name in changed)})
        write_json(record, {"format": _RECORD_FORMAT, "digests": ours})
        for name in changed:
            write_text(folder / name, files[name])


def _read(spec: CorpusSpec, split: str, folder: Path) -> Sides:
    if spec.layout == "toy":
        pairs = toy_corpus()[split]
        return {"en": [en for en, _ in pairs], "ja": [ja for _, ja in pairs]}
    suffix = "" if spec.layout == "aspec" else f".{spec.source}"
    places = [folder / place for place in spec.splits[split]]
    found = next((place for place in places if Path(f"{place}{suffix}").is_file()), None)
    if found is None:
        raise InputError(
            f"no {split} set: looked for {' and '.join(f'{p}{suffix}' for p in places)}"
        )
    if spec.layout == "aspec":
        return read_aspec(found)
    lines = read_parallel(Path(f"{found}.{spec.source}"), Path(f"{found}.{spec.target}"))
    return dict(zip((spec.source, spec.target), lines, strict=True))
