"""A pretrained model's stream, against the usual loop: `generate` on each prefix, under local
agreement. Both translate the same sentences a word at a time."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice, takewhile
from pathlib import Path
from statistics import fmean
from typing import Any

import sacrebleu
import torch
import transformers

import simulwait
from benchmarks.decoding import cost_of_checks
from benchmarks.harness import Row, compare, resident_megabytes, timed
from simulwait.scoring.latency import word_latencies
from simulwait.text.reading import read_lines, read_parallel

MODEL, _PROMPT = "google-t5/t5-small", "translate English to German: "

Written = list[tuple[str, int]]  # each word, and the source words read by then


def _usual(network: Any, tokenizer: Any, words: list[str]) -> Written:
    written: Written = []
    last: list[str] = []
    for read in range(1, len(words) + 1):
        source = tokenizer(_PROMPT + " ".join(words[:read]), return_tensors="pt").input_ids
        forced = tokenizer(" ".join(w for w, _ in written), add_special_tokens=False).input_ids
        start = torch.tensor([[network.config.decoder_start_token_id, *forced]])
        output = network.generate(
            source.to(network.device),
            decoder_input_ids=start.to(network.device),
            max_new_tokens=3 * source.size(1),
        )
        draft = tokenizer.decode(output[0], skip_special_tokens=True).split()
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(draft, last, strict=False))
        safe = draft if read == len(words) else [word for word, _ in pairs]
        written += [(word, read) for word in safe[len(written) :]]
        last = draft
    return written


def _ours(translator: Any, policy: dict[str, float], words: list[str]) -> Written:
    stream = translator.stream(split=False, **policy)
    written = [(unit, n) for n, word in enumerate(words, 1) for unit in stream.push(word)]
    return written + [(unit, len(words)) for unit in stream.finish()]


def _load(name: str, device: str) -> Any:
    return simulwait.load(name, device=device, source_lang="en", target_lang="de")


def rows(news: Path, count: int, model: str, lag: float, device: str) -> Iterator[Row]:
    """On so many sentences, spread over the file. ``model`` is T5-small, or learned from it."""
    sources, references = read_parallel(news / "test.en", news / "test.de")
    pairs = list(zip(sources, references, strict=True))[:: max(1, len(sources) // count)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL).to(device)
    sides = {
        "": partial(_usual, network, tokenizer),
        "`--agree 2`": partial(_ours, _load(MODEL, device), {"agree": 2}),
        f"`--lag {lag:g}`": partial(_ours, _load(model, device), {"lag": lag}),
    }
    turns = [[timed(side, source.split()) for side in sides.values()] for source, _ in pairs]
    words, figures = sum(len(source.split()) for source, _ in pairs), []
    for side in zip(*turns, strict=True):
        texts = [" ".join(word for word, _ in written) for _, written in side]
        lags = [
            word_latencies([read for _, read in written], len(s.split()), len(r.split()))["laal"]
            for (_, written), (s, r) in zip(side, pairs, strict=True)
        ]
        bleu = sacrebleu.corpus_bleu(texts, [[reference for _, reference in pairs]]).score
        figures.append((1e3 * sum(seconds for seconds, _ in side) / words, bleu, fmean(lags)))
    for name, own in list(zip(sides, figures, strict=True))[1:]:
        works = f"A word of T5-small under {name}, against the usual loop", "Its BLEU", "Its LAAL"
        for work, unit, ours, peer in zip(works, ("ms", "", "words"), own, figures[0], strict=True):
            yield compare(work, ours, peer, unit, 2)
    lines = [source for source, _ in pairs]
    yield cost_of_checks("T5-small", partial(_load, model, device), lines, lag=lag)


def memory(news: Path, model: str, lag: float, device: str) -> Iterator[Row]:
    stream, sizes = _load(model, device).stream(lag=lag), []
    for word in islice(cycle(" ".join(read_lines(news / "test.en")).split()), 10_000):
        stream.push(word)
        stream.pop_sentences()
        sizes.append(resident_megabytes())
    work = "A stream's memory over 10,000 words, against its first 2,000"
    yield compare(work, max(sizes), max(sizes[:2000]), "MB")
