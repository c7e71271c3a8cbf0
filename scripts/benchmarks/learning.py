"""The peak memory of `simulwait learn` on T5-base, with adapters and without."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import simulwait
from benchmarks.harness import Row, compare, in_new_process, peak_megabytes
from simulwait import cli
from simulwait.text.reading import read_lines

_MODEL, _RANK = "google-t5/t5-base", 8
_LINES = 130  # so many that each stage has a full batch


def _peak(text: Path, out: Path, flags: str) -> float:
    command = f"learn --model {_MODEL} --source-lang en --target-lang de {flags}".split()
    with redirect_stdout(sys.stderr):
        cli.main([*command, "--text", str(text), "--out", str(out)])
    return peak_megabytes()


def memory(news: Path, updates: int, device: str) -> Iterator[Row]:
    lines = read_lines(news / "test.en")
    with tempfile.TemporaryDirectory() as name:
        folder, flags = Path(name), f"--updates {updates} --device {device}"
        (text := folder / "text").write_text("\n".join(lines[:_LINES]), "utf-8")
        lora = in_new_process(_peak, text, folder / "lora", f"{flags} --lora {_RANK}")
        (trace,) = simulwait.load(folder / "lora", device=device).translate(lines[-1:])
        print(trace.text, file=sys.stderr)
        whole = in_new_process(_peak, text, folder / "whole", flags)
    yield compare(f"Peak memory of `learn --lora {_RANK}`, against whole tuning", lora, whole, "MB")
