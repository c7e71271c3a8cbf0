"""Score translations: BLEU, chrF and RIBES, and from a log their latency too."""

import argparse
import json
from pathlib import Path
from typing import Any

from simulwait.core.errors import InputError
from simulwait.text import reading

_LINES = {
    "bleu": "BLEU           {bleu:6.2f}  {bleu_signature}",
    "chrf": "chrF           {chrf:6.2f}  {chrf_signature}",
    "ribes": "RIBES          {ribes:6.2f}",
    "al": "AL             {al:6.2f}  source words, against target {target_unit}s",
    "laal": "LAAL           {laal:6.2f}  source words",
    "yaal": "YAAL           {yaal:6.2f}  source words, of what came before a sentence's end",
    "dal": "DAL            {dal:6.2f}  source words",
    "atd": "ATD            {atd:6.2f}  steps, one for each source word or target {target_unit}",
    "ap": "AP             {ap:6.2f}",
    "latency_mean": "latency        {latency_mean:6.2f}  ± {latency_sd:.2f} pieces (the paper's)",
    "waits": "<wait>s        {waits:6.2f}  a sentence, and {repeats:.2f} repeats",
    "waited_to_end": "waited to end  {waited_to_end:6.1%}  of the sentences",
    "silent_to_end": "silent to end  {silent_to_end:6.1%}  showed no {target_unit} before the end",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scored = parser.add_mutually_exclusive_group(required=True)
    scored.add_argument("--hypothesis", type=Path, metavar="FILE", help="a translation a line")
    scored.add_argument(
        "--log",
        type=Path,
        metavar="FILE",
        help="SimulEval's instances.log or output folder, or the jsonl of `simulwait translate`",
    )
    add = parser.add_argument
    add("--reference", type=Path, metavar="FILE", help="a reference a line; a log may have its own")
    add(
        "--tokenize",
        metavar="NAME",
        help="13a, intl, ja-mecab, zh, char, or none (default: what suits the references)",
    )
    add("--json", action="store_true", help="print one JSON object, unrounded")


def _scores(args: argparse.Namespace) -> dict[str, Any]:
    from simulwait.scoring.logs import read_log, with_references
    from simulwait.scoring.quality import Quality
    from simulwait.scoring.summary import Summary

    if args.hypothesis:
        if not args.reference:
            raise InputError("--hypothesis needs --reference")
        hypotheses, references = reading.read_parallel(args.hypothesis, args.reference)
        return Quality(hypotheses, references, args.tokenize).scores()
    traces = read_log(args.log)
    if args.reference:
        traces = with_references(traces, reading.read_lines(args.reference), args.reference)
    if any(trace.reference is None for trace in traces):
        raise InputError(f"{args.log}: has no references; give them with --reference")
    return Summary(traces, args.tokenize).scores()


def main(args: argparse.Namespace) -> None:
    scores = _scores(args)
    if args.json:
        print(json.dumps(scores))
    else:
        print("\n".join(line.format(**scores) for key, line in _LINES.items() if key in scores))
