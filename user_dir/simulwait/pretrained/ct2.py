"""The ``Engine`` on CTranslate2."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy
import torch
from torch import Tensor

from simulwait.pretrained.engine import (
    Continuation,
    Request,
    by_size,
    end_tokens,
    run_batches,
)
from simulwait.pretrained.hub import Files

_BATCH = 32
_LOGITS = 2**26  # the most numbers that one batch may return


class _Output(NamedTuple):
    """What CTranslate2 returns for the new pieces."""

    pieces: list[int]
    logits: Sequence[Any] = ()
    attention: Sequence[list[float]] = ()


def _stacked(views: Sequence[Any]) -> Tensor:
    floats = [view.to(ctranslate2.DataType.float32) for view in views]
    on_cpu = [view.to_device(ctranslate2.Device.cpu) for view in floats]
    return torch.from_numpy(numpy.stack([numpy.asarray(view) for view in on_cpu]))


class _Ct2:
    network_class: Any

    def __init__(
        self, files: Files, folder: Path, device: torch.device, compute_type: str, threads: int
    ) -> None:
        self._tokenizer, self._ends = files.tokenizer, end_tokens(files.generation)
        self._config, self._ban = files.config.get_text_config(), files.ban
        # The conversion has dropped Marian's <pad>.
        dropped = self._config.pad_token_id if self._config.model_type == "marian" else None
        self._banned = [self._names([piece]) for piece in files.banned if piece != dropped]
        self._network = self.network_class(
            str(folder),
            device.type,
            device_index=device.index or 0,
            compute_type=compute_type,
            intra_threads=threads,
        )

    def _call(self, batch: list[Request], beam: int, detailed: bool) -> list[_Output]:
        raise NotImplementedError

    def _score(self, request: Request, pieces: list[int]) -> list[float]:
        """The log-probabilities of ``pieces`` after the request's."""
        raise NotImplementedError

    def _names(self, *parts: Sequence[int]) -> list[str]:
        raise NotImplementedError

    def _batches(self, requests: list[Request], beam: int, detailed: bool) -> Iterator[list[int]]:
        """A beam's result depends on where it is stopped, so it is not batched with others."""
        lengths = [len(request.target) + request.steps for request in requests]
        steps = _LOGITS / self._config.vocab_size if detailed else math.inf
        return by_size(lengths, _BATCH if beam == 1 else 1, steps)

    def extend(self, requests: Sequence[Request], beam: int, detailed: bool) -> list[Continuation]:
        def run(batch: list[Request]) -> Iterator[Continuation]:
            outputs = self._call(batch, beam, detailed)
            return map(partial(self._continuation, detailed=detailed), batch, outputs)

        requests = [request.at_once() for request in requests]
        return run_batches(run, requests, self._batches(requests, beam, detailed))

    def _continuation(self, request: Request, output: _Output, detailed: bool) -> Continuation:
        pieces = output.pieces[: request.steps]
        if not detailed:
            return Continuation(pieces, [], None)
        if output.logits:
            scores = self._ban(_stacked(output.logits[: len(pieces)])).log_softmax(dim=1)
            log_probs = scores[range(len(pieces)), pieces].tolist()
        else:  # A beam search returns no logits.
            log_probs = self._score(request, pieces)
        weights = torch.tensor(output.attention[: len(pieces)]) if output.attention else None
        return Continuation(pieces, log_probs, weights)

    def logits(self, requests: Sequence[Request]) -> Tensor:
        def run(batch: list[Request]) -> Tensor:
            return _stacked([output.logits[0] for output in self._call(batch, 1, True)])

        requests = [request._replace(steps=1) for request in requests]
        return self._ban(torch.stack(run_batches(run, requests, self._batches(requests, 1, True))))


class EncoderDecoder(_Ct2):
    """The ``Engine`` for an encoder-decoder on CTranslate2."""

    attends, network_class = True, ctranslate2.Translator

    def _names(self, *parts: Sequence[int]) -> list[str]:
        return [str(piece) for part in parts for piece in part]

    def _call(self, batch: list[Request], beam: int, detailed: bool) -> list[_Output]:
        results = self._network.translate_batch(
            [self._names(request.source) for request in batch],
            [self._names(request.target) for request in batch],
            beam_size=beam,
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=max(len(request.target) + request.steps for request in batch),
            end_token=self._names(self._ends),
            suppress_sequences=self._banned,
            return_end_token=True,
            return_logits_vocab=detailed and beam == 1,
            return_attention=detailed,
        )
        outputs = []
        for request, result in zip(batch, results, strict=True):
            new = slice(len(request.target), None)
            logits = result.logits[0][new] if detailed and beam == 1 else ()
            attention = result.attention[0][new] if detailed else ()
            outputs.append(_Output(list(map(int, result.hypotheses[0][new])), logits, attention))
        return outputs

    def _score(self, request: Request, pieces: list[int]) -> list[float]:
        source, target = self._names(request.source), self._names(request.target, pieces)
        (result,) = self._network.score_batch([source], [target], max_input_length=0)
        return list(result.log_probs[len(request.target) : len(target)])


class DecoderOnly(_Ct2):
    """The ``Engine`` for a language model on CTranslate2."""

    attends, network_class = False, ctranslate2.Generator

    def _names(self, *parts: Sequence[int]) -> list[str]:
        return list(self._tokenizer.convert_ids_to_tokens([n for part in parts for n in part]))

    def _call(self, batch: list[Request], beam: int, detailed: bool) -> list[_Output]:
        with_logits = detailed and beam == 1
        results = self._network.generate_batch(
            [self._names(request.source, request.target) for request in batch],
            beam_size=beam,
            max_length=max(request.steps for request in batch),
            end_token=self._ends,
            suppress_sequences=self._banned,
            return_end_token=True,
            include_prompt_in_result=False,
            return_logits_vocab=with_logits,
        )
        return [
            _Output(r.sequences_ids[0], r.logits[0][-len(r.sequences[0]) :] if with_logits else ())
            for r in results
        ]

    def _score(self, request: Request, pieces: list[int]) -> list[float]:
        text = self._names(request.source, request.target, pieces)
        (result,) = self._network.score_batch([text], max_input_length=0)
        return list(result.log_probs[-len(pieces) :])
