"""``--consistency``: R-Drop (Liang et al. 2021), around any criterion that is fed the reference.

Each pair is trained twice, side by side and with dropout of its own, and the two predictions are
drawn together.
"""

from typing import Any

from fairseq.utils import apply_to_sample
from torch import Tensor

from simulwait.core.tensors import at_least_fp32
from simulwait.text.symbols import PAD


def doubled(sample: dict[str, Any]) -> dict[str, Any]:
    """A batch in which each pair stands twice, side by side."""
    counts = {name: 2 * sample[name] for name in ("ntokens", "nsentences")}
    return apply_to_sample(lambda rows: rows.repeat_interleave(2, dim=0), sample) | counts


def disagreement(logits: Tensor, target: Tensor) -> Tensor:
    """The mean of the two KL divergences between neighbouring rows, summed over their pieces."""
    one, other = at_least_fp32(logits).log_softmax(dim=2).unflatten(0, (-1, 2)).unbind(dim=1)
    both_ways = ((one.exp() - other.exp()) * (one - other)).sum(dim=2)
    return (both_ways * (target[::2] != PAD)).sum() / 2


def consistent_loss(
    weight: float, criterion: Any, model: Any, sample: dict[str, Any]
) -> tuple[Tensor, int, dict[str, Any]]:
    """``sample`` is ``doubled``. The log stays the criterion's own."""
    logits: list[Tensor] = []
    with model.register_forward_hook(lambda _, __, output: logits.append(output[0])):
        loss, size, log = criterion(model, sample)
    return loss + weight * disagreement(logits[0], sample["target"]), size, log
