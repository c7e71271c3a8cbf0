"""Reads and checks ``recipe.yaml``. The format is described in docs/recipes.md."""

import difflib
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from simulwait.core.errors import InputError
from simulwait.scoring.quality import TOKENIZERS
from simulwait.text.reading import read_text

SPLITS = ("train", "valid", "test")
LAYOUTS = ("parallel", "aspec", "toy")
_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "keys with values"}


@dataclass(frozen=True)
class CorpusSpec:
    source: str
    target: str
    layout: str
    splits: dict[str, list[str]]  # the places to look for each, in order
    downloads: dict[str, str]  # URL -> SHA-256


@dataclass(frozen=True)
class Row:
    """One way of decoding one model: a row of the results."""

    name: str
    flags: list[str]
    variant: str | None


@dataclass(frozen=True)
class Model:
    name: str
    size: str | None
    prepare: list[str]  # beside the recipe's
    flags: list[str]
    start_from: str | None
    rows: list[Row]
    pretrained: str | None = None  # a Hugging Face name or folder, in place of a training
    learns_from: str | None = None  # source text for `simulwait learn`, which takes ``flags``
    average_with: str | None = None  # an earlier model, whose weights count half in the rows


@dataclass(frozen=True)
class Recipe:
    folder: Path
    title: str
    note: str
    corpus: CorpusSpec
    prepare: list[str]
    tokenize: str | None
    models: dict[str, Model]
    comparisons: list[list[str]]
    published: list[dict[str, Any]]


class _Loader(yaml.BaseLoader):
    """Every value stays a string, so that ``no`` is Norwegian. A key may not come twice."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                raise InputError(f"line {key.start_mark.line + 1}: {key.value!r} is there twice")
        return super().construct_mapping(node, deep)


def read_recipe(path: Path) -> Recipe:
    path = path / "recipe.yaml" if path.is_dir() else path
    source = read_text(path)
    try:
        return _recipe(yaml.load(source, _Loader), path.parent)
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


def _typed(value: Any, kind: type, where: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{where} must be {_KINDS[kind]}")
    return value


def _known(name: Any, known: Collection[str], what: str) -> str:
    if _typed(name, str, what) not in known:
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
        raise InputError(f"unknown {what} {name!r}; {hint}")
    return name


def _section(value: Any, where: str, required: str, optional: str) -> dict[str, Any]:
    for key in _typed(value, dict, where):
        _known(key, f"{required} {optional}".split(), f"key in {where}:")
    for key in required.split():
        if key not in value:
            raise InputError(f"{where} lacks the key {key!r}")
    return value


def _flags(value: Any, where: str) -> list[str]:
    try:
        return shlex.split(_typed(value, str, where))
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None


def _file_name(name: Any, where: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", _typed(name, str, where)):
        raise InputError(f"{where}: {name!r} may hold only letters, digits and . _ + -")
    return name


def _recipe(value: Any, folder: Path) -> Recipe:
    optional = "title note sizes prepare tokenize train compare published"
    top = _section(value, "the recipe", "corpus models", optional)
    common = _flags(top.get("train", ""), "train")
    sizes = {
        name: _flags(flags, f"size {name}")
        for name, flags in _typed(top.get("sizes", {}), dict, "sizes").items()
    }
    models: dict[str, Model] = {}
    for name, entry in _typed(top["models"], dict, "models").items():
        models[name] = _model(_file_name(name, "models"), entry, common, sizes, models)
    rows = [row.name for model in models.values() for row in model.rows]
    if len(set(rows)) < len(rows):
        raise InputError("two rows have the same name")
    comparisons = _typed(top.get("compare", []), list, "compare")
    for pair in comparisons:
        if len([_known(name, rows, "row") for name in _typed(pair, list, "a comparison")]) != 2:
            raise InputError("a comparison is a list of two rows")
    return Recipe(
        folder=folder,
        title=_typed(top.get("title", folder.resolve().name), str, "title"),
        note=_typed(top.get("note", ""), str, "note").strip(),
        corpus=_corpus(top["corpus"], trains=not all(m.pretrained for m in models.values())),
        prepare=_flags(top.get("prepare", ""), "prepare"),
        tokenize=_known(top["tokenize"], TOKENIZERS, "tokenizer") if "tokenize" in top else None,
        models=models,
        comparisons=comparisons,
        published=[_published(row) for row in _typed(top.get("published", []), list, "published")],
    )


def _corpus(value: Any, trains: bool) -> CorpusSpec:
    corpus = _section(value, "corpus", "source target", "layout train valid test download")
    if corpus["source"] == corpus["target"]:
        raise InputError("the corpus's source and target must be different languages")
    splits = {}
    for split in SPLITS if trains else ["test"]:
        places = corpus.get(split, split)
        listed = places if isinstance(places, list) and places else [places]
        splits[split] = [_typed(place, str, f"corpus {split}") for place in listed]
    return CorpusSpec(
        source=_file_name(corpus["source"], "corpus source"),
        target=_file_name(corpus["target"], "corpus target"),
        layout=_known(corpus.get("layout", "parallel"), LAYOUTS, "layout"),
        splits=splits,
        downloads=_typed(corpus.get("download", {}), dict, "corpus download"),
    )


def _model(
    name: str, value: Any, common: list[str], sizes: dict[str, list[str]], earlier: dict[str, Model]
) -> Model:
    where = f"model {name}"
    if "pretrained" in _typed(value, dict, where):
        entry = _section(value, where, "pretrained", "learn variant decode")
    else:
        entry = _section(
            value, where, "train", "size prepare start_from average_with variant decode"
        )
    size = _known(entry["size"], sizes, "size") if "size" in entry else None
    start_from, average_with = entry.get("start_from"), entry.get("average_with")
    variant = _typed(entry.get("variant", ""), str, f"{where}: variant")
    rows = [Row(name, [], variant or None)]
    for suffix, flags in _typed(entry.get("decode", {}), dict, f"{where}: decode").items():
        words = _flags(flags, f"{where}: decode")
        rows.append(Row(f"{name}-{_file_name(suffix, where)}", words, variant or None))
    if "pretrained" in entry:
        place = _typed(entry["pretrained"], str, f"{where}: pretrained")
        text, *flags = _flags(entry.get("learn", ""), f"{where}: learn") or [""]
        return Model(name, Path(place).name, [], flags, None, rows, place, text or None)
    trained = [model.name for model in earlier.values() if not model.pretrained]
    return Model(
        name=name,
        size=size,
        prepare=_flags(entry.get("prepare", ""), f"{where}: prepare"),
        flags=common + (sizes[size] if size else []) + _flags(entry["train"], f"{where}: train"),
        start_from=start_from and _known(start_from, trained, "earlier model"),
        rows=rows,
        average_with=average_with and _known(average_with, trained, "earlier model"),
    )


def _published(value: Any) -> dict[str, Any]:
    numbers = "setting bleu ribes latency_mean latency_sd"
    row = _section(value, "a published row", "system bleu", numbers)
    try:
        return {key: float(v) if key in numbers.split() else v for key, v in row.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"a published row: {error}") from None
