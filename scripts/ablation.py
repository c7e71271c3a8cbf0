#!/usr/bin/env python
"""Trains a multipath translator for one more epoch in several ways, and scores each on the dev set.

All keep the model's read head. See docs/results.md.
"""

import argparse
import copy
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy
import sentencepiece
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from simulwait.backbones.multipath import Multipath
from simulwait.calibration import calibrate
from simulwait.card import Card
from simulwait.data.text import read_parallel
from simulwait.errors import exit_on_input_error
from simulwait.kernels.allocator import keep_freed_memory
from simulwait.kernels.hardware import describe_hardware, has_bf16
from simulwait.loading import SHIPPED, load_model
from simulwait.losses.lattice import policy_chances
from simulwait.losses.multipath import (
    lengths,
    path_logits,
    prices_from,
    random_visible,
    score_lattice,
)
from simulwait.plugin.consistency import disagreement
from simulwait.scoring.quality import Quality
from simulwait.symbols import EOS, PAD
from simulwait.translator import Translator

Pair = tuple[list[int], list[int]]
Prefixes = Callable[[Tensor, Tensor, Tensor], Tensor]  # source, previous, target -> visible

WAYS = ["unchanged", "plain", "paths", "distil", "monotonic"]
WAYS += ["sample", "average", "consistency", "longer"]
LAGS = 2, 3, 4, math.inf
BATCH, RATE, CPU = 128, 3e-4, torch.device("cpu")


def random_prefixes(source: Tensor, previous: Tensor, target: Tensor) -> Tensor:
    return random_visible(source, target, torch.rand(target.shape))


def longer_half(pairs: list[Pair]) -> list[Pair]:
    """Of each source length, the half of the pairs with the longer targets."""
    shuffled = random.sample(pairs, len(pairs))
    ordered = sorted(shuffled, key=lambda pair: (len(pair[0]), -len(pair[1])))
    groups = (list(group) for _, group in groupby(ordered, lambda pair: len(pair[0])))
    return [pair for group in groups for pair in group[: math.ceil(len(group) / 2)]]


@dataclass
class Ablation:
    card: Card
    start: Multipath
    sources: list[str]
    targets: list[str]

    def trained(self, way: str) -> Multipath:
        torch.manual_seed(1)
        random.seed(1)
        if way == "unchanged":
            return self.start
        sources = self._sampled() if way == "sample" else map(self.card.source.encode, self.sources)
        own = {"distil": {"lag": math.inf, "beam": 4}, "monotonic": {"lag": 1.5}}.get(way)
        targets = map(self.card.target.encode, self._half_own(own) if own else self.targets)
        pairs = [([*s, EOS], [*t, EOS]) for s, t in zip(sources, targets, strict=True)]
        pairs = longer_half(pairs) if way == "longer" else pairs
        prefixes = self._policy_prefixes if way == "paths" else random_prefixes
        return one_epoch(self.start, pairs, prefixes, 3 * (way == "consistency"), way == "average")

    def _sampled(self) -> list[list[int]]:
        """Sources cut with BPE dropout."""
        sentencepiece.set_random_generator_seed(1)
        cutter = sentencepiece.SentencePieceProcessor(model_proto=self.card.source.subwords)
        cuts = cutter.encode(self.sources, out_type=str, enable_sampling=True, alpha=0.05)
        return [self.card.source.ids(pieces) for pieces in cuts]

    def _half_own(self, how: dict[str, Any]) -> list[str]:
        """Every other target is the model's own translation."""
        translator, targets = Translator(self.card, self.start.for_decoding(), CPU), self.targets[:]
        targets[::2] = [trace.text for trace in translator.translate(self.sources[::2], **how)]
        return targets

    @torch.no_grad()
    def _policy_prefixes(self, source: Tensor, previous: Tensor, target: Tensor) -> Tensor:
        """For each piece, a place where the head writes it, at a random price."""
        lattice = score_lattice(self.start, source, previous, target)
        prices = prices_from(torch.rand(len(source), 1, 1))
        odds = self.start.head(lattice.cells, lattice.certainty, prices)
        chances = policy_chances(odds, lengths(source))
        return 1 + torch.multinomial(chances.flatten(0, 1), 1).view(target.shape)


def one_epoch(
    start: Multipath, pairs: list[Pair], prefixes: Prefixes, consistency: float, average: bool
) -> Multipath:
    model = copy.deepcopy(start).train().requires_grad_(True)
    mean = torch.optim.swa_utils.AveragedModel(model)
    pairs = sorted(random.sample(pairs, len(pairs)), key=lambda pair: [*map(len, pair)])
    batches = [pairs[n : n + BATCH] for n in range(0, len(pairs), BATCH)]
    adam = torch.optim.AdamW(model.parameters(), RATE, (0.9, 0.98), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, len(batches))
    for n, batch in enumerate(random.sample(batches, len(batches))):
        source, target = (
            pad_sequence([torch.tensor(ids) for ids in side], True, PAD)
            for side in zip(*batch, strict=True)
        )
        previous = functional.pad(
            target[:, :-1].where(target[:, :-1] != EOS, PAD), (1, 0), value=EOS
        )
        with torch.autocast("cpu", torch.bfloat16, has_bf16(CPU)):
            visible = prefixes(source, previous, target)
            visible = torch.where(target == EOS, lengths(source).unsqueeze(1), visible)
            rows = torch.arange(len(batch)).repeat_interleave(2 if consistency else 1)
            logits = path_logits(model, source[rows], previous[rows], visible[rows]).float()
        target = target[rows]
        loss = functional.cross_entropy(
            logits.flatten(0, 1), target.flatten(), ignore_index=PAD, label_smoothing=0.1
        )
        if consistency:
            loss = loss + consistency * disagreement(logits, target) / lengths(target).sum()
        loss.backward()
        adam.step()
        adam.zero_grad()
        schedule.step()
        if average and n % 50 == 0:
            mean.update_parameters(model)
    return (mean.module if average else model).eval().requires_grad_(False)


def bleu_at_lags(
    card: Card, model: Multipath, sources: Sequence[str], references: Sequence[str]
) -> list[float]:
    """The lags are calibrated on these very sentences, so each is their LAAL."""
    card = copy.copy(card)
    card.lags = calibrate(card, model, list(zip(sources, references, strict=True)))
    translator = Translator(card, model.for_decoding(), CPU)
    texts = ([trace.text for trace in translator.translate(sources, lag=lag)] for lag in LAGS)
    return [float(Quality(said, references, "none").scores()["bleu"]) for said in texts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "--model",
        type=Path,
        default=SHIPPED,
        help="has a learned policy (default: the shipped one)",
    )
    add("--data-dir", type=Path, required=True, help="holds {train,dev}.{en,ja}")
    add("--only", nargs="+", choices=WAYS, default=WAYS, help="default: all ways")
    args = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    with exit_on_input_error():
        card, start = load_model(args.model)
        train, dev = (
            read_parallel(args.data_dir / f"{split}.en", args.data_dir / f"{split}.ja")
            for split in ("train", "dev")
        )
        ablation = Ablation(card, start, *train)
        print(f"{describe_hardware('cpu')}\n\n| Way | LAAL 2 | 3 | 4 | Mean | Full sentence |")
        print("| --- " * 6 + "|", flush=True)
        for way in args.only:
            *lagging, full = bleu_at_lags(card, ablation.trained(way), *dev)
            cells = (f"{bleu:.1f}" for bleu in (*lagging, numpy.mean(lagging), full))
            print(f"| {way} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
