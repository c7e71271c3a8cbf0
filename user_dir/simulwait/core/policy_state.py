"""All that a policy may know of the B sentences that it decides for.

Every command imports the policies for their flags, so torch is imported only when it is needed.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Protocol, TypeAlias

from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Draft, Model, Token

if TYPE_CHECKING:
    import torch
    from torch import Tensor

Pieces = list[list[str]]
Rows: TypeAlias = list[int] | slice  # some hypotheses of a batch


class Proposal(Protocol):
    """What a model says of each hypothesis's next token, in one step of a batch.

    ``PolicyState`` describes the values. None is computed before it is asked for.
    """

    repeats: Sequence[bool]  # as in ``Prediction``

    @property
    def device(self) -> torch.device: ...

    def drafts(self, rows: Rows) -> list[Draft]: ...

    def log_probs(self, rows: Rows) -> Tensor: ...

    def confidence(self, rows: Rows) -> Tensor: ...

    def attention(self, rows: Rows, width: int) -> Tensor: ...

    def features(self, rows: Rows) -> Tensor | None: ...

    def wait_odds(self, rows: Rows, setting: float) -> Tensor: ...

    def next_tokens(self, reads: Sequence[bool | None]) -> list[Draft]:
        """What each hypothesis would write, now that the policies have said which ones read."""


@dataclass(eq=False)
class PolicyState:
    """What a policy sees of its sentences. Each field is computed when it is first asked for, and
    is a copy, which the policy may change."""

    _model: Model
    _batch: Sequence[Hypothesis]
    _proposal: Proposal
    _rows: Rows  # The rows of the proposal that belong to these hypotheses.

    def __len__(self) -> int:
        return len(self._batch)

    def _tensor(self, values: Sequence[float]) -> Tensor:
        import torch

        return torch.tensor(values, device=self._proposal.device)

    def _drafts(self) -> list[Draft]:
        return self._proposal.drafts(self._rows)

    def _pieces(self, tokens: Sequence[Token]) -> list[str]:
        return [self._model.piece(t) for t in tokens if t != self._model.info.target_end]

    @cached_property
    def log_probs(self) -> Tensor:
        """[B, V], the log-probabilities of the next target piece."""
        return self._proposal.log_probs(self._rows)

    @cached_property
    def confidence(self) -> Tensor:
        """[B], the probability of the best next token."""
        return self._proposal.confidence(self._rows)

    @cached_property
    def read(self) -> Tensor:
        """[B], the number of source pieces that have been read, with any tentative words."""
        return self._tensor([h.seen for h in self._batch])

    @cached_property
    def words(self) -> Tensor:
        """[B], the number of source words that those pieces belong to."""
        return self._tensor([h.words_up_to(h.seen) for h in self._batch])

    @cached_property
    def written(self) -> Tensor:
        """[B], the number of committed target pieces."""
        return self._tensor([len(h.target) for h in self._batch])

    @cached_property
    def delays(self) -> list[list[int]]:
        """For each committed piece, the number of source words that had been read."""
        return [[h.words[read - 1] for read in h.visible] for h in self._batch]

    @cached_property
    def source(self) -> Pieces:
        return [h.pieces[: h.read] + [word for word, _ in h.seen_ahead] for h in self._batch]

    @cached_property
    def target(self) -> Pieces:
        return [self._pieces(h.target) for h in self._batch]

    @cached_property
    def draft(self) -> Pieces:
        """What the search would write next."""
        return [self._pieces(draft.tokens) for draft in self._drafts()]

    @cached_property
    def draft_units(self) -> list[list[str]]:
        """The draft in target words, or in characters."""
        model, end = self._model, self._model.info.target_end
        texts = ("".join(model.spell(t) for t in d.tokens if t != end) for d in self._drafts())
        if model.info.target_unit == "char":
            return [list(text.replace(" ", "")) for text in texts]
        return [text.split() for text in texts]

    @cached_property
    def last_draft(self) -> Pieces:
        """The draft before the last read, without what has been committed since."""
        self._drafts()  # The present draft must be made, to be the last one after the next read.
        return [self._pieces(h.earlier[0] if h.earlier else ()) for h in self._batch]

    @cached_property
    def agreeing(self) -> list[int]:
        """How many drafts in a row, this one among them, go on with the same piece."""
        return [
            1 + len(list(takewhile(draft.tokens[:1].__eq__, (d[:1] for d in h.earlier))))
            for h, draft in zip(self._batch, self._drafts(), strict=True)
        ]

    @cached_property
    def attention(self) -> Tensor | None:
        """[B, the most pieces read], the next piece's attention to the source."""
        if not self._model.info.attends:
            return None
        return self._proposal.attention(self._rows, max(h.seen for h in self._batch))

    @cached_property
    def words_past_attention(self) -> Tensor:
        """[B], the words read after the one that the next piece attends to most."""
        assert self.attention is not None
        peaks = zip(self._batch, self.attention.argmax(dim=1).tolist(), strict=True)
        return self._tensor([h.words_up_to(h.seen) - h.words_up_to(peak + 1) for h, peak in peaks])

    @cached_property
    def features(self) -> Tensor | None:
        """[B, F], the model's inner state."""
        return self._proposal.features(self._rows)

    def wait_odds(self, setting: float) -> Tensor:
        """[B], the log odds of reading, by the model's own wait."""
        return self._proposal.wait_odds(self._rows, setting)
