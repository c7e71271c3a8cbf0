"""A network is first the teacher, and then is tuned to follow it on prefixes."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from simulwait.networks.kernels.allocator import (
    keep_few_kernels,
    keep_freed_memory,
    release_freed_memory,
)
from simulwait.networks.kernels.hardware import has_bf16
from simulwait.pretrained.engine import Alignment, by_size
from simulwait.pretrained.hub import Files
from simulwait.pretrained.learn.examples import (
    Example,
    Pair,
    TeacherTargets,
    batches,
    scores,
    whole,
)
from simulwait.pretrained.learn.heads import find_alignment
from simulwait.pretrained.learn.loss import Taught, waiting_loss
from simulwait.pretrained.source import InputFormat
from simulwait.text.files import replacing

_BEST = 8  # how many of the teacher's pieces are kept at each position
_BATCH, _PIECES_AT_ONCE = 24, 280
_RATE = 1e-3  # as a share of each matrix's own size, which differs tenfold between families
_LORA_RATE = 1e-2
_REFERENCE_SHARE = 0.7  # of the probability that is taught; the rest is the teacher's
_WARM_UP = 0.05  # of the updates
_SHARD = "250MB"  # A file's weights are copied while it is written.
_PARTS = 4
_SAVED_EVERY = 100  # updates


def _size(matrix: Tensor) -> float:
    return max(1e-2, float(matrix.detach().float().square().mean().sqrt()))


def _in_bf16(files: Files, **options: Any) -> Any:
    """What has been read of a weights file stays in memory while it is open. So a file of another
    type is opened anew for each part of the network."""
    network = files.weights(dtype="auto", **options)
    for part in range(_PARTS if network.dtype != torch.bfloat16 else 0):
        pairs = list(
            zip(network.parameters(), files.weights(dtype="auto").parameters(), strict=True)
        )
        for parameter, stored in pairs[part::_PARTS]:
            parameter.data = stored.bfloat16()
    return network


class Student:
    """The network that is being tuned.

    A network that is not tuned whole is frozen, and is kept in bf16 where that is fast.
    """

    def __init__(
        self, files: Files, form: InputFormat, device: torch.device, is_whole: bool
    ) -> None:
        if is_whole:
            keep_freed_memory()
        else:
            keep_few_kernels()
        # On a CPU, the fused attention's backward pass is slow in bf16.
        options = {"attn_implementation": "eager"} if device.type == "cpu" else {}
        if has_bf16(device) and not is_whole:
            self.network: Any = _in_bf16(files, **options).to(device)
        else:
            self.network = files.weights(dtype=torch.float32, **options).to(device)
        self._files, self._adapters = files, list[tuple[nn.Parameter, Tensor]]()
        self._format, self._device = form, device
        self._first = files.generation.decoder_start_token_id
        self._ends = torch.tensor(sorted(form.pieces.ends), device=device)
        types = range(len(self.network.get_output_embeddings().weight))
        spaced = not form.prompt.target.is_unspaced
        joins = [spaced and form.pieces.lengthens(piece) for piece in types]
        self._joins = torch.tensor(joins, device=device)

    def add_adapters(self, rank: int | None) -> None:
        """They change nothing until they are tuned."""
        if rank:
            from simulwait.pretrained.learn.adapters import add_adapters

            self._adapters = add_adapters(self.network, rank)

    def _mixed_precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, has_bf16(self._device))

    def alignment(self, pairs: Sequence[Pair], is_tuned: bool) -> Alignment:
        with self._mixed_precision():
            return find_alignment(self.network, self._first, self._format, pairs, is_tuned)

    def _scores(self, examples: Sequence[Example]) -> Tensor:
        with self._mixed_precision():
            return scores(self.network, self._first, examples)

    @torch.no_grad()
    def teacher_targets(self, pairs: Sequence[Pair], are_references: bool) -> list[TeacherTargets]:
        """Call it before tuning."""
        targets: list[TeacherTargets] = []
        for rows in by_size([len(pieces) for _, pieces in pairs], _BATCH, _PIECES_AT_ONCE):
            part = [pairs[n] for n in rows]
            probabilities = self._scores([whole(self._format, *pair) for pair in part]).softmax(
                dim=1
            )
            written = torch.tensor([[n] for _, pieces in part for n in pieces], device=self._device)
            best = probabilities.scatter(1, written, 2).topk(_BEST).indices
            kept, sizes = probabilities.gather(1, best), [len(pieces) for _, pieces in part]
            if are_references:
                kept *= 1 - _REFERENCE_SHARE
                kept[:, 0] += _REFERENCE_SHARE
            columns = (x.cpu().split(sizes) for x in (best, kept))
            targets += map(TeacherTargets, [words for words, _ in part], *columns)
        return targets

    def _loss(self, batch: list[tuple[Example, TeacherTargets]]) -> tuple[Tensor, Tensor]:
        parts = [
            Taught(
                best := targets.best[example.scored],
                targets.probabilities[example.scored],
                torch.full((len(best),), example.has_ended),
                torch.arange(len(best)) > 0,
            )
            for example, targets in batch
        ]
        taught = Taught(*(torch.cat(part).to(self._device) for part in zip(*parts, strict=True)))
        logits = self._scores([example for example, _ in batch])
        return waiting_loss(logits, taught, self._ends, self._joins)

    def _tuned(self) -> list[tuple[nn.Parameter, float]]:
        """The adapters, or else all but the embeddings, each with its rate."""
        if self._adapters:
            return [(parameter, _LORA_RATE * _size(matrix)) for parameter, matrix in self._adapters]
        fixed = [m.weight for m in self.network.modules() if isinstance(m, torch.nn.Embedding)]
        fixed.append(self.network.get_output_embeddings().weight)
        tuned = [p for p in self.network.parameters() if not any(p is other for other in fixed)]
        return [(parameter, _RATE * _size(parameter)) for parameter in tuned]

    def _add_gradient(self, batch: list[tuple[Example, TeacherTargets]]) -> dict[str, float]:
        """With adapters, activations take most of the memory, so the batch goes in parts."""
        counts = [example.scored.stop - example.scored.start for example, _ in batch]
        sizes = [len(example.source) + len(example.fed) for example, _ in batch]
        parts = by_size(sizes, _BATCH, _PIECES_AT_ONCE) if self._adapters else [range(len(batch))]
        total = torch.zeros(2)
        for rows in parts:
            losses = torch.stack(self._loss([batch[n] for n in rows]))
            losses = losses * sum(counts[n] for n in rows) / sum(counts)
            losses.sum().backward()
            total += losses.detach().cpu()
        return dict(zip(("words", "wait"), total.tolist(), strict=True))

    def tune(self, corpus: Sequence[TeacherTargets], updates: int, saved: Path) -> None:
        """Tunes without dropout. It resumes from any ``saved`` state."""
        tuned, rates = zip(*self._tuned(), strict=True)
        groups = [{"params": [p.requires_grad_()]} for p in tuned]
        optimizer = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
        done = 0
        if saved.exists():
            done, weights, moments = torch.load(saved, self._device)
            optimizer.load_state_dict(moments)
            for parameter, value in zip(tuned, weights, strict=True):
                parameter.data.copy_(value)
        rest = islice(batches(self._format, corpus, _BATCH), done, updates)
        progress = tqdm(rest, "tuning", updates, initial=done, unit="update", mininterval=2)
        for update, batch in enumerate(progress, done + 1):
            share = min(update / (_WARM_UP * updates), 1 - (update - 1) / updates)
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * share
            progress.set_postfix(self._add_gradient(batch), refresh=False)
            optimizer.step()
            optimizer.zero_grad()
            if update % _SAVED_EVERY == 0 or update == updates:
                with replacing(saved) as draft:
                    torch.save((update, [p.data for p in tuned], optimizer.state_dict()), draft)

    def save(self, folder: Path) -> None:
        """Adapters are added to the weights as they were stored, so that every engine can run the
        result. The student cannot be used after this."""
        if self._adapters:
            from simulwait.pretrained.learn.adapters import changes

            gained, self.network, self._adapters = changes(self.network), None, []
            release_freed_memory()
            self.network = self._files.weights(dtype="auto")
            for name, (left, right) in gained.items():
                self.network.get_submodule(name).weight.add_(left @ right)
        self.network.save_pretrained(folder, max_shard_size=_SHARD)
        self._files.tokenizer.save_pretrained(folder)
