"""``--lag`` for a model without a wait of its own: a fixed rule that corrects itself as it goes."""

import math
from dataclasses import dataclass

from simulwait.core.policy import Policy, PolicyState, Reads

# The first two are in source words, and were set on T5's dev sentences.
_UNSEEN = 0.7  # The part of LAAL that the draft's own pace does not show.
_TOLERATED = 2.0  # Correcting a sentence that strays less than this costs quality.
_GOLDEN = 0.618  # Its multiples spread evenly between whole numbers.


@dataclass(frozen=True)
class Steered(Policy):
    """The draft gives the pace, so no length ratio of the two languages has to be known."""

    lag: float = math.inf
    attention_lag: float | None = None  # How far LAAL lies above AlignAtt's words, if known.
    needs_draft = True

    def should_read(self, now: PolicyState) -> Reads:
        attends = self.attention_lag is not None
        past = now.words_past_attention.tolist() if attends else [None] * len(now)
        rows = zip(now.words.tolist(), now.delays, now.draft, past, strict=True)
        return [self._reads(words, delays, len(draft), p) for words, delays, draft, p in rows]

    def _reads(self, words: int, delays: list[int], drafted: int, past: int | None) -> bool:
        """With attention, AlignAtt at the distance that gives the lag; without, an even pace."""
        pace = words / max(1, len(delays) + drafted)  # source words for each target token
        *earlier, own = (d - n * pace - self.lag + _UNSEEN for n, d in enumerate([*delays, words]))
        excess = sum(earlier) / (len(earlier) + 3)
        if past is None or self.attention_lag is None:
            return own + excess < 0
        correction = math.copysign(max(0, abs(excess) - _TOLERATED), excess)
        fraction = (0.5 + _GOLDEN * len(delays)) % 1
        return past + fraction < self.lag - self.attention_lag - correction
