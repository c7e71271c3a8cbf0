"""Writes a corpus as a fairseq data folder."""

import tempfile
from collections import Counter
from pathlib import Path

import torch
from fairseq.data import indexed_dataset

from simulwait.core.errors import InputError
from simulwait.text import manifest
from simulwait.text.corpus import Corpus
from simulwait.text.symbols import CONTROL_TOKENS, EOS


def write_data_folder(corpus: Corpus, languages: tuple[str, str], out: Path) -> None:
    """What ``out`` holds stays usable until all the new files have been written."""
    out.mkdir(parents=True, exist_ok=True)
    pair_name = "-".join(languages)
    with tempfile.TemporaryDirectory(dir=out, prefix=".draft") as name:
        draft = Path(name)
        for side, language in enumerate(languages):
            vocabulary = corpus.vocabularies[side]
            manifest.subword_path(draft, language).write_bytes(vocabulary.subwords or b"")
            # fairseq takes two dictionaries for one only if their counts are equal too.
            sides = [n for n in (0, 1) if corpus.vocabularies[n].symbols == vocabulary.symbols]
            counts = Counter(t for pair in corpus.splits["train"] for n in sides for t in pair[n])
            entries = [f"{symbol} {counts[i]}\n" for i, symbol in enumerate(vocabulary.symbols)]
            dictionary = draft / f"dict.{language}.txt"
            dictionary.write_text("".join(entries[CONTROL_TOKENS:]), encoding="utf-8")
            for split, pairs in corpus.splits.items():
                prefix = draft / f"{split}.{pair_name}.{language}"
                builder = indexed_dataset.make_builder(f"{prefix}.bin", "mmap", len(vocabulary))
                for pair in pairs:
                    builder.add_item(torch.tensor([*pair[side], EOS]))
                builder.finalize(f"{prefix}.idx")
        manifest.write_tagger(draft, corpus.tagger)
        taken = [out / file.name for file in draft.iterdir() if (out / file.name).exists()]
        if taken and not manifest.is_prepared(out):
            raise InputError(f"{min(taken)}: would be written over; give another --out")
        manifest.mark_unfinished(out)
        # A test set of an earlier run would be numbered by another vocabulary.
        for language in languages:
            for suffix in ("bin", "idx"):
                (out / f"test.{pair_name}.{language}.{suffix}").unlink(missing_ok=True)
        for file in draft.iterdir():
            file.replace(out / file.name)
    facts = {
        "source_lang": languages[0],
        "target_lang": languages[1],
        "target_unit": corpus.target_unit,
        "unspaced": {
            name: v.is_unspaced for name, v in zip(languages, corpus.vocabularies, strict=True)
        },
        "pairs": {split: len(pairs) for split, pairs in corpus.splits.items()},
        "dropped": corpus.dropped,
    }
    manifest.write_manifest(out, facts)
