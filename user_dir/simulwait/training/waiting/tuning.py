"""A network is first the teacher, and then is tuned to follow it on prefixes."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from simulwait.models.native.kernels.allocator import keep_freed_memory
from simulwait.models.native.kernels.hardware import has_bf16
from simulwait.models.pretrained.hub import Files
from simulwait.models.pretrained.source import InputFormat
from simulwait.text.files import replacing
from simulwait.training.losses.waiting import Taught, waiting_loss
from simulwait.training.waiting.examples import Example, TeacherTargets, batches, scores, whole

_BEST = 8  # how many of the teacher's pieces are kept at each position
_BATCH = 24
_RATE = 1e-3  # as a share of each matrix's own size, which differs tenfold between families
_WARM_UP = 0.05  # of the updates
_SAVED_EVERY = 100  # updates


class Student:
    def __init__(self, files: Files, form: InputFormat, device: torch.device) -> None:
        keep_freed_memory()
        # On a CPU, the fused attention's backward pass is slow in bf16.
        options = {"attn_implementation": "eager"} if device.type == "cpu" else {}
        self.network: Any = files.weights(dtype=torch.float32, **options).to(device)
        self._format, self._device = form, device
        self._first = files.generation.decoder_start_token_id
        self._ends = torch.tensor(sorted(form.pieces.ends), device=device)
        types = range(len(self.network.get_output_embeddings().weight))
        spaced = not form.prompt.target.is_unspaced
        joins = [spaced and form.pieces.lengthens(piece) for piece in types]
        self._joins = torch.tensor(joins, device=device)

    def _scores(self, examples: Sequence[Example]) -> Tensor:
        with torch.autocast(self._device.type, torch.bfloat16, has_bf16(self._device)):
            return scores(self.network, self._first, examples)

    @torch.no_grad()
    def teacher_targets(self, pairs: Sequence[tuple[list[str], list[int]]]) -> list[TeacherTargets]:
        """Call it before tuning, with each source's words and its translation's pieces."""
        found: list[TeacherTargets] = []
        for start in range(0, len(pairs), _BATCH):
            part = pairs[start : start + _BATCH]
            probabilities = self._scores([whole(self._format, *pair) for pair in part]).softmax(
                dim=1
            )
            own = torch.tensor([[n] for _, pieces in part for n in pieces], device=self._device)
            best = probabilities.scatter(1, own, 2).topk(_BEST).indices
            sizes = [len(pieces) for _, pieces in part]
            columns = (x.cpu().split(sizes) for x in (best, probabilities.gather(1, best)))
            found += map(TeacherTargets, [words for words, _ in part], *columns)
        return found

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

    def tune(self, corpus: Sequence[TeacherTargets], updates: int, saved: Path) -> None:
        """Tunes all but the embeddings, without dropout. It resumes from any ``saved`` state."""
        fixed = [m.weight for m in self.network.modules() if isinstance(m, torch.nn.Embedding)]
        fixed.append(self.network.get_output_embeddings().weight)
        tuned = [p for p in self.network.parameters() if not any(p is other for other in fixed)]
        sizes = [max(1e-2, float(p.square().mean().sqrt())) for p in tuned]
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
            for group, size in zip(optimizer.param_groups, sizes, strict=True):
                group["lr"] = _RATE * size * share
            divergence, gate = self._loss(batch)
            optimizer.zero_grad()
            (divergence + gate).backward()
            optimizer.step()
            progress.set_postfix(words=divergence.item(), wait=gate.item(), refresh=False)
            if update % _SAVED_EVERY == 0 or update == updates:
                with replacing(saved) as draft:
                    torch.save((update, [p.data for p in tuned], optimizer.state_dict()), draft)
