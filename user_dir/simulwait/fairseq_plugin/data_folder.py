"""Reads the vocabularies of a data folder, made by ``simulwait prepare`` or by fairseq."""

from pathlib import Path
from typing import Any

from fairseq.data import Dictionary, data_utils
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.networks.card import Card
from simulwait.text import manifest
from simulwait.text.bpe_codes import read_subwords
from simulwait.text.symbols import CONTROL_TOKENS, UNK
from simulwait.text.vocabulary import Vocabulary

_CODES = "code", "codes", "bpecodes"  # as fairseq's scripts and published models name them
_HELD_OUT = 500  # sentences
_UNKNOWN = "\ua66e"  # a letter that no corpus has


def read_card(
    folder: Path,
    languages: tuple[str | None, str | None],
    subwords: tuple[str | Path | None, str | Path | None] = (None, None),
    target_unit: str | None = None,
) -> Card:
    """A card with the folder's vocabularies. The languages and each side's file of ``subwords``
    are found in the folder, unless they are given."""
    facts = manifest.read_manifest(folder) or {}
    if None in languages:
        found = facts.get("source_lang"), facts.get("target_lang")
        languages = found if facts else data_utils.infer_language_pair(folder)
    source_lang, target_lang = languages
    if source_lang is None or target_lang is None:
        raise InputError(f"{folder}: holds no binarised corpus; make one with `simulwait prepare`")
    source = _vocabulary(folder, source_lang, subwords[0], facts)
    target = _vocabulary(folder, target_lang, subwords[1], facts)
    unit = target_unit or facts.get("target_unit", "char" if target.is_unspaced else "word")
    card = Card(source, target, unit, source_lang=source_lang, target_lang=target_lang)
    if facts.get("source_lang") == source_lang:
        card.tagger = manifest.read_tagger(folder)
    return card


def _vocabulary(
    folder: Path, language: str, named: str | Path | None, facts: dict[str, Any]
) -> Vocabulary:
    usual = [manifest.subword_path(folder, language)] if facts else [folder / n for n in _CODES]
    subwords = (
        Path(named) if named else next((path for path in usual if facts or path.is_file()), None)
    )
    try:
        symbols = Dictionary.load(str(folder / f"dict.{language}.txt")).symbols
        model = read_subwords(subwords) if subwords else None
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    try:
        return Vocabulary(symbols, model or None, unspaced=facts.get("unspaced", {}).get(language))
    except RuntimeError:
        raise InputError(f"{subwords}: is not a SentencePiece model") from None


def ratio_of_sizes(source_sizes: Any, target_sizes: Any) -> float:
    """The target pieces for each source piece, from sentence lengths that count ``</s>``."""
    source, target = (int(sizes.sum()) - len(sizes) for sizes in (source_sizes, target_sizes))
    return target / source


def length_ratio(folder: Path, card: Card) -> float:
    """``ratio_of_sizes`` for the folder's training set. Without one, it is the card's."""
    prefix = folder / f"train.{card.source_lang}-{card.target_lang}"
    paths = f"{prefix}.{card.source_lang}", f"{prefix}.{card.target_lang}"
    sides = [data_utils.load_indexed_dataset(path) for path in paths]
    return ratio_of_sizes(*(side.sizes for side in sides)) if all(sides) else card.length_ratio


def held_out_text(card: Card, data: Any) -> list[tuple[str, str]]:
    """Evenly spaced pairs of a binarised split."""

    def text(vocabulary: Vocabulary, ids: Tensor) -> str:
        return vocabulary.as_input(
            [vocabulary.symbols[i] if i != UNK else _UNKNOWN for i in ids[:-1].tolist()]
        )

    rows = range(0, len(data), -(-len(data) // _HELD_OUT))
    return [(text(card.source, data.src[n]), text(card.target, data.tgt[n])) for n in rows]


def as_dictionary(vocabulary: Vocabulary) -> Dictionary:
    """The fairseq dictionary with the same symbols and ids as ``vocabulary``."""
    dictionary = Dictionary()
    for symbol in vocabulary.symbols[CONTROL_TOKENS:]:
        dictionary.add_symbol(symbol, overwrite=True)
    return dictionary
