#!/usr/bin/env python
"""Compares T5-small before and after `learn` on the even lines of WMT24's English-German set, which
is mostly social media, fiction and speech. See docs/results.md."""

import argparse
import shlex
from collections.abc import Iterator
from pathlib import Path

from simulwait import cli
from simulwait.core.words import Word
from simulwait.text.files import write_text
from simulwait.text.reading import read_parallel
from simulwait.text.sentences import SentenceFinder

_LONGEST = 60  # words; in a longer line, LAAL mostly measures the reference's length
_LAGS = {"full": "--lag inf"} | {f"lag{n}": f"--lag {n}" for n in (2.5, 3, 4, 4.5)}
_RIVALS = {"full": "--lag inf"} | {f"alignatt{n}": f"--alignatt {n}" for n in (1, 2, 3)}
_RIVALS |= {f"agree{n}": f"--agree {n}" for n in (1, 2, 3)}


def sentences(line: str, language: str) -> list[str]:
    words, finder, found = line.split(), SentenceFinder(language, None, False), []
    cuts = [cut for word in words for cut in finder.push(Word(word))] + [*finder.finish()]
    for length in [*(cut.length for cut in cuts), len(words)]:
        found.append(" ".join(words[:length]))
        words = words[length:]
    return list(filter(None, found))


def pairs(sources: list[str], references: list[str]) -> Iterator[tuple[str, str]]:
    """A line is cut if both of its sides have equally many sentences."""
    for source, reference in zip(sources, references, strict=True):
        sides = sentences(source, "en"), sentences(reference, "de")
        own = zip(*sides, strict=True) if len(sides[0]) == len(sides[1]) else [(source, reference)]
        yield from (pair for pair in own if len(pair[0].split()) <= _LONGEST)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", help="of the test set's files, PREFIX.en and PREFIX.de")
    parser.add_argument("learned", help="a folder that `learn` has made of T5-small")
    parser.add_argument("--out", type=Path, default=Path("runs/mixed"), help="for the report")
    args = parser.parse_args()
    lines = read_parallel(Path(f"{args.prefix}.en"), Path(f"{args.prefix}.de"))
    source, reference = files = [args.out / f"corpus/test.{code}" for code in ("en", "de")]
    for file, side in zip(
        files, zip(*pairs(*(own[1::2] for own in lines)), strict=True), strict=True
    ):
        write_text(file, "".join(f"{line}\n" for line in side))
    models = {"t5": ("google-t5/t5-small", _RIVALS), "learned": (args.learned, _LAGS)}
    logs = []
    for name, (model, rows) in models.items():
        command = ["sweep", "--model", model, "--source-lang", "en", "--target-lang", "de"]
        for row, flags in rows.items():
            logs.append(str(args.out / "logs" / f"{name}-{row}"))
            command += ["--each", f"{shlex.quote(logs[-1])} {flags} --no-checks"]
        cli.main([*command, "--input", str(source), "--work", str(args.out / "parts")])
    test_set = ["--source", str(source), "--reference", str(reference)]
    curves = ["--ours", "learned-lag*", "--rivals", "t5-alignatt*", "t5-agree*", "--at", "3", "4"]
    cli.main(["report", *logs, *test_set, *curves, "--out", str(args.out)])


if __name__ == "__main__":
    main()
