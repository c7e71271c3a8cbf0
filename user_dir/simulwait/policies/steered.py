"""``--lag`` for a model without a wait of its own: a fixed rule that corrects itself as it goes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from simulwait.core.policy import Policy

if TYPE_CHECKING:
    from simulwait.core.situation import Situation

_UNSEEN = 0.7  # words of LAAL that the draft's own pace does not show, on T5's dev sentences


@dataclass(frozen=True)
class Steered(Policy):
    """A word is safe by how far it trails the source: by its place in the draft and, where there is
    attention, as in AlignAtt. It needs less if the sentence has so far lagged too much.

    The draft gives the pace, so no length ratio of the two languages has to be known.
    """

    lag: float
    attends: bool
    needs_draft = True

    def should_read(self, now: Situation) -> list[bool]:
        past = now.words_past_attention.tolist() if self.attends else [None] * len(now)
        rows = zip(now.words.tolist(), now.delays, now.draft, past, strict=True)
        return [self._reads(words, delays, len(draft), p) for words, delays, draft, p in rows]

    def _reads(self, words: int, delays: list[int], drafted: int, past: int | None) -> bool:
        pace = words / max(1, len(delays) + drafted)  # source words for each target token
        lags = [delay - n * pace for n, delay in enumerate([*delays, words])]
        behind = lags[-1] if past is None else (lags[-1] + past + 1) / 2
        aim = self.lag - _UNSEEN
        excess = sum(lag - aim for lag in lags[:-1]) / (len(lags) + 2)
        return behind + excess < aim
