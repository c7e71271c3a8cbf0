"""Counts the spans that arrive, without and with the checks: python -m scripts.everyday dev"""

import argparse
import math
from pathlib import Path

import simulwait
from simulwait.translation.translator import Translator

from . import has, in_place, read


def report(translator: Translator, language: str, name: str, shows_changes: bool) -> None:
    """Prints each sentence that lacks a span, and then the counts for each lag."""
    rows = read(Path(__file__).with_name(f"{name}.tsv"))
    each = [{"lag": lag, "checks": checks} for lag in (4, math.inf) for checks in (False, True)]
    runs = translator.sweep([sentence for sentence, _ in rows], each, split=True)
    for lag, *traces in ("4", *runs[:2]), ("inf", *runs[2:]):
        counts = []
        for (sentence, spans), *pair in zip(rows, *traces, strict=True):
            bare, checked = (translator.readable(trace.text) for trace in pair)
            texts = bare, checked, in_place(checked)
            found = [[has(text, span, language) for text in texts] for span in spans]
            counts += found
            lacks = not all(placed for _, _, placed in found)
            if lacks or (shows_changes and bare != checked):
                print(f"{'LACKS' if lacks else 'CHANGED'} {sentence}\n  - {bare}\n  + {checked}")
        bare_count, arrived, placed = map(sum, zip(*counts, strict=True))
        print(
            f"{language}, --lag {lag}: of {len(counts)} spans, {bare_count} arrive without the "
            f"checks. With them, {arrived} arrive, and {placed} in their place."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["dev", "test"])
    parser.add_argument("--model", default="google-t5/t5-small", help="default: %(default)s")
    parser.add_argument("--changes", action="store_true", help="print all that the checks change")
    args = parser.parse_args()
    for code in "de", "fr":
        loaded = simulwait.load(args.model, source_lang="en", target_lang=code)
        report(loaded, code, args.set, args.changes)
