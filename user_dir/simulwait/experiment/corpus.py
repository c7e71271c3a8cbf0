"""Gathers a recipe's corpus as clean, line-aligned files, which all later jobs read."""

import hashlib
from pathlib import Path

from simulwait.data.aspec import read_aspec
from simulwait.data.text import read_parallel
from simulwait.data.toy import toy_corpus
from simulwait.errors import InputError
from simulwait.experiment.download import download
from simulwait.experiment.recipe import SPLITS, CorpusSpec
from simulwait.files import write_text


def gather_corpus(spec: CorpusSpec, data_dir: Path | None, out: Path) -> dict[str, str]:
    """Write ``out/corpus/SPLIT.LANG``. Return a digest of each split."""
    if data_dir is None and spec.layout != "toy":
        if not spec.downloads:
            raise InputError("this recipe has no download; give the corpus's folder as --data-dir")
        download(spec.downloads, out / "download")
    digests = {}
    for split in SPLITS:
        digest = hashlib.sha256()
        sides = _read(spec, split, data_dir or out / "download")
        for language in spec.source, spec.target:
            if language not in sides:
                raise InputError(f"the {spec.layout} corpus has en and ja, but no {language}")
            text = "".join(f"{line}\n" for line in sides[language])
            write_text(out / "corpus" / f"{split}.{language}", text)
            digest.update(text.encode())
        digests[split] = digest.hexdigest()
    return digests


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
