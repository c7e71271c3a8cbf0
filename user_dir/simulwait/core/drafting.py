"""The decoding step for a ``Drafter``: the policy is walked through drafts that the model makes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from simulwait.core.decoder import Decoder
from simulwait.core.model import Draft, Drafter, Prediction, Prefix, Token
from simulwait.core.path import Path
from simulwait.core.situation import Situation


def _prefix(path: Path) -> Prefix:
    return Prefix(path.source[: path.read], path.target, None)


class _Drafted(Situation):
    """What the drafts say. The model is asked again only for a whole distribution."""

    def __init__(self, model: Drafter, paths: Sequence[Path], drafts: list[Draft]) -> None:
        self._model, self._paths = model, paths
        self._drafts: Callable[[], Sequence[Draft]] = lambda: drafts

    def _counts(self, counts: list[int]) -> Tensor:
        return torch.tensor(counts)

    @cached_property
    def _prediction(self) -> Prediction:  # type: ignore[override]
        return self._model.predict([_prefix(path) for path in self._paths])

    @cached_property
    def confidence(self) -> Tensor:
        return torch.tensor([math.exp(draft.log_probs[0]) for draft in self._drafts()])

    @cached_property
    def attention(self) -> Tensor | None:
        if not self._model.info.attends:
            return None
        return pad_sequence([draft.attention[0] for draft in self._drafts()], batch_first=True)


@dataclass(frozen=True, eq=False)
class DraftDecoder(Decoder):
    model: Drafter

    def check(self, words: Sequence[str]) -> None:
        self.model.check(words)

    @torch.inference_mode()
    def step(self, paths: Sequence[Path]) -> None:
        """One call of the model, and then all that its drafts allow."""
        for path in paths:
            path.fetched = True
        paths = [path for path in paths if path.can_step]
        prefixes = [path.read_on() for path in paths]
        drafts = self.model.draft(prefixes, self.search.size, self.policy.needs_draft)
        for path, draft in zip(paths, drafts, strict=True):
            if path.all_read:
                self._finish(path, draft.tokens)
            else:
                path.draft = draft
        while paths := [p for p in paths if p.draft and not p.finished and p.wanted <= p.read]:
            self._commit_or_read(paths)

    def _commit_or_read(self, paths: list[Path]) -> None:
        """The model takes a prefix for a whole sentence, and closes it. So its last word is as
        much a guess as its end, and neither is written before the source has ended."""
        drafts = [path.draft for path in paths if path.draft]
        end, asked = self.model.info.target_end, []
        for path, draft in zip(paths, drafts, strict=True):
            if end in draft.tokens[:2] or path.would_loop(draft.tokens[0]):
                self._read(path)
            else:
                asked.append((path, draft))
        if not asked:
            return
        now = _Drafted(self.model, [path for path, _ in asked], [draft for _, draft in asked])
        for (path, draft), reads in zip(asked, self.policy.should_read(now), strict=True):
            if reads:
                self._read(path)
            else:
                path.write(draft.tokens[0])
                path.wanted = max(path.read, self.policy.wanted(path.read, len(path.target)))

    def _read(self, path: Path) -> None:
        path.waits += 1
        path.wanted = max(path.read + 1, self.policy.wanted(path.read, len(path.target)))

    def _finish(self, path: Path, tokens: Sequence[Token]) -> None:
        is_whole = tokens[-1:] == (self.model.info.target_end,)
        for token in tokens[:-1] if is_whole else tokens:
            path.write(token)
        if not is_whole:
            path.drop_loop()
        path.finished, path.draft, path.earlier = True, None, ()

    def preview(self, path: Path) -> list[Token]:
        if path.finished or not path.source:
            return []
        draft = path.draft if self.policy.needs_draft and path.read == len(path.source) else None
        prefix = Prefix(path.source, path.target, None)
        draft = draft or self.model.draft([prefix], self.search.size, whole=True)[0]
        return [token for token in draft.tokens if token != self.model.info.target_end]
