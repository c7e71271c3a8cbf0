#!/usr/bin/env python
"""Times simulwait and its peers in one go, at the paper's size. See docs/performance.md."""

import argparse
import os
from pathlib import Path

PARTS = (
    "training",
    "epoch",
    "ctc-time",
    "ctc-memory",
    "decoding",
    "multipath",
    "scaling",
    "live",
    "talk",
    "pretrained",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data-dir", type=Path, required=True, help="holds {train,dev,test}.{en,ja}")
    add("--out", type=Path, default=Path("runs/benchmark"), help="for data and checkpoints")
    add(
        "--model",
        type=Path,
        help="an LSTM to decode with (default: that of `epoch`; in `live`, the shipped model)",
    )
    add("--device", default="cpu", choices=("cpu", "cuda"), help="default: cpu")
    add("--threads", type=int, default=1, help="CPU threads (default: 1)")
    add("--rounds", type=int, default=20, help="timed updates of each model (default: 20)")
    add("--size", default="", help="size flags for fairseq-train (default: the paper's size)")
    add("--news", type=Path, help="holds test.{en,de}, for `pretrained`")
    add("--only", nargs="+", choices=PARTS, help="default: all parts that have their data")
    args = parser.parse_args()
    chosen = args.only or [part for part in PARTS if args.news or part != "pretrained"]
    if "pretrained" in chosen and not args.news:
        parser.error("`pretrained` needs --news")
    os.environ["OMP_NUM_THREADS"] = str(args.threads)  # before torch is imported
    os.environ["PYTHONWARNINGS"] = "ignore"  # those of fairseq's imports would break up the table

    from benchmarks import ctc_wait, decoding, live, multipath, scaling, training
    from benchmarks.harness import Setup

    from simulwait.core.errors import exit_on_input_error
    from simulwait.models.native.kernels.hardware import describe_hardware
    from simulwait.models.native.loading import SHIPPED

    with exit_on_input_error():
        setup = Setup(args.data_dir, args.out, args.device, args.rounds, args.size.split())
        print(f"{describe_hardware(args.device)}; CPU threads: {args.threads}\n")
        print("| Work | Ours | Peer | Ratio |\n| --- | --- | --- | --- |", flush=True)
        parts = {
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
        if "pretrained" in chosen:
            from benchmarks import pretrained

            parts["pretrained"] = lambda: pretrained.rows(setup, args.news)
        for name in chosen:
            for row in parts[name]():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
