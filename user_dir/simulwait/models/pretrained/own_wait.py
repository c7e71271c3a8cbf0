"""How a model is decoded after `simulwait learn`. The constants were set on T5's dev sentences."""

import math

from simulwait.models.pretrained.assembly import Assembly, Piece
from simulwait.text.marks import has_stop

_SURE_END = math.log(0.97)
# The least length of a translation, as a share of the usual one.
_LEAST_WITH_STOP, _LEAST_WITHOUT_STOP, _LEAST_HEADLINE = 0.65, 1.4, 0.9
# The odds of waiting fall for each word of backlog, and for each of a few words past the attention.
_PER_BACKLOG, _PER_WORD_PAST, _MOST_WORDS_PAST = 0.25, 0.6, 3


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


def wait_odds(target: Assembly, length_ratio: float) -> list[float]:
    """For each drafted word. The model knows the risk of writing, and the attention is a second
    opinion on it. The price of waiting grows with the words that are held up."""
    read, attends, odds = len(target.source.words), target.source.format.attends, []
    for written, word in enumerate(target.drafted, len(target.committed)):
        past = read - 1 - int(word.attention.argmax()) if attends else 0
        backlog = read - written / length_ratio
        odds.append(
            word.wait - _PER_BACKLOG * backlog - _PER_WORD_PAST * min(past, _MOST_WORDS_PAST)
        )
    return odds
