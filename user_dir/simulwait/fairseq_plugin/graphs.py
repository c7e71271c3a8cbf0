"""``--cuda-graphs``: a batch's forward and backward passes as one launch.

A small model leaves a GPU waiting for Python, which launches thousands of tiny kernels for each
batch. A graph records them once for a shape of batch, and replays them for every later one.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from simulwait.text.symbols import PAD

Sample = dict[str, Any]
Loss = tuple[Tensor, int, dict[str, Any]]  # what a criterion returns

_LENGTH_STEP = 4  # sentences are padded to a multiple of this, so that shapes are few
_MOST_GRAPHS = 256  # batches of further shapes run the plain way


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    log: dict[str, Tensor]


def _tensors(sample: Sample) -> list[Tensor]:
    inputs = sample["net_input"]
    sentences = inputs["src_tokens"], inputs["prev_output_tokens"], sample["target"]
    padded = (functional.pad(s, (0, -s.size(1) % _LENGTH_STEP), value=PAD) for s in sentences)
    return [*padded, inputs["src_lengths"].clone()]


def _holding(sample: Sample, tensors: list[Tensor]) -> Sample:
    source, previous, target, lengths = tensors
    inputs = {"src_tokens": source, "src_lengths": lengths, "prev_output_tokens": previous}
    return sample | {"net_input": inputs, "target": target}


class GraphedSteps:
    """``loss_of`` is a cross-entropy criterion's work. It must never ask the GPU for a value."""

    def __init__(
        self, loss_of: Callable[[Sample], Loss], parameters: Iterable[Tensor], per_sentence: bool
    ) -> None:
        self._loss_of, self._per_sentence = loss_of, per_sentence
        self._parameters = [p for p in parameters if p.requires_grad]
        self._gradients = [torch.zeros_like(p) for p in self._parameters]
        self._graphs: dict[tuple[torch.Size, ...], _Graph] = {}
        self._stream, self._memory = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def __call__(self, sample: Sample) -> Loss:
        """Adds the batch's gradients to the parameters', as ``backward`` would."""
        tensors = _tensors(sample)
        shape = tuple(t.shape for t in tensors)
        if shape not in self._graphs and len(self._graphs) < _MOST_GRAPHS:
            self._graphs[shape] = self._record(sample, tensors)
        if self._parameters[0].grad is None:  # an update's first batch
            torch._foreach_zero_(self._gradients)
            for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
                parameter.grad = gradient
        if recorded := self._graphs.get(shape):
            torch._foreach_copy_(recorded.inputs, tensors)
            recorded.graph.replay()
            # The graphs share their memory, so the next replay overwrites these.
            log = {name: value.clone() for name, value in recorded.log.items()}
        else:
            log = self._step(sample, self._gradients)
        counts = {"ntokens": sample["ntokens"], "nsentences": len(sample["target"])}
        size = counts["nsentences" if self._per_sentence else "ntokens"]
        return log["loss"], size, {**log, **counts, "sample_size": size}

    def _step(self, sample: Sample, totals: list[Tensor] | None) -> dict[str, Tensor]:
        loss, _, log = self._loss_of(sample)
        gradients = torch.autograd.grad(loss, self._parameters)
        if totals:
            torch._foreach_add_(totals, gradients)
        return {name: value for name, value in log.items() if isinstance(value, Tensor)}

    def _record(self, sample: Sample, inputs: list[Tensor]) -> _Graph:
        graph, sample = torch.cuda.CUDAGraph(), _holding(sample, inputs)
        # Recording uses up no random numbers, so a resumed run makes the same updates.
        with torch.random.fork_rng([inputs[0].device]):
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._step(sample, None)  # cuDNN and cuBLAS set themselves up for the shape
            # fairseq's loader pins memory in another thread meanwhile.
            with torch.cuda.graph(graph, self._memory, self._stream, "thread_local"):
                log = self._step(sample, self._gradients)
        return _Graph(graph, inputs, log)
