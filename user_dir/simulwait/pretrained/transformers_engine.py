"""The ``Engine`` on transformers: the forced pieces in one pass, then a step for each new one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from simulwait.networks.kernels.int8 import int8_product
from simulwait.pretrained.engine import (
    Alignment,
    Choice,
    Continuation,
    Request,
    by_size,
    choose,
    end_tokens,
    run_batches,
)
from simulwait.pretrained.hub import Files
from simulwait.pretrained.steps import (
    EncoderDecoderSteps,
    LanguageModelSteps,
    PromptCache,
    takes_padding,
)

_BATCH, _BATCH_PIECES = 64, 4096


class _Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        bias = None if linear.bias is None else linear.bias.float()
        self._product = int8_product(linear.weight.float(), bias, bounded=False)
        self.weight = torch.empty(0)  # Some networks read its type.

    def forward(self, x: Tensor) -> Tensor:
        return self._product(x.reshape(-1, x.size(-1))).view(*x.shape[:-1], -1)


def _quantised(module: nn.Module) -> Any:
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, _Int8Linear(child))
        else:
            _quantised(child)
    return module


@torch.inference_mode()
def _heads(network: Any) -> tuple[int, int]:
    """How many layers attend to the source, and with how many heads. Each family's configuration
    has its own names for these."""
    ids, has_encoder = (
        torch.zeros(1, 1).long().to(network.device),
        network.config.is_encoder_decoder,
    )
    output = network(
        ids, **{"decoder_input_ids": ids} if has_encoder else {}, output_attentions=True
    )
    layers = output.cross_attentions if has_encoder else output.attentions
    return len(layers), layers[0].size(1)


class Transformers:
    """The ``Engine`` on transformers.

    A language model gives attention only if it is told its ``alignment``.
    """

    def __init__(
        self,
        files: Files,
        device: torch.device,
        kind: str,
        threads: int,
        alignment: Alignment | None = None,
    ) -> None:
        torch.set_num_threads(threads)
        self._has_encoder = files.config.is_encoder_decoder
        self.attends = self._has_encoder or alignment is not None
        options = {"attn_implementation": "eager"} if self.attends else {}
        if kind == "int8":
            network = _quantised(files.weights(dtype="auto", **options)).float()
            # The new output layer lacks the old one's hook.
            network.get_output_embeddings().register_forward_hook(lambda _, x, y: files.ban(y))
        else:
            network = files.weights(dtype=getattr(torch, kind), **options)
        self._network = network.to(device)
        # Only the last position's logits are ever wanted.
        network.get_output_embeddings().register_forward_pre_hook(lambda _, x: x[0][:, -1:])
        self._ends = end_tokens(files.generation)
        self._first = files.generation.decoder_start_token_id
        # The model's settings for sampling and penalties are dropped, as on the other engines.
        network.generation_config = transformers.GenerationConfig(
            eos_token_id=self._ends, pad_token_id=self._ends[0], decoder_start_token_id=self._first
        )
        is_padded = not self._has_encoder and takes_padding(network)
        self._prompts = PromptCache(network) if is_padded else None
        self._heads = (alignment or Alignment()).weights(*_heads(network)) if self.attends else None

    def _given(self, request: Request) -> list[int]:
        return [*([self._first] if self._has_encoder else request.source), *request.target]

    def _steps(self, batch: list[Request], detailed: bool) -> Any:
        heads = self._heads if detailed else None
        if self._has_encoder:
            return EncoderDecoderSteps(self._network, [request.source for request in batch], heads)
        return LanguageModelSteps(self._network, self._prompts, heads)

    def _batches(self, requests: Sequence[Request]) -> Iterator[list[int]]:
        sizes = [len(self._given(request)) for request in requests]
        if self._prompts:
            yield from by_size(sizes, _BATCH, _BATCH_PIECES)
            return
        groups = defaultdict(list)
        for n in sorted(range(len(requests)), key=lambda n: len(requests[n].source)):
            groups[sizes[n]].append(n)
        for group in groups.values():
            yield from (group[start : start + _BATCH] for start in range(0, len(group), _BATCH))

    @torch.inference_mode()
    def extend(self, requests: Sequence[Request], beam: int, detailed: bool) -> list[Continuation]:
        if beam > 1:
            return [self._search(request, beam, detailed) for request in requests]
        requests = [request.at_once() for request in requests]
        run = partial(self._decode, detailed=detailed)
        return run_batches(run, requests, self._batches(requests))

    def _decode(
        self, batch: list[Request], detailed: bool, path: Sequence[int] = ()
    ) -> list[Continuation]:
        """Decodes greedily, or scores the pieces of ``path`` for one request."""
        step = self._steps(batch, detailed)
        chosen: list[list[Choice]] = [[] for _ in batch]
        weights: list[list[Tensor]] = [[] for _ in batch]
        live, inputs = list(range(len(batch))), [self._given(request) for request in batch]
        while live:
            logits, attention = step(inputs)
            if path:
                piece = path[len(chosen[0])]
                best = [Choice(piece, float(logits.log_softmax(dim=1)[0, piece]), 0.0)]
            else:
                best = choose(logits, self._ends, [batch[n].goes_on for n in live])
            going = []
            for row, n in enumerate(live):
                chosen[n].append(best[row])
                if attention is not None:
                    weights[n].append(attention[row][: len(batch[n].source)])
                if best[row].piece not in self._ends and len(chosen[n]) < batch[n].steps:
                    going.append(row)
            if 0 < len(going) < len(live):
                step.keep(torch.tensor(going, device=logits.device))
            live, inputs = [live[row] for row in going], [[best[row].piece] for row in going]
        pairs = zip(chosen, weights, strict=True)
        return [Continuation.of(row, torch.stack(w) if w else None) for row, w in pairs]

    def _search(self, request: Request, beam: int, detailed: bool) -> Continuation:
        given = torch.tensor([self._given(request)], device=self._network.device)
        inputs = {"input_ids": given}
        if self._has_encoder:
            inputs = {"input_ids": given.new_tensor([request.source]), "decoder_input_ids": given}
        inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
        output = self._network.generate(**inputs, num_beams=beam, max_new_tokens=request.steps)
        pieces = output[0, given.size(1) :].tolist()
        if not detailed:
            return Continuation(pieces, [], None)
        return self._decode([request._replace(steps=len(pieces))], detailed, pieces)[0]

    @torch.inference_mode()
    def logits(self, requests: Sequence[Request]) -> Tensor:
        def run(batch: list[Request]) -> Tensor:
            return self._steps(batch, False)(list(map(self._given, batch)))[0].cpu()

        return torch.stack(run_batches(run, requests, self._batches(requests)))
