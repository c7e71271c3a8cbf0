#!/usr/bin/env python
"""Scores wait-k under a beam search, which takes back early words once it has seen later source.

That is not simultaneous translation, so simulwait's own decoders refuse it. See docs/results.md.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from simulwait.backbones.base import Backbone, Scores, State
from simulwait.data.text import read_parallel
from simulwait.errors import InputError, exit_on_input_error
from simulwait.loading import load_model
from simulwait.report.markdown import markdown_table
from simulwait.report.tables import Table
from simulwait.scoring.quality import Quality
from simulwait.translator import Translator


@dataclass(frozen=True)
class Scheduled:
    """A backbone that sees only wait-k's prefix at each step, however much it is offered."""

    inner: Backbone
    k: int

    def encode(self, tokens: Tensor, state: State | None) -> tuple[Tensor, State]:
        return self.inner.encode(tokens, state)

    def start(self, memory: Tensor) -> State:
        return torch.full((len(memory),), self.k), *self.inner.start(memory)

    def score(self, previous: Tensor, state: State, memory: Tensor, visible: Tensor) -> Scores:
        read = state[0]
        scores = self.inner.score(previous, state[1:], memory, visible.minimum(read))
        return Scores(scores.logits, (read + 1, *scores.state))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--data-dir", type=Path, required=True, help="holds {dev,test}.{en,ja}")
    parser.add_argument("--waitk", type=int, help="default: the k it was trained for")
    args = parser.parse_args()
    with exit_on_input_error():
        card, model = load_model(args.model)
        if not (k := args.waitk or card.waitk):
            raise InputError("this model was not trained for one k: give --waitk")
        splits = {
            name: read_parallel(args.data_dir / f"{name}.en", args.data_dir / f"{name}.ja")
            for name in ("dev", "test")
        }
    backbone, cpu = model.for_decoding(), torch.device("cpu")
    live = Translator(card, backbone, cpu)
    offline = Translator(replace(card, waitk=None, lags=[]), Scheduled(backbone, k), cpu)
    body = []
    for name, (sources, references) in splits.items():
        decoded = {
            "Simultaneous": live.translate(sources, waitk=k),
            "Beam of 5": offline.translate(sources, beam=5),
        }
        for way, traces in decoded.items():
            scores = Quality([trace.text for trace in traces], references, "none").scores()
            body.append([name, way, f"{scores['bleu']:.2f}", f"{scores['ribes']:.2f}"])
    print(markdown_table(Table("", "", ["Set", f"Wait-{k}", "BLEU", "RIBES"], body)))


if __name__ == "__main__":
    main()
