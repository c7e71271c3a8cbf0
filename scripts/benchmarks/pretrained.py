"""A pretrained model's stream, against the usual loop: `generate` on each prefix, under local
agreement. Both translate the same sentences a word at a time."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from statistics import fmean
from typing import Any

import sacrebleu
import torch
import transformers

import simulwait
from benchmarks.harness import Row, Setup, compare, timed
from simulwait.scoring.latency import word_latencies
from simulwait.text.reading import read_parallel

_MODEL, _PROMPT = "google-t5/t5-small", "translate English to German: "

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


def _ours(translator: Any, words: list[str]) -> Written:
    stream = translator.stream(alignatt=2, split=False)
    written = [(unit, n) for n, word in enumerate(words, 1) for unit in stream.push(word)]
    return written + [(unit, len(words)) for unit in stream.finish()]


def rows(setup: Setup, news: Path) -> Iterator[Row]:
    """``--rounds`` sentences, spread over the file."""
    sources, references = read_parallel(news / "test.en", news / "test.de")
    pairs = list(zip(sources, references, strict=True))[:: max(1, len(sources) // setup.rounds)]
    translator = simulwait.load(_MODEL, device=setup.device, source_lang="en", target_lang="de")
    tokenizer = transformers.AutoTokenizer.from_pretrained(_MODEL)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(_MODEL).to(setup.device)
    turns = [
        (timed(_ours, translator, s.split()), timed(_usual, network, tokenizer, s.split()))
        for s, _ in pairs
    ]
    words, figures = sum(len(source.split()) for source, _ in pairs), []
    for side in zip(*turns, strict=True):
        texts = [" ".join(word for word, _ in written) for _, written in side]
        lags = [
            word_latencies([read for _, read in written], len(s.split()), len(r.split()))["laal"]
            for (_, written), (s, r) in zip(side, pairs, strict=True)
        ]
        bleu = sacrebleu.corpus_bleu(texts, [[reference for _, reference in pairs]]).score
        figures.append((1e3 * sum(seconds for seconds, _ in side) / words, bleu, fmean(lags)))
    works = (
        "A word of T5-small under `--alignatt 2`, against the usual loop",
        "Its BLEU",
        "Its LAAL",
    )
    for work, unit, ours, peer in zip(works, ("ms", "", "words"), *figures, strict=True):
        yield compare(work, ours, peer, unit, 1)
