"""Translation, batched and streamed. Loading the model is never timed."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import torch

import simulwait
from benchmarks.harness import Row, Setup, compare, in_new_process, peak_megabytes, timed
from simulwait.core.model import Model, Prediction, Prefix
from simulwait.networks.checkpoint import build_model, read_checkpoint
from simulwait.networks.loading import as_backbone
from simulwait.networks.model import NativeModel
from simulwait.policies.waitk import ENDLESS
from simulwait.scoring.quality import Quality
from simulwait.text.symbols import CONTROL_TOKENS
from simulwait.translation.translator import Translator

_REPEATS = 5


def rows(setup: Setup, model: Path) -> Iterator[Row]:
    for part in _batched, _under_simuleval, _streaming, _small_weights:
        yield from in_new_process(part, setup, model)
    yield in_new_process(_checks, setup)
    ours, peer = (in_new_process(_memory, setup, model, peer) for peer in (False, True))
    yield compare("Peak memory in batched translation, against fairseq's", ours, peer, "MB")


def in_turns(*contenders: Callable[[], Any]) -> list[float]:
    """The median seconds of each."""
    times = [[timed(work)[0] for work in contenders] for _ in range(_REPEATS)]
    return [median(column) for column in zip(*times, strict=True)]


def cost_of_checks(
    name: str, load: Callable[[], Translator], lines: list[str], **options: Any
) -> Row:
    """The two sides take turns at each line, and have a translator each, so they share no cache."""
    translators, seconds = (load(), load()), [0.0, 0.0]
    for turn, line in enumerate([lines[0], *lines]):
        for checks in (False, True) if turn % 2 else (True, False):
            start, stream = (
                time.process_time(),
                translators[checks].stream(checks=checks, **options),
            )
            for word in line.split():
                stream.push(word)
            stream.finish()
            seconds[checks] += (time.process_time() - start) * bool(turn)  # The first warms up.
    bare, checked = (1e3 * own / len(" ".join(lines).split()) for own in seconds)
    return compare(f"A word of {name} with the checks, against without", checked, bare, "CPU ms", 2)


def _checks(setup: Setup) -> Row:
    load = partial(simulwait.load, device=setup.device)
    return cost_of_checks("the shipped model", load, setup.lines("test.en")[:50])


class Writing:
    """A model that does all its work, and then always has a new piece to write. Otherwise it would
    want to end long before a long source does, and the decoder would only read on."""

    def __init__(self, inner: Model) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        prediction = self._inner.predict(prefixes)
        prediction.logits[:, CONTROL_TOKENS + len(prefixes[0].target)] = 1e4
        return prediction


def _weights(setup: Setup, model: Path) -> tuple[Any, Any]:
    card, state = read_checkpoint(model)
    return build_model(card, state, model).to(setup.device).eval().requires_grad_(False), card


def _peer(setup: Setup, model: Path) -> Callable[[], list[str]]:
    from benchmarks.peers import fairseq_generate

    return fairseq_generate(*_weights(setup, model), setup.lines("test.en"))


def _batched(setup: Setup, model: Path) -> list[Row]:
    translator, sources = simulwait.load(model, device=setup.device), setup.lines("test.en")
    generate = _peer(setup, model)
    whole = translator.translate(sources, waitk=ENDLESS, split=False, checks=False)
    equal = sum(trace.text == text for trace, text in zip(whole, generate(), strict=True))
    translate = partial(translator.translate, sources, checks=False)
    ours, peer = (len(sources) / seconds for seconds in in_turns(translate, generate))
    work = "Batched wait-k, against fairseq's greedy generator"
    work += f" (as full sentences, {equal} of {len(sources)} are equal)"
    return [compare(work, ours, peer, "sentences/s")]


def _memory(setup: Setup, model: Path, peer: bool) -> float:
    if peer:
        _peer(setup, model)()
    else:
        simulwait.load(model, device=setup.device).translate(setup.lines("test.en"))
    return peak_megabytes()


def _under_simuleval(setup: Setup, model: Path) -> list[Row]:
    from simuleval.evaluator import build_evaluator
    from simuleval.utils.agent import build_system_args

    logging.disable(logging.WARNING)
    sys.argv[1:] = ["--agent-class", "simulwait.agent.Agent", "--model", str(model)]
    sys.argv += [
        "--source",
        str(setup.corpus / "test.en"),
        "--target",
        str(setup.corpus / "test.ja"),
    ]
    sys.argv += ["--device", setup.device, "--no-progress-bar", "--no-scoring"]
    agent, args = build_system_args()
    evaluator, sources = build_evaluator(args), setup.lines("test.en")
    translate = partial(simulwait.load(model, device=setup.device).translate, sources)
    with redirect_stdout(sys.stderr):
        before, peer, after = in_turns(translate)[0], timed(evaluator, agent)[0], timed(translate)
    pairs = zip(after[1], evaluator.instances.values(), strict=True)
    equal = sum((a.prediction, a.delays) == (b.prediction, b.delays) for a, b in pairs)
    work = f"The same, against our agent under SimulEval ({equal} of {len(sources)} are equal)"
    return [
        compare(work, 2 * len(sources) / (before + after[0]), len(sources) / peer, "sentences/s", 1)
    ]


def _streaming(setup: Setup, model: Path) -> list[Row]:
    from benchmarks.peers import Rereading

    lstm, card = _weights(setup, model)
    backbones = as_backbone(lstm), Rereading(lstm)
    models = [NativeModel(card, backbone, torch.device(setup.device)) for backbone in backbones]
    words = " ".join(setup.lines("test.en")).split()
    words = [word for word in words if len(card.source.pieces(word)) == 1][:103]
    times = torch.zeros(_REPEATS, 2, len(words))
    for turn in range(_REPEATS):
        for side, contender in enumerate(models):
            stream = Translator(Writing(contender)).stream(split=False, checks=False)
            times[turn, side] = torch.tensor([timed(stream.push, word)[0] for word in words])

    def at(side: int, word: int) -> float:
        return 1e3 * float(times[:, side, word - 3 : word + 2].median())

    work = "Streaming at word 50, against encoding the prefix again"
    return [
        compare(work, 1e3 / at(0, 50), 1e3 / at(1, 50), "words/s"),
        compare("Our time at word 100, against word 10", at(0, 100), at(0, 10), "ms", 2),
    ]


def _small_weights(setup: Setup, model: Path) -> list[Row]:
    has_int8 = setup.device == "cpu" and find_spec("onnx") is not None
    kinds = ["fp32", "bf16", *["int8"] * has_int8]
    translators = [simulwait.load(model, device=setup.device, weights=kind) for kind in kinds]
    sources, references = (setup.lines(f"dev.{x}") + setup.lines(f"test.{x}") for x in ("en", "ja"))
    sample = [source.split() for source in sources[:20]]

    def stream_all(translator: Translator) -> None:
        for words in sample:
            stream = translator.stream()
            for word in words:
                stream.push(word)
            stream.finish()

    seconds = in_turns(*(partial(stream_all, translator) for translator in translators))
    speed = [sum(map(len, sample)) / s for s in seconds]
    texts = ([trace.text for trace in t.translate(sources)] for t in translators)
    bleu = [float(Quality(said, references, "none").scores()["bleu"]) for said in texts]
    found = []
    for n, kind in enumerate(kinds[1:], 1):
        found.append(
            compare(f"Streaming with {kind} weights, against fp32", speed[n], speed[0], "words/s")
        )
        found.append(compare("… on dev and test", bleu[n], bleu[0], "BLEU", 2))
    return found
