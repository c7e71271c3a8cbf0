"""Reads and checks ``recipe.yaml``. The format is described in docs/recipes.md."""

import difflib
import fnmatch
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from simulwait.core.errors import InputError
from simulwait.experiment.report.names import MEASURES
from simulwait.scoring.quality import TOKENIZERS
from simulwait.text.reading import read_text

SPLITS = ("train", "valid", "test")
LAYOUTS = ("parallel", "aspec", "toy")
_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "keys with values"}


@dataclass(frozen=True)
class CorpusSpec:
    """Where a recipe's corpus is, and how it is split."""

    source: str
    target: str
    layout: str
    splits: dict[str, list[str]]  # the places to look for each, in order
    downloads: dict[str, str]  # URL -> SHA-256
    hold_out: int = 0  # So many training pairs become the test set.


@dataclass(frozen=True)
class Row:
    """One way of decoding one model: a row of the results."""

    name: str
    flags: list[str]
    variant: str | None
    group: str  # The name without the seed. Rows of one group differ only in their seeds.


@dataclass(frozen=True)
class RecipeModel:
    """One model of a recipe, with one seed."""

    name: str
    size: str | None
    prepare: list[str]  # beside the recipe's
    flags: list[str]
    start_from: str | None
    rows: list[Row]
    pretrained: str | None = None  # a Hugging Face name or folder, in place of a training
    learns_from: str | None = None  # source text for `simulwait learn`, which takes ``flags``
    average_with: str | None = None  # an earlier model, whose weights count half in the rows
    # Its translations join the training set. It is an earlier model, or one from outside.
    teacher: str | None = None


@dataclass(frozen=True)
class Recipe:
    """A whole experiment."""

    folder: Path
    title: str
    note: str
    corpus: CorpusSpec
    prepare: list[str]
    tokenize: str | None
    models: dict[str, RecipeModel]
    comparisons: list[list[str]]
    published: list[dict[str, Any]]
    curves: dict[str, list[str]]  # each curve's name, and patterns for its rows
    equal_latency: dict[str, list[float]]  # each measure, and the lags at which curves are compared


def is_outside(model: str) -> bool:
    """Whether this is a path or a Hugging Face name. A recipe's own names have no slash."""
    return "/" in model


class _Loader(yaml.BaseLoader):
    """Every value stays a string, so that ``no`` is Norwegian. A key may not come twice."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                raise InputError(f"line {key.start_mark.line + 1}: {key.value!r} is there twice")
        return super().construct_mapping(node, deep)


def read_recipe(path: Path) -> Recipe:
    """The recipe in a file, or in a folder's ``recipe.yaml``."""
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
    optional = (
        "title note sizes prepare tokenize train seeds compare published curves equal_latency"
    )
    top = _section(value, "the recipe", "corpus models", optional)
    common = _flags(top.get("train", ""), "train")
    sizes = {
        name: _flags(flags, f"size {name}")
        for name, flags in _typed(top.get("sizes", {}), dict, "sizes").items()
    }
    written: dict[str, RecipeModel] = {}
    copies: dict[str, dict[int | None, RecipeModel]] = {}
    for name, entry in _typed(top["models"], dict, "models").items():
        model = written[name] = _model(_file_name(name, "models"), entry, common, sizes, written)
        seeds = [] if model.pretrained else _seeds(entry.get("seeds", top.get("seeds", [])))
        each: list[int | None] = [*seeds] or [None]
        copies[name] = {seed: _with_seed(model, seed, seeds, copies) for seed in each}
    all_models = [model for by_seed in copies.values() for model in by_seed.values()]
    rows = [row.name for model in written.values() for row in model.rows]
    seeded = [row.name for model in all_models for row in model.rows if row.name != row.group]
    if len({*rows, *seeded}) < len(rows) + len(seeded):
        raise InputError("two rows have the same name")
    models = {model.name: model for model in all_models}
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
        curves=_curves(top.get("curves", {}), rows),
        equal_latency=_equal_latency(top.get("equal_latency", {})),
    )


def _curves(value: Any, rows: list[str]) -> dict[str, list[str]]:
    curves = {
        name: _flags(patterns, f"curve {name}")
        for name, patterns in _typed(value, dict, "curves").items()
    }
    for name, patterns in curves.items():
        if unmatched := [pattern for pattern in patterns if not fnmatch.filter(rows, pattern)]:
            raise InputError(f"curve {name}: {unmatched[0]} matches none of the rows")
    return curves


def _equal_latency(value: Any) -> dict[str, list[float]]:
    try:
        return {
            _known(measure, MEASURES, "measure"): list(map(float, _typed(lags, list, measure)))
            for measure, lags in _typed(value, dict, "equal_latency").items()
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"equal_latency: {error}") from None


def _count(value: Any, where: str) -> int:
    if not _typed(value, str, where).isdecimal():
        raise InputError(f"{where}: {value!r} is not a whole number")
    return int(value)


def _seeds(value: Any) -> list[int]:
    seeds = [_count(seed, "seeds") for seed in _typed(value, list, "seeds")]
    if len(set(seeds)) < len(seeds):
        raise InputError("seeds: a seed is there twice")
    return seeds


def _with_seed(
    model: RecipeModel,
    seed: int | None,
    seeds: list[int],
    copies: dict[str, dict[int | None, RecipeModel]],
) -> RecipeModel:
    """The model's copy for one of its ``seeds``. It builds on the earlier models' copies with the
    same seed, or on their only copy."""

    def earlier(name: str | None) -> str | None:
        if name is None or is_outside(name):
            return name
        if len(copies[name]) == 1:
            return next(iter(copies[name].values())).name
        if seed not in copies[name]:
            raise InputError(f"model {model.name}: its seeds must be among those of {name}")
        return copies[name][seed].name

    if seeds and any(word.partition("=")[0] == "--seed" for word in model.flags):
        raise InputError(f"model {model.name}: has both seeds and --seed; give one")
    suffix = f"-seed{seed}" if len(seeds) > 1 else ""
    return replace(
        model,
        name=model.name + suffix,
        flags=model.flags + (["--seed", str(seed)] if seeds else []),
        rows=[replace(row, name=row.name + suffix) for row in model.rows],
        start_from=earlier(model.start_from),
        average_with=earlier(model.average_with),
        teacher=earlier(model.teacher),
    )


def _corpus(value: Any, trains: bool) -> CorpusSpec:
    optional = "layout train valid test hold_out download"
    corpus = _section(value, "corpus", "source target", optional)
    hold_out = _count(corpus.get("hold_out", "0"), "corpus hold_out")
    if hold_out and "test" in corpus:
        raise InputError("the corpus has both test and hold_out; give one")
    if corpus["source"] == corpus["target"]:
        raise InputError("the corpus's source and target must be different languages")
    splits = {}
    for split in ("train", "valid") if hold_out else SPLITS if trains else ["test"]:
        places = corpus.get(split, split)
        listed = places if isinstance(places, list) and places else [places]
        splits[split] = [_typed(place, str, f"corpus {split}") for place in listed]
    return CorpusSpec(
        source=_file_name(corpus["source"], "corpus source"),
        target=_file_name(corpus["target"], "corpus target"),
        layout=_known(corpus.get("layout", "parallel"), LAYOUTS, "layout"),
        splits=splits,
        downloads=_typed(corpus.get("download", {}), dict, "corpus download"),
        hold_out=hold_out,
    )


def _model(
    name: str,
    value: Any,
    common: list[str],
    sizes: dict[str, list[str]],
    earlier: dict[str, RecipeModel],
) -> RecipeModel:
    where = f"model {name}"
    if "pretrained" in _typed(value, dict, where):
        entry = _section(value, where, "pretrained", "learn variant decode")
    else:
        optional = "size prepare seeds start_from average_with distill_from variant decode"
        entry = _section(value, where, "train", optional)
    size = _known(entry["size"], sizes, "size") if "size" in entry else None
    variant = _typed(entry.get("variant", ""), str, f"{where}: variant")
    rows = [Row(name, [], variant or None, name)]
    for suffix, flags in _typed(entry.get("decode", {}), dict, f"{where}: decode").items():
        row = f"{name}-{_file_name(suffix, where)}"
        rows.append(Row(row, _flags(flags, f"{where}: decode"), variant or None, row))
    if "pretrained" in entry:
        place = _typed(entry["pretrained"], str, f"{where}: pretrained")
        text, *flags = _flags(entry.get("learn", ""), f"{where}: learn") or [""]
        return RecipeModel(name, Path(place).name, [], flags, None, rows, place, text or None)
    trained = [model.name for model in earlier.values() if not model.pretrained]
    start_from, average_with = (
        _known(entry[key], trained, "earlier model") if entry.get(key) else None
        for key in ("start_from", "average_with")
    )
    teacher = _typed(entry.get("distill_from", ""), str, f"{where}: distill_from") or None
    if teacher and not is_outside(teacher):
        _known(teacher, trained, "earlier model")
    return RecipeModel(
        name=name,
        size=size,
        prepare=_flags(entry.get("prepare", ""), f"{where}: prepare"),
        flags=common + (sizes[size] if size else []) + _flags(entry["train"], f"{where}: train"),
        start_from=start_from,
        rows=rows,
        average_with=average_with,
        teacher=teacher,
    )


def _published(value: Any) -> dict[str, Any]:
    numbers = "setting bleu ribes latency_mean latency_sd"
    row = _section(value, "a published row", "system bleu", numbers)
    try:
        return {key: float(v) if key in numbers.split() else v for key, v in row.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"a published row: {error}") from None
