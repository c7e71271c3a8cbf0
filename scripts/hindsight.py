#!/usr/bin/env python
"""Scores wait-k under a beam that takes back early words once it has seen later source.

That is not simultaneous translation, so `--beam` does not do it. See docs/results.md.
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import simulwait
from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.core.model import Model, Prediction, Prefix
from simulwait.experiment.report.markdown import markdown_table
from simulwait.experiment.report.tables import Table
from simulwait.scoring.quality import Quality
from simulwait.text.reading import read_parallel
from simulwait.translation.translator import Translator


class Scheduled:
    """A model that sees only wait-k's prefix at each step, however much it is offered."""

    def __init__(self, inner: Model, k: int) -> None:
        self._inner, self._k = inner, k

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        seen = [p._replace(source=p.source[: self._k + len(p.target)]) for p in prefixes]
        return self._inner.predict(seen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--data-dir", type=Path, required=True, help="holds {dev,test}.{en,ja}")
    parser.add_argument("--waitk", type=int, help="default: the k it was trained for")
    args = parser.parse_args()
    with exit_on_input_error():
        live = simulwait.load(args.model)
        if not (k := args.waitk or live.model.info.default_policy.get("waitk")):
            raise InputError("this model was not trained for one k: give --waitk")
        splits = {
            name: read_parallel(args.data_dir / f"{name}.en", args.data_dir / f"{name}.ja")
            for name in ("dev", "test")
        }
    offline, body = Translator(Scheduled(live.model, k)), []
    for name, (sources, references) in splits.items():
        decoded = {
            "Simultaneous": live.translate(sources, waitk=k, split=False, checks=False),
            "Beam of 5": offline.translate(
                sources, lag=math.inf, beam=5, split=False, checks=False
            ),
        }
        for way, traces in decoded.items():
            scores = Quality([trace.text for trace in traces], references, "none").scores()
            body.append([name, way, f"{scores['bleu']:.2f}", f"{scores['ribes']:.2f}"])
    print(markdown_table(Table("", "", ["Set", f"Wait-{k}", "BLEU", "RIBES"], body)))


if __name__ == "__main__":
    main()
