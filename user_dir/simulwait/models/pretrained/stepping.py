"""The ``Engine`` on transformers: the forced pieces in one pass, then a step for each new one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from simulwait.models.native.kernels.int8 import int8_product
from simulwait.models.pretrained.engine import (
    Choice,
    Continuation,
    Request,
    alignment_layer,
    choose,
    end_tokens,
    run_batches,
)
from simulwait.models.pretrained.hub import Files

_BATCH = 64


class _Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._product = int8_product(linear.weight, linear.bias, bounded=False)
        self.weight = linear.weight.new_empty(0)  # Some networks read its type.

    def forward(self, x: Tensor) -> Tensor:
        return self._product(x.reshape(-1, x.size(-1))).view(*x.shape[:-1], -1)


def _quantise(module: nn.Module) -> None:
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, _Int8Linear(child))
        else:
            _quantise(child)


class _Steps:
    """A batch whose decoder inputs are equally long."""

    def __init__(self, network: Any, requests: Sequence[Request], attends: bool) -> None:
        self._network, self._attends = network, attends
        self._cache: Any = None
        self._mask: Tensor | None = None
        if network.config.is_encoder_decoder:
            sources = pad_sequence([torch.tensor(r.source) for r in requests], True, -1)
            self._mask = (sources >= 0).to(network.device)
            encoder, sources = network.get_encoder(), sources.clamp(min=0).to(network.device)
            self._memory = encoder(input_ids=sources, attention_mask=self._mask).last_hidden_state

    def __call__(self, pieces: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor | None]:
        """The logits [B, V] and the attention [B, source] after ``pieces``."""
        ids = torch.tensor(pieces, device=self._network.device)
        inputs: dict[str, Any] = {"input_ids": ids}
        if self._mask is not None:
            inputs = {"decoder_input_ids": ids, "attention_mask": self._mask}
            inputs |= {"encoder_outputs": (self._memory,), "output_attentions": self._attends}
        output = self._network(**inputs, cache=self._cache, use_cache=True)
        self._cache, logits = output.cache, output.logits[:, -1].float()
        if not self._attends:
            return logits, None
        weights = output.cross_attentions[alignment_layer(len(output.cross_attentions))]
        return logits, weights[:, :, -1].float().mean(dim=1).cpu()

    def keep(self, rows: list[int]) -> None:
        kept = torch.tensor(rows, device=self._network.device)
        self._cache.reorder_cache(kept)
        if self._mask is not None:
            self._mask, self._memory = self._mask[kept], self._memory[kept]


class Transformers:
    def __init__(self, files: Files, device: torch.device, kind: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self.attends = files.config.is_encoder_decoder
        dtype = torch.float32 if kind == "int8" else getattr(torch, kind)
        options = {"attn_implementation": "eager"} if self.attends else {}
        self._network = network = files.weights(dtype=dtype, **options).to(device)
        if kind == "int8":
            _quantise(network)  # The new output layer lacks the old one's hook.
            network.get_output_embeddings().register_forward_hook(lambda _, x, y: files.ban(y))
        # Only the last position's logits are ever wanted.
        network.get_output_embeddings().register_forward_pre_hook(lambda _, x: x[0][:, -1:])
        self._ends = end_tokens(files.generation)
        self._first = files.generation.decoder_start_token_id
        # The model's settings for sampling and penalties are dropped, as on the other engines.
        network.generation_config = transformers.GenerationConfig(
            eos_token_id=self._ends, pad_token_id=self._ends[0], decoder_start_token_id=self._first
        )

    def _given(self, request: Request) -> list[int]:
        return [*([self._first] if self.attends else request.source), *request.target]

    def _batches(self, requests: Sequence[Request]) -> Iterator[list[int]]:
        groups = defaultdict(list)
        for n in sorted(range(len(requests)), key=lambda n: len(requests[n].source)):
            groups[len(self._given(requests[n]))].append(n)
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
        step = _Steps(self._network, batch, detailed and self.attends)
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
                    weights[n].append(attention[row, : len(batch[n].source)])
                if best[row].piece not in self._ends and len(chosen[n]) < batch[n].steps:
                    going.append(row)
            if 0 < len(going) < len(live):
                step.keep(going)
            live, inputs = [live[row] for row in going], [[best[row].piece] for row in going]
        pairs = zip(chosen, weights, strict=True)
        return [Continuation.of(own, torch.stack(w) if w else None) for own, w in pairs]

    def _search(self, request: Request, beam: int, detailed: bool) -> Continuation:
        given = torch.tensor([self._given(request)], device=self._network.device)
        inputs = {"input_ids": given}
        if self.attends:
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
            return _Steps(self._network, batch, False)(list(map(self._given, batch)))[0].cpu()

        return torch.stack(run_batches(run, requests, self._batches(requests)))
