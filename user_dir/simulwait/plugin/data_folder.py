"""Reads the vocabularies of a data folder, made by ``simulwait prepare`` or by fairseq."""

from pathlib import Path
from typing import Any

from fairseq.data import Dictionary, data_utils

from simulwait.card import Card
from simulwait.data import manifest
from simulwait.data.vocabulary import Vocabulary
from simulwait.errors import InputError
from simulwait.symbols import CONTROL_TOKENS


def read_card(folder: Path, cfg: Any) -> Card:
    """Also fills in ``cfg``'s languages where the user named none."""
    facts = manifest.read_manifest(folder) or {}
    if cfg.source_lang is None or cfg.target_lang is None:
        found = facts.get("source_lang"), facts.get("target_lang")
        cfg.source_lang, cfg.target_lang = (
            found if facts else data_utils.infer_language_pair(folder)
        )
    if cfg.source_lang is None:
        raise InputError(f"{folder}: holds no binarised corpus; make one with `simulwait prepare`")
    sides = []
    for language, named in (cfg.source_lang, cfg.source_spm), (cfg.target_lang, cfg.target_spm):
        prepared = manifest.subword_path(folder, language) if facts else None
        sides.append(
            _vocabulary(folder / f"dict.{language}.txt", Path(named) if named else prepared)
        )
    return Card(sides[0], sides[1], cfg.target_unit or facts.get("target_unit", "word"))


def _vocabulary(dictionary: Path, subwords: Path | None) -> Vocabulary:
    try:
        symbols = Dictionary.load(str(dictionary)).symbols
        model = subwords.read_bytes() if subwords else None
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    try:
        return Vocabulary(symbols, model)
    except RuntimeError:
        raise InputError(f"{subwords}: is not a SentencePiece model") from None


def as_dictionary(vocabulary: Vocabulary) -> Dictionary:
    dictionary = Dictionary()
    for symbol in vocabulary.symbols[CONTROL_TOKENS:]:
        dictionary.add_symbol(symbol, overwrite=True)
    return dictionary
