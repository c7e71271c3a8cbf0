"""Ten times the corpus, and ten times the sentence length, against the usual ones."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import simulwait
from benchmarks import training
from benchmarks.harness import Row, Setup, compare, in_new_process, peak_megabytes, prepare, timed
from simulwait.text.files import write_text

_FACTOR = 10
_USUAL_SENTENCES = 500


def _pair(
    work: str, large: tuple[float, float], usual: tuple[float, float], unit: str
) -> list[Row]:
    return [
        compare(work, large[0], usual[0], unit, 2),
        compare("… peak memory", large[1], usual[1], "MB"),
    ]


def _joined(lines: list[str]) -> list[str]:
    return [" ".join(lines[n : n + _FACTOR]) for n in range(0, len(lines), _FACTOR)]


def _prepare(setup: Setup, train: Path, out: Path, *flags: str) -> tuple[float, float]:
    import simulwait.fairseq_plugin  # noqa: F401  # start-up is not timed

    return timed(prepare, train, setup.corpus / "dev", out, *flags)[0], peak_megabytes()


def _translate(
    setup: Setup, model: Path, sources: list[str], by_piece: bool
) -> tuple[float, float]:
    seconds, traces = timed(
        partial(simulwait.load(model, device=setup.device).translate, split=False), sources
    )
    pieces = sum(len(trace.pieces) for trace in traces)
    return 1e3 * seconds / pieces if by_piece else seconds, peak_megabytes()


def rows(setup: Setup, model: Path) -> Iterator[Row]:
    large, long = setup.out / "large", setup.out / "long"
    for language in "en", "ja":
        lines = setup.lines(f"train.{language}")
        write_text(large / f"train.{language}", "\n".join(lines * _FACTOR))
        write_text(long / f"train.{language}", "\n".join(_joined(lines)))
    usual = in_new_process(_prepare, setup, setup.corpus / "train", setup.data)
    yield from _pair(
        "`prepare`, 10× the corpus",
        in_new_process(_prepare, setup, large / "train", large),
        usual,
        "s",
    )
    in_new_process(_prepare, setup, long / "train", long, "--max-length", "1000")

    for arch, flags in ("lstm_waitk", training.WAITK), ("lstm_ctc_wait", training.CTC_WAIT):
        folders = {"usual": setup.data, "the sentence length": long}
        folders |= {"the corpus": large} if arch == "lstm_waitk" else {}
        contenders = {
            name: training.arguments(setup, data, flags) for name, data in folders.items()
        }
        speeds = training.race(contenders, 1 + setup.rounds // _FACTOR)
        costs = {name: (1e3 / speed.tokens, speed.megabytes) for name, speed in speeds.items()}
        for name in list(folders)[1:]:
            yield from _pair(
                f"Training `{arch}`, 10× {name}", costs[name], costs["usual"], "ms a token"
            )

    # No sentence comes twice, since the encoder would share that work.
    unique = list(dict.fromkeys(setup.lines("train.en")))[: _USUAL_SENTENCES * _FACTOR]
    sources = unique[:_USUAL_SENTENCES]
    for work, many, unit in (
        ("Translating 10× the sentences", unique, "s"),
        (
            "Translating 10× the sentence length",
            _joined(unique[: 4 * _USUAL_SENTENCES]),
            "ms a piece",
        ),
    ):
        sides = (
            in_new_process(_translate, setup, model, lines, unit != "s")
            for lines in (many, sources)
        )
        yield from _pair(work, next(sides), next(sides), unit)
