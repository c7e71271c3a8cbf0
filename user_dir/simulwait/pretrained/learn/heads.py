"""Finds the attention heads that tell whether a source prefix is enough for a target piece.

Each sentence is cut at a few places. A piece is safe at a cut if it is as probable there as after
the whole source. Good heads look at the prefix's last words for just those pieces that are not.

Shapes: M pieces, H heads of all layers, D distances in words from the prefix's end.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from simulwait.pretrained.engine import Alignment
from simulwait.pretrained.learn.examples import Pair, encode
from simulwait.pretrained.source import EncodedSource, InputFormat

_HEADS = 8
_CUTS = 0.3, 0.55, 0.8  # as shares of a sentence
_BEFORE, _AFTER = 10, 3  # target pieces, around those that the prefix would fill
_DISTANCES = 4  # The last stands for all greater ones.
_SHARE = 0.5  # of a piece's attention, which the checks expect the source's words to get


def _forced(
    network: Any, first: int, source: EncodedSource, target: list[int]
) -> tuple[Tensor, Tensor]:
    """Each piece's log-probability [M], and its attention [M, layers, heads, source words]."""
    fed, device = [*source.format.prompt.start, *target[:-1]], network.device
    if network.config.is_encoder_decoder:
        rows = {"input_ids": source.pieces, "decoder_input_ids": [first, *fed]}
    else:
        rows = {"input_ids": [*source.pieces, *fed]}
    inputs = {name: torch.tensor([row], device=device) for name, row in rows.items()}
    head = network.get_output_embeddings()
    with head.register_forward_pre_hook(lambda _, x: x[0][:, -len(target) :]):
        output = network(**inputs, output_attentions=True, use_cache=False)
    logits = output.logits[0].float()
    if source.may_wait:  # The end is the gate there, and no piece of the translation.
        logits[:, sorted(source.format.pieces.ends)] = -torch.inf
    layers = output.cross_attentions if network.config.is_encoder_decoder else output.attentions
    attention = torch.cat([layer[:, :, -len(target) :, : len(source.pieces)] for layer in layers])
    by_word = attention.float().cpu().permute(2, 0, 1, 3) @ torch.from_numpy(source.owners)
    return logits.log_softmax(dim=1)[range(len(target)), target].cpu(), by_word


def _at_cuts(
    network: Any, first: int, form: InputFormat, pair: Pair, whole: Tensor, is_tuned: bool
) -> Iterator[tuple[Tensor, Tensor]]:
    """How safe each piece is [M], and each head's attention at each distance [M, H, D]."""
    words, target = pair[0], pair[1][:-1]
    for count in sorted({max(1, round(share * len(words))) for share in _CUTS} - {len(words)}):
        filled = round(len(target) * count / len(words))
        source = encode(form, words[:count], has_ended=False, own_wait=is_tuned)
        at_cut, attention = _forced(network, first, source, target[: filled + _AFTER])
        distances = torch.arange(count).flip(0).clamp(max=_DISTANCES - 1)
        binned = attention.flatten(1, 2) @ torch.eye(_DISTANCES)[distances]
        start = max(0, filled - _BEFORE)
        yield (at_cut - whole[: len(at_cut)]).exp().clamp(max=1)[start:], binned[start:]


def best_heads(safe: Tensor, attention: Tensor, most: int) -> list[int]:
    """The heads that best tell whether a piece is safe.

    Adds one head at a time. It is the one with which the mean distance of the heads' attention [M,
    H, D] has the highest correlation with ``safe`` [M].
    """
    chosen: list[int] = []
    centred = safe - safe.mean()
    for _ in range(min(most, attention.size(1))):
        together = attention + attention[:, chosen].sum(dim=1, keepdim=True)
        distance = together @ torch.arange(_DISTANCES).float() / (together.sum(dim=2) + 1e-9)
        distance -= distance.mean(dim=0)
        fit = centred @ distance / (distance.norm(dim=0) + 1e-6)
        fit[chosen] = -torch.inf
        chosen.append(int(fit.argmax()))
    return chosen


@torch.no_grad()
def find_alignment(
    network: Any, first: int, form: InputFormat, pairs: Sequence[Pair], is_tuned: bool
) -> Alignment:
    """The heads that show where the model is in the source. There are none if it pays no attention
    to the source that could be followed."""
    network.set_attn_implementation("eager")
    cuts, shares = list[tuple[Tensor, Tensor]](), []
    for words, target in pairs:
        whole, attention = _forced(network, first, encode(form, words), target)
        shares.append(attention[:-1].sum(dim=3))
        cuts += _at_cuts(network, first, form, (words, target), whole, is_tuned)
    share = torch.cat(shares).mean(dim=0)  # [layers, heads]
    if not (cuts and share.any()):
        return Alignment()
    safe, attention = map(torch.cat, zip(*cuts, strict=True))
    chosen = sorted(best_heads(safe, attention, _HEADS))
    heads = [divmod(number, share.size(1)) for number in chosen]
    return Alignment(heads, _SHARE / float(share.flatten()[chosen].mean()))
