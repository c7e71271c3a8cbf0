"""All that a policy may know of the B sentences that it decides for."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile

import torch
from torch import Tensor

from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Draft, Model, Prediction, Token

Pieces = list[list[str]]


class PolicyState:
    """Each field is computed when it is first asked for, and is a copy: a policy may change it."""

    def __init__(
        self,
        model: Model,
        paths: Sequence[Hypothesis],
        prediction: Prediction,
        drafts: Callable[[], Sequence[Draft]],
    ) -> None:
        self._model, self._paths, self._prediction, self._drafts = model, paths, prediction, drafts

    def __len__(self) -> int:
        return len(self._paths)

    def _counts(self, counts: list[int]) -> Tensor:
        return torch.tensor(counts, device=self._prediction.logits.device)

    def _pieces(self, tokens: Sequence[Token]) -> list[str]:
        return [self._model.piece(t) for t in tokens if t != self._model.info.target_end]

    @cached_property
    def log_probs(self) -> Tensor:
        """[B, V], of the next target piece."""
        return self._prediction.logits.log_softmax(dim=1)

    @cached_property
    def confidence(self) -> Tensor:
        """[B], the probability of the best of those."""
        return self.log_probs.amax(dim=1).exp()

    @cached_property
    def read(self) -> Tensor:
        """[B], source pieces."""
        return self._counts([path.read for path in self._paths])

    @cached_property
    def words(self) -> Tensor:
        """[B], the source words that those pieces are of."""
        return self._counts([path.words[path.read - 1] for path in self._paths])

    @cached_property
    def written(self) -> Tensor:
        """[B], target pieces."""
        return self._counts([len(path.target) for path in self._paths])

    @cached_property
    def delays(self) -> list[list[int]]:
        """For each of those, the source words that had been read."""
        return [[path.words[read - 1] for read in path.visible] for path in self._paths]

    @cached_property
    def source(self) -> Pieces:
        return [path.pieces[: path.read] for path in self._paths]

    @cached_property
    def target(self) -> Pieces:
        return [self._pieces(path.target) for path in self._paths]

    @cached_property
    def draft(self) -> Pieces:
        """What the search would write next. It is empty once the source has ended."""
        return [self._pieces(draft.tokens) for draft in self._drafts()]

    @cached_property
    def draft_units(self) -> list[list[str]]:
        """The same in target words, or characters."""
        model, end = self._model, self._model.info.target_end
        texts = ("".join(model.spell(t) for t in d.tokens if t != end) for d in self._drafts())
        if model.info.target_unit == "char":
            return [list(text.replace(" ", "")) for text in texts]
        return [text.split() for text in texts]

    @cached_property
    def last_draft(self) -> Pieces:
        """The draft before the last read, without what has been committed since."""
        self._drafts()  # or there would be none after the next
        return [self._pieces(path.earlier[0] if path.earlier else ()) for path in self._paths]

    @cached_property
    def agreeing(self) -> list[int]:
        """How many drafts in a row, this one among them, go on with the same piece."""
        return [
            1 + len(list(takewhile(draft.tokens[:1].__eq__, (d[:1] for d in path.earlier))))
            for path, draft in zip(self._paths, self._drafts(), strict=True)
        ]

    @cached_property
    def attention(self) -> Tensor | None:
        """[B, the most pieces read], the next piece's attention to the source."""
        weights = self._prediction.attention
        return None if weights is None else weights()[:, : max(p.read for p in self._paths)].clone()

    @cached_property
    def words_past_attention(self) -> Tensor:
        """[B], the words read after the one that the next piece attends to most."""
        assert self.attention is not None
        peaks = zip(self._paths, self.attention.argmax(dim=1).tolist(), strict=True)
        return self._counts([path.words[path.read - 1] - path.words[peak] for path, peak in peaks])

    @cached_property
    def features(self) -> Tensor | None:
        """[B, F], the model's inner state."""
        features = self._prediction.features
        return None if features is None else features.clone()

    def wait_odds(self, setting: float) -> Tensor:
        """[B], the log odds of reading by the model's own wait."""
        assert self._prediction.wait
        return self._prediction.wait(setting)
