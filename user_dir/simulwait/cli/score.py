"""Score translations: BLEU, chrF and RIBES, and from a log their latency too."""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulwait.core.errors import InputError
from simulwait.text import reading

_LINES = {
    "bleu": "BLEU           {bleu:6.2f}  {bleu_signature}",
    "chrf": "chrF           {chrf:6.2f}  {chrf_signature}",
    "ribes": "RIBES          {ribes:6.2f}",
    "comet": "COMET          {comet:6.2f}",
    "al": "AL             {al:6.2f}  source {source}s, against target {target_unit}s",
    "laal": "LAAL           {laal:6.2f}  source {source}s",
    "yaal": "YAAL           {yaal:6.2f}  source {source}s, of what came before a sentence's end",
    "dal": "DAL            {dal:6.2f}  source {source}s",
    "atd": "ATD            {atd:6.2f}  steps, one for each source {source} or target {target_unit}",
    "ap": "AP             {ap:6.2f}",
    "latency_mean": "latency        {latency_mean:6.2f}  ± {latency_sd:.2f} pieces (the paper's)",
    "waits": "<wait>s        {waits:6.2f}  a sentence, and {repeats:.2f} repeats",
    "waited_to_end": "waited to end  {waited_to_end:6.1%}  of the sentences",
    "silent_to_end": "silent to end  {silent_to_end:6.1%}  showed no {target_unit} before the end",
}
_SPEECH_LINES = {
    **{name: _LINES[name] for name in ("bleu", "chrf", "ribes", "comet")},
    **{
        name: f"{label:<14}{{{name}:7.0f}}  ms"
        for name, label in {"al": "AL", "laal": "LAAL", "yaal": "YAAL", "dal": "DAL"}.items()
    },
    "ca_laal": "LAAL          {ca_laal:7.0f}  ms with computing",
    "ca_yaal": "YAAL          {ca_yaal:7.0f}  ms with computing",
    "long_yaal": "LongYAAL      {long_yaal:7.0f}  ms",
    "ca_long_yaal": "LongYAAL      {ca_long_yaal:7.0f}  ms with computing",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags of `simulwait score`."""
    scored = parser.add_mutually_exclusive_group(required=True)
    scored.add_argument("--hypothesis", type=Path, metavar="FILE", help="a translation a line")
    scored.add_argument(
        "--log",
        type=Path,
        metavar="FILE",
        help="SimulEval's instances.log or folder, or the jsonl of `translate` or `subtitle`",
    )
    add = parser.add_argument
    add("--reference", type=Path, metavar="FILE", help="a reference a line; a log may have its own")
    add(
        "--tokenize",
        metavar="NAME",
        help="13a, intl, ja-mecab, zh, char, or none (default: what suits the references)",
    )
    add(
        "--latency-unit",
        choices=("word", "char", "piece"),
        help="what a log's latency counts; piece holds for the source too (default: word, or char "
        "for a target without spaces)",
    )
    add("--segments", type=Path, metavar="YAML", help="for whole talks: each reference's time")
    add("--comet", type=Path, metavar="SOURCE", help="also COMET, with a source for each reference")
    add("--json", action="store_true", help="print one JSON object, unrounded")


def _quality(args: argparse.Namespace, said: list[str], meant: list[str]) -> dict[str, Any]:
    from simulwait.scoring.quality import Quality

    return Quality(said, meant, args.tokenize).scores() | _comet(args, said, meant)


def _comet(args: argparse.Namespace, said: list[str], meant: list[str]) -> dict[str, Any]:
    from simulwait.scoring.comet import comet

    if not args.comet:
        return {}
    return {"comet": comet(reading.lines_for(args.comet, len(said)), said, meant)}


def _references(args: argparse.Namespace, own: list[str | None]) -> list[str]:
    if args.reference:
        return reading.lines_for(args.reference, len(own))
    if None in own:
        raise InputError(f"{args.log}: has no references; give them with --reference")
    return list(map(str, own))


def _of_speech(args: argparse.Namespace, path: Path) -> dict[str, Any]:
    from simulwait.scoring import talks

    unit = talks.target_unit(log := talks.read_speech_log(path), path)
    references = reading.read_lines(args.reference) if args.reference else []
    if args.segments:
        if not args.reference:
            raise InputError("--segments needs --reference")
        said, latencies = talks.resegmented(log, unit, references, args.segments)
        references = references[: len(said)]
    elif any(references[len(log) :]):
        raise InputError(
            f"{path}: has fewer lines than references; for whole talks give --segments"
        )
    else:
        references = _references(args, [spoken.reference for spoken in log])
        log = [s._replace(reference=line) for s, line in zip(log, references, strict=True)]
        said, latencies = [s.prediction for s in log], talks.sentence_latencies(log, unit)
    about = {"sentences": len(said), "target_unit": unit, "latency_unit": "ms"}
    return _quality(args, said, references) | about | latencies


def _scores(args: argparse.Namespace) -> dict[str, Any]:
    from simulwait.scoring.logs import log_file, read_log
    from simulwait.scoring.summary import Summary
    from simulwait.scoring.talks import is_of_speech

    is_speech = args.log and is_of_speech(log_file(args.log))
    if args.latency_unit and (is_speech or not args.log):
        raise InputError("--latency-unit needs the --log of a translated text")
    if is_speech:
        return _of_speech(args, log_file(args.log))
    if args.segments:
        raise InputError("--segments needs the --log of `simulwait subtitle`")
    if args.hypothesis:
        if not args.reference:
            raise InputError("--hypothesis needs --reference")
        return _quality(args, *reading.read_parallel(args.hypothesis, args.reference))
    traces = read_log(args.log)
    references = _references(args, [trace.reference for trace in traces])
    traces = [replace(t, reference=line) for t, line in zip(traces, references, strict=True)]
    return Summary(traces, args.tokenize, args.latency_unit).scores() | _comet(
        args, [t.text for t in traces], references
    )


def main(args: argparse.Namespace) -> None:
    """Runs `simulwait score`."""
    scores = _scores(args)
    if args.json:
        print(json.dumps(scores))
    else:
        lines = _SPEECH_LINES if "latency_unit" in scores else _LINES
        scores["source"] = "piece" if args.latency_unit == "piece" else "word"
        print("\n".join(line.format(**scores) for key, line in lines.items() if key in scores))
