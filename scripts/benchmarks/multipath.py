"""The multipath backbones, streaming long sentences beside fairseq's wait-k Transformer.

Under wait-k a step's cost does not depend on what was learned, so the models are barely trained.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import simulwait
from benchmarks.decoding import Writing, in_turns
from benchmarks.harness import Row, Setup, compare, in_new_process
from benchmarks.training import PLUGIN, trained
from simulwait.translation.translator import Translator

_WORDS = 50
_MODELS = {
    "transformer_multipath": "--arch transformer_multipath --waitk 3",
    "lstm_multipath": "--arch lstm_multipath --waitk 3",
    # As large as transformer_multipath.
    "peer": "--arch transformer_monotonic --simul-type waitk --waitk-lagging 3 "
    "--encoder-embed-dim 256 --encoder-ffn-embed-dim 512 --encoder-layers 3 --decoder-layers 3 "
    "--encoder-attention-heads 4 --decoder-attention-heads 4",
}


def rows(setup: Setup) -> Iterator[Row]:
    models = {n: trained(setup, n, f"{PLUGIN} {f} --max-update 1") for n, f in _MODELS.items()}
    bundle = setup.out / f"half-{setup.device}"
    if not bundle.exists():
        export = "export", models["transformer_multipath"], "--half", "--out", bundle
        subprocess.run(
            [sys.executable, "-m", "simulwait.cli", *export], stdout=sys.stderr, check=True
        )
    models["transformer_multipath --half"] = bundle
    yield from in_new_process(_streaming, setup, models)


def _streaming(setup: Setup, models: dict[str, Path]) -> list[Row]:
    words = " ".join(setup.lines("test.en")).split()[:_WORDS]

    def stream(translator: Translator) -> int:
        live = translator.stream(split=False, checks=False)
        for word in words:
            live.push(word)
        return len(live.trace.pieces)

    loaded = {n: simulwait.load(m, device=setup.device).model for n, m in models.items()}
    work = {n: partial(stream, Translator(Writing(model))) for n, model in loaded.items()}
    speed = {n: _WORDS / s for n, s in zip(work, in_turns(*work.values()), strict=True)}
    peer, written = speed.pop("peer"), work["peer"]()
    return [
        compare(
            f"Streaming {_WORDS} words with `{name}`, against fairseq's wait-k "
            f"({work[name]()} and {written} pieces written)",
            ours,
            peer,
            "words/s",
        )
        for name, ours in speed.items()
    ]
