"""After `simulwait learn`, ``</s>`` also means waiting. This tells the two meanings apart."""

import math

from simulwait.pretrained.assembly import Assembly, Piece
from simulwait.text.marks import has_stop

_SURE_END = math.log(0.97)
# The least length of a translation, as a share of the usual one.
_LEAST_WITH_STOP, _LEAST_WITHOUT_STOP, _LEAST_HEADLINE = 0.65, 1.4, 0.9


def is_wait(target: Assembly, end: Piece, length_ratio: float) -> bool:
    """The model still says ``</s>`` where it doubts, even after the source has ended. So an end
    that it is not sure of counts only if the translation is long enough."""
    source, last = target.source, target.open_text()
    if not source.has_ended or end.log_prob > _SURE_END:
        return False
    if has_stop(target.text() + last):
        share = _LEAST_WITH_STOP
    else:
        share = _LEAST_WITHOUT_STOP if has_stop(source.glossed.text) else _LEAST_HEADLINE
    return len(target.units()) + bool(last) < share * length_ratio * len(source.words)
