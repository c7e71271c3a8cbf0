#!/usr/bin/env python
"""Times simulwait and its peers in one go. See docs/performance.md."""

import argparse
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

PARTS = {  # by the flag that gives their data
    "data-dir": "training epoch ctc-time ctc-memory decoding multipath scaling live talk",
    "news": "pretrained pretrained-memory lora",
    "speech": "cascade curve recognition hour room",
}
NEEDS = {part: flag for flag, parts in PARTS.items() for part in parts.split()}

Parts = dict[str, Callable[[], Iterable[Any]]]


def _trained(args: argparse.Namespace) -> Parts:
    from benchmarks import ctc_wait, decoding, live, multipath, scaling, training
    from benchmarks.harness import Setup

    from simulwait.networks.loading import SHIPPED

    setup = Setup(args.data_dir, args.out, args.device, args.rounds, args.size.split())
    return {
        "training": lambda: training.speeds(setup),
        "epoch": lambda: training.losses(setup),
        "ctc-time": lambda: ctc_wait.whole_training(setup),
        "ctc-memory": lambda: ctc_wait.memory(setup),
        "decoding": lambda: decoding.rows(setup, args.model or training.one_epoch(setup)),
        "multipath": lambda: multipath.rows(setup),
        "scaling": lambda: scaling.rows(setup, args.model or training.one_epoch(setup)),
        "live": lambda: live.rows(setup, args.model or SHIPPED),
        "talk": lambda: live.long_talk(setup, args.model or SHIPPED),
    }


def _pretrained(args: argparse.Namespace) -> Parts:
    from benchmarks import learning, pretrained

    ours = args.translator, args.lag, args.device
    return {
        "pretrained": lambda: pretrained.rows(args.news, args.rounds, *ours),
        "pretrained-memory": lambda: pretrained.memory(args.news, *ours),
        "lora": lambda: learning.memory(args.news, args.rounds, args.device),
    }


def _speech(args: argparse.Namespace) -> Parts:
    from benchmarks import curve, room, speech

    ours = args.translator, args.lag, args.device
    return {
        "cascade": lambda: speech.cascade(args.speech, *ours),
        "curve": lambda: curve.rows(args.speech, args.translator, args.device),
        "recognition": lambda: speech.recognition(args.speech, args.device),
        "hour": lambda: speech.hour(args.speech, *ours),
        "room": lambda: room.rows(args.speech, *ours, args.seconds, args.listeners),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data-dir", type=Path, help="holds {train,dev,test}.{en,ja}")
    add("--news", type=Path, help="holds test.{en,de}")
    add("--speech", type=Path, help="holds recordings, each with its transcript as a .txt file")
    add("--out", type=Path, default=Path("runs/benchmark"), help="for data and checkpoints")
    add(
        "--model",
        type=Path,
        help="an LSTM to decode with (default: that of `epoch`; in `live`, the shipped model)",
    )
    add("--translator", default="google-t5/t5-small", help="or a folder that `learn` made of it")
    add("--lag", type=float, default=3, help="of that translator (default: 3)")
    add("--device", default="cpu", choices=("cpu", "cuda"), help="default: cpu")
    add("--threads", type=int, default=1, help="CPU threads (default: 1)")
    add("--rounds", type=int, default=20, help="timed updates, or sentences of news (default: 20)")
    add("--seconds", type=float, default=50, help="of each of a room's two talks (default: 50)")
    add("--listeners", type=int, default=1000, help="of the full room (default: 1000)")
    add("--size", default="", help="size flags for fairseq-train (default: the paper's size)")
    add("--only", nargs="+", choices=NEEDS, help="default: all parts that have their data")
    args = parser.parse_args()
    given = [flag for flag in PARTS if vars(args)[flag.replace("-", "_")]]
    if not (chosen := args.only or [part for part, flag in NEEDS.items() if flag in given]):
        parser.error(f"give one of --{', --'.join(PARTS)}")
    for part in chosen:
        if NEEDS[part] not in given:
            parser.error(f"`{part}` needs --{NEEDS[part]}")
    os.environ["OMP_NUM_THREADS"] = str(args.threads)  # before torch is imported
    os.environ["PYTHONWARNINGS"] = "ignore"  # fairseq's warnings would break up the table.

    from simulwait.core.errors import exit_on_input_error
    from simulwait.networks.kernels.hardware import describe_hardware

    groups = dict(zip(PARTS, (_trained, _pretrained, _speech), strict=True))
    with exit_on_input_error():
        print(f"{describe_hardware(args.device)}; CPU threads: {args.threads}\n")
        print("| Work | Ours | Peer | Ratio |\n| --- | --- | --- | --- |", flush=True)
        for part in chosen:
            for row in groups[NEEDS[part]](args)[part]():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
