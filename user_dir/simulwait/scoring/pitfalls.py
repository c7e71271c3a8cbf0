"""Checks the references that SimulEval is about to read by itself, and as they are."""

import codecs
import unicodedata
from pathlib import Path

from simulwait.text import reading


def simuleval_warnings(target: Path) -> list[str]:
    """What would skew SimulEval's scores."""
    raw = [line.removesuffix("\n") for line in reading.raw_lines(target)]
    faults = {
        "is empty, which SimulEval's latency metrics cannot handle": [not line for line in raw],
        "has white space other than single spaces, so SimulEval miscounts its length": [
            line != " ".join(line.split()) for line in raw
        ],
        "is not in Unicode NFC, as the model's output is, which lowers SimulEval's BLEU": [
            not unicodedata.is_normalized("NFC", line) for line in raw
        ],
    }
    warnings = [
        f"{target}:{hits.index(True) + 1} (lines like it: {sum(hits)}) {fault}"
        for fault, hits in faults.items()
        if any(hits)
    ]
    if target.read_bytes().startswith(codecs.BOM_UTF8):
        warnings.append(f"{target}: SimulEval takes its byte-order mark as part of the first word")
    return warnings
