"""The decoding step for a ``Drafter``: the policy is walked through drafts that the model makes."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from simulwait.core.decoder import Decoder
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Draft, Drafter, Prediction, Prefix, Token
from simulwait.core.policy import Policy
from simulwait.core.policy_state import PolicyState

_SOURCES_AT_ONCE = 48  # more would only take memory
# Log odds for a word of backlog, and for each of up to so many past the attention. Set on T5.
_PRESSURE, _CLEARANCE, _FAR = 0.25, 0.6, 3


class _Drafted(PolicyState):
    """What the drafts say. The model is asked again only for a whole distribution."""

    def __init__(self, model: Drafter, paths: Sequence[Hypothesis], drafts: list[Draft]) -> None:
        self._model, self._paths = model, paths
        self._drafts: Callable[[], Sequence[Draft]] = lambda: drafts

    def _counts(self, counts: list[int]) -> Tensor:
        return torch.tensor(counts)

    @cached_property
    def _prediction(self) -> Prediction:  # type: ignore[override]
        return self._model.predict([path.prefix for path in self._paths])

    @cached_property
    def confidence(self) -> Tensor:
        return torch.tensor([math.exp(draft.log_probs[0]) for draft in self._drafts()])

    @cached_property
    def attention(self) -> Tensor | None:
        if not self._model.info.attends:
            return None
        return pad_sequence([draft.attention[0] for draft in self._drafts()], batch_first=True)

    def wait_odds(self, setting: float) -> Tensor:
        """The gate knows the risk of writing, but not the price of waiting, which grows with the
        words that are held up. Where a token looks is a second opinion on that risk."""
        odds = torch.tensor([draft.waits[0] + setting for draft in self._drafts()])
        odds -= _PRESSURE * (self.words - self.written / self._model.info.length_ratio)
        if self._model.info.attends:
            odds -= _CLEARANCE * self.words_past_attention.clamp(max=_FAR)
        return odds


@dataclass(frozen=True, eq=False)
class DraftDecoder(Decoder):
    model: Drafter

    @property
    def batch_key(self) -> Any:
        return self.model, self.search

    def check(self, words: Iterable[str]) -> None:
        self.model.check(list(words))

    def run(self, paths: Sequence[Hypothesis], positions: int) -> None:
        """Paths of one source are kept abreast, so that the model can share their work."""
        ordered = sorted(paths, key=lambda path: (len(path.source), path.pieces))
        sources = [list(same) for _, same in groupby(ordered, lambda path: path.pieces)]
        for start in range(0, len(sources), _SOURCES_AT_ONCE):
            batch = [path for same in sources[start : start + _SOURCES_AT_ONCE] for path in same]
            while batch := [path for path in batch if path.busy]:
                # The rests of sentences that have ended are left to share the last step.
                due = [p.wanted if p.wanted < len(p.source) else math.inf for p in batch]
                least = min(due)
                self.step([path for path, read in zip(batch, due, strict=True) if read == least])

    @torch.inference_mode()
    def step(self, paths: Sequence[Hypothesis]) -> None:
        """One read, and then all that can be written."""
        for path in paths:
            path.fetched = True
        paths = [path for path in paths if path.can_step]
        while paths:
            prefixes = [
                path.read_on()._replace(cache=path.earlier[0] if path.earlier else None)
                for path in paths
            ]
            whole = [path.policy.needs_draft for path in paths]
            drafts = self.model.draft(prefixes, self.search.size, whole)
            by_policy = defaultdict(list)
            for path, draft in zip(paths, drafts, strict=True):
                if path.all_read:
                    self._finish(path, draft.tokens)
                else:
                    path.draft = draft
                    by_policy[path.policy].append(path)
            for policy, own in by_policy.items():
                while own := [path for path in own if path.draft and path.wanted <= path.read]:
                    self._commit_or_read(policy, own)
            paths = [path for path in paths if not path.finished and path.wanted <= path.read]

    def _commit_or_read(self, policy: Policy, paths: list[Hypothesis]) -> None:
        """The model takes a prefix for a whole sentence, and closes it. So its last word is as
        much a guess as its end, and neither is written before the source has ended."""
        drafts = [path.draft for path in paths if path.draft]
        end, asked = self.model.info.target_end, []
        for path, draft in zip(paths, drafts, strict=True):
            if end in draft.tokens[:2] or path.would_loop(draft.tokens[0]):
                path.forced_reads.append(len(path.target))
                self._read(path)
            else:
                asked.append((path, draft))
        if not asked:
            return
        now = _Drafted(self.model, [path for path, _ in asked], [draft for _, draft in asked])
        for (path, draft), reads in zip(asked, policy.should_read(now), strict=True):
            if reads:
                self._read(path)
            else:
                path.write(draft.tokens[0])
                path.wanted = max(path.read, policy.wanted(path.read, len(path.target)))

    def _read(self, path: Hypothesis) -> None:
        path.waits += 1
        path.wanted = max(path.read + 1, path.policy.wanted(path.read, len(path.target)))

    def _finish(self, path: Hypothesis, tokens: Sequence[Token]) -> None:
        is_whole = tokens[-1:] == (self.model.info.target_end,)
        for token in tokens[:-1] if is_whole else tokens:
            path.write(token)
        if not is_whole:
            path.drop_loop()
        path.finished, path.draft, path.earlier = True, None, ()

    def preview(self, path: Hypothesis) -> list[Token]:
        if path.finished or not path.source:
            return []
        draft = path.draft if self.policy.needs_draft and path.read == len(path.source) else None
        prefix = Prefix(path.source, path.target, None)
        draft = draft or self.model.draft([prefix], self.search.size, whole=[True])[0]
        return [token for token in draft.tokens if token != self.model.info.target_end]
