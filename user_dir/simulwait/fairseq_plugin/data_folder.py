"""Reads the vocabularies of a data folder, made by ``simulwait prepare`` or by fairseq."""

from pathlib import Path
from typing import Any

from fairseq.data import Dictionary, data_utils
from torch import Tensor

from simulwait.core.errors import InputError
from simulwait.networks.card import Card
from simulwait.text import manifest
from simulwait.text.symbols import CONTROL_TOKENS, UNK
from simulwait.text.vocabulary import Vocabulary

_HELD_OUT = 500  # sentences
_UNKNOWN = "\ua66e"  # a letter that no corpus has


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
    named = [Path(path) if path else None for path in (cfg.source_spm, cfg.target_spm)]
    source, target = (
        _vocabulary(folder, language, subwords, facts)
        for language, subwords in zip((cfg.source_lang, cfg.target_lang), named, strict=True)
    )
    unit = cfg.target_unit or facts.get("target_unit", "char" if target.is_unspaced else "word")
    card = Card(source, target, unit, source_lang=cfg.source_lang, target_lang=cfg.target_lang)
    if facts.get("source_lang") == cfg.source_lang:
        card.tagger = manifest.read_tagger(folder)
    return card


def _vocabulary(
    folder: Path, language: str, subwords: Path | None, facts: dict[str, Any]
) -> Vocabulary:
    subwords = subwords or (manifest.subword_path(folder, language) if facts else None)
    try:
        symbols = Dictionary.load(str(folder / f"dict.{language}.txt")).symbols
        model = subwords.read_bytes() if subwords else None
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    try:
        return Vocabulary(symbols, model or None, unspaced=facts.get("unspaced", {}).get(language))
    except RuntimeError:
        raise InputError(f"{subwords}: is not a SentencePiece model") from None


def held_out_text(card: Card, data: Any) -> list[tuple[str, str]]:
    """Evenly spaced pairs of a binarised split."""

    def text(vocabulary: Vocabulary, ids: Tensor) -> str:
        return vocabulary.text(
            [vocabulary.symbols[i] if i != UNK else _UNKNOWN for i in ids[:-1].tolist()]
        )

    rows = range(0, len(data), -(-len(data) // _HELD_OUT))
    return [(text(card.source, data.src[n]), text(card.target, data.tgt[n])) for n in rows]


def as_dictionary(vocabulary: Vocabulary) -> Dictionary:
    dictionary = Dictionary()
    for symbol in vocabulary.symbols[CONTROL_TOKENS:]:
        dictionary.add_symbol(symbol, overwrite=True)
    return dictionary
