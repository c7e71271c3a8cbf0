"""All that a policy may know of the B sentences that it decides for.

Every command imports the policies for their flags, so torch is imported only when it is needed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Draft, Model, Prediction, Token

if TYPE_CHECKING:
    from torch import Tensor

Pieces = list[list[str]]


@dataclass(eq=False)
class PolicyState:
    """Each field is computed when it is first asked for, and is a copy: a policy may change it."""

    _model: Model
    _batch: Sequence[Hypothesis]
    _drafts: Callable[[], Sequence[Draft]]
    _prediction: Prediction | None  # A ``Drafter`` gives none; its drafts say as much.
    _rows: list[int] | slice  # The rows of the prediction that belong to these hypotheses.

    def __len__(self) -> int:
        return len(self._batch)

    def _tensor(self, values: Sequence[float] | list[list[float]]) -> Tensor:
        import torch

        return torch.tensor(
            values, device=self._prediction.logits.device if self._prediction else None
        )

    def _pieces(self, tokens: Sequence[Token]) -> list[str]:
        return [self._model.piece(t) for t in tokens if t != self._model.info.target_end]

    @cached_property
    def log_probs(self) -> Tensor:
        """[B, V], the log-probabilities of the next target piece."""
        if self._prediction:
            return self._prediction.logits[self._rows].log_softmax(dim=1)
        return self._model.predict([h.prefix for h in self._batch]).logits.log_softmax(dim=1)

    @cached_property
    def confidence(self) -> Tensor:
        """[B], the probability of the best next token."""
        if self._prediction:
            return self.log_probs.amax(dim=1).exp()
        return self._tensor([draft.log_probs[0] for draft in self._drafts()]).exp()

    @cached_property
    def read(self) -> Tensor:
        """[B], the number of source pieces that have been read."""
        return self._tensor([h.read for h in self._batch])

    @cached_property
    def words(self) -> Tensor:
        """[B], the number of source words that those pieces belong to."""
        return self._tensor([h.words[h.read - 1] for h in self._batch])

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
        return [h.pieces[: h.read] for h in self._batch]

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
        width = max(h.read for h in self._batch)
        if not self._model.info.attends:
            return None
        if self._prediction and self._prediction.attention:
            return self._prediction.attention()[self._rows, :width].clone()
        rows = (draft.attention[0].tolist() for draft in self._drafts())
        return self._tensor([row + [0.0] * (width - len(row)) for row in rows])

    @cached_property
    def words_past_attention(self) -> Tensor:
        """[B], the words read after the one that the next piece attends to most."""
        assert self.attention is not None
        peaks = zip(self._batch, self.attention.argmax(dim=1).tolist(), strict=True)
        return self._tensor([h.words[h.read - 1] - h.words[peak] for h, peak in peaks])

    @cached_property
    def features(self) -> Tensor | None:
        """[B, F], the model's inner state."""
        features = self._prediction.features if self._prediction else None
        return None if features is None else features[self._rows].clone()

    def wait_odds(self, setting: float) -> Tensor:
        """[B], the log odds of reading, by the model's own wait."""
        if self._prediction and self._prediction.wait:
            return self._prediction.wait(setting)[self._rows]
        return self._tensor([draft.waits[0] + setting for draft in self._drafts()])
