#!/usr/bin/env python
"""Counts lost letters, numerals and clauses in English-German, without and with the checks.

The counts use only the texts and their references, and nothing that the checks use.

- A lost letter is a word that the references have only with Ä, Ö or Ü before it.
- A source numeral counts if the reference keeps its value. It is kept if the translation has that
  value in German notation, also in brackets, or as a word up to twelve.
- A short line stands for a lost clause. Its source has six words or more, and its translation has
  under 70% of the reference's characters and under 90% of the source's.
- An unrelated line has such a source, and a chrF under 20. A free translation may count too.
"""

import argparse
import json
import re
from pathlib import Path
from statistics import fmean

import sacrebleu

import simulwait
from simulwait.scoring.latency import word_latencies
from simulwait.text.reading import read_parallel

_SPELLED = (
    "null ein|erst zwei|beide|doppel drei|dritt vier fünf sechs sieb acht neun zehn elf zwölf"
)
_SHORT, _FEWEST_WORDS, _UNRELATED = 0.7, 6, 20


def values(text: str, group: str, point: str) -> list[float]:
    """The value of each numeral. A space may part groups of digits too."""
    numeral = rf"(\d{{1,3}}(?:[{group}\s]\d{{3}})+(?!\d)|\d+)(?:[{point}](\d+))?"
    found = re.findall(numeral, text)
    return [float(f"{re.sub(r'[^0-9]', '', whole) or 0}.{part or 0}") for whole, part in found]


def has(german: str, value: float) -> bool:
    words = _SPELLED.split()
    if value in range(len(words)) and re.search(rf"\b(?:{words[int(value)]})", german.lower()):
        return True
    return value in values(german, ".", ",") + values(german.replace(" ", "|"), ".", ",")


def count(traces: list, references: list[str], vocabulary: set[str]) -> dict[str, object]:
    texts = [trace.text for trace in traces]
    rows = [(t.source, t.text, r) for t, r in zip(traces, references, strict=True)]
    beheaded = {word[1:] for word in vocabulary if word[0] in "ÄÖÜ" and word[2:]} - vocabulary
    # A numeral that the reference converts, such as 3 pm, has no one right value.
    said = [values(source.replace("24/7", ""), ",", ".") for source, _, _ in rows]
    kept = [has(t, v) for own, (_, t, r) in zip(said, rows, strict=True) for v in own if has(r, v)]
    long = [row for row in rows if len(row[0].split()) >= _FEWEST_WORDS]
    lags = [
        word_latencies(trace.delays, trace.source_length, len(reference.split()))["laal"]
        for trace, reference in zip(traces, references, strict=True)
        if trace.delays
    ]
    return {
        "chrF": f"{sacrebleu.corpus_chrf(texts, [references]).score:.1f}",
        "BLEU": f"{sacrebleu.corpus_bleu(texts, [references]).score:.1f}",
        "LAAL": f"{fmean(lags):.2f}",
        "lost letters": sum(word in beheaded for word in re.findall(r"\w+", " ".join(texts))),
        "numerals kept": f"{sum(kept)} of {len(kept)}",
        "short lines": sum(len(t) < min(_SHORT * len(r), 0.9 * len(s)) for s, t, r in long),
        "unrelated lines": sum(
            sacrebleu.sentence_chrf(t, [r]).score < _UNRELATED for _, t, r in long
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("prefix", help="of PREFIX.en and PREFIX.de")
    add("--model", default="google-t5/t5-small", help="default: %(default)s")
    add("--lag", type=float, default=4, help="default: 4")
    add("--first", type=int, default=1, help="the first line of the sample (default: 1)")
    add("--every", type=int, default=1, help="the step from line to line (default: 1)")
    add("--words", type=int, nargs=2, default=(1, 2000), help="the lengths of lines to keep")
    add("--no-split", action="store_true", help="take each line for one sentence")
    add("--log", type=Path, help="write each source, reference and both translations here")
    args = parser.parse_args()
    corpus = read_parallel(Path(f"{args.prefix}.en"), Path(f"{args.prefix}.de"))
    vocabulary = set(re.findall(r"\w+", " ".join(corpus[1])))
    pairs = list(zip(*corpus, strict=True))[args.first - 1 :: args.every]
    pairs = [pair for pair in pairs if args.words[0] <= len(pair[0].split()) <= args.words[1]]
    sources, references = map(list, zip(*pairs, strict=True))
    translator = simulwait.load(args.model, source_lang="en", target_lang="de")
    each = [{"lag": args.lag, "checks": checks} for checks in (False, True)]
    both = translator.sweep(sources, each, split=not args.no_split)
    for name, traces in zip(("--no-checks", "default"), both, strict=True):
        counts = count(traces, references, vocabulary)
        print(f"{len(sources)} lines, {name}:", "; ".join(f"{k} {v}" for k, v in counts.items()))
    if args.log:
        rows = zip(
            sources, references, *([trace.text for trace in own] for own in both), strict=True
        )
        args.log.write_text(
            "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows), "utf-8"
        )


if __name__ == "__main__":
    main()
