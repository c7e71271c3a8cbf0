"""Gathers a recipe's corpus as clean, line-aligned files, which all later jobs read."""

import hashlib
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.experiment.aspec import read_aspec
from simulwait.experiment.download import download, sha256
from simulwait.experiment.recipe import CorpusSpec, Recipe
from simulwait.experiment.toy import toy_corpus
from simulwait.text.files import fingerprint, read_versioned, write_json, write_text
from simulwait.text.reading import read_parallel, source_lines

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
    if data_dir is None and spec.layout != "toy":
        if dry_run and not (spec.downloads and (out / "download").is_dir()):
            return {}
        if not spec.downloads:
            raise InputError("this recipe has no download; give the corpus's folder as --data-dir")
        if not dry_run:
            download(spec.downloads, out / "download")
    digests, files = {}, {}
    for split in spec.splits:
        digest = hashlib.sha256()
        sides = _read(spec, split, data_dir or out / "download")
        for language in spec.source, spec.target:
            if language not in sides:
                raise InputError(f"the {spec.layout} corpus has en and ja, but no {language}")
            text = files[f"{split}.{language}"] = "".join(f"{line}\n" for line in sides[language])
            digest.update(text.encode())
        digests[split] = digest.hexdigest()
    for model in (model for model in recipe.models.values() if model.learns_from):
        lines = source_lines((data_dir or out / "download") / str(model.learns_from), False)
        files[name := own_text(model.name, spec)] = "".join(f"{line}\n" for line in lines)
        digests[name] = fingerprint(files[name])
    _write(files, out / "corpus", dry_run)
    return digests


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


def _read(spec: CorpusSpec, split: str, folder: Path) -> dict[str, list[str]]:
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
