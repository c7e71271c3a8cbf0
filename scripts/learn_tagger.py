#!/usr/bin/env python
"""Learns the English tagger that pretrained models use for text without punctuation."""

import argparse
from pathlib import Path

from simulwait.text.reading import read_lines
from simulwait.text.tagger import GENERAL, learn_tagger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="+", type=Path, help="files with a sentence on each line")
    parser.add_argument("--lines", type=int, default=20_000, help="the most to take of each file")
    args = parser.parse_args()
    lines = [line for path in args.texts for line in read_lines(path)[: args.lines]]
    (GENERAL / "en.zlib").write_bytes(learn_tagger(lines).packed)


if __name__ == "__main__":
    main()
