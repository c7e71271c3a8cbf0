"""A pretrained translator as a ``Drafter``. Each prefix is encoded afresh, for its encoder looks
both ways, and the committed words are forced."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from simulwait.core.errors import InputError
from simulwait.core.model import Codec, Draft, ModelInfo, Prediction, Prefix
from simulwait.core.words import Segmenter, unsplit
from simulwait.models.pretrained import DEFAULT_LAG
from simulwait.models.pretrained.engine import Continuation, Engine, end_tokens
from simulwait.models.pretrained.glossary import Glossary
from simulwait.models.pretrained.hub import Files
from simulwait.models.pretrained.job import Job, Setting
from simulwait.models.pretrained.pieces import Pieces
from simulwait.models.pretrained.prompts import Prompt
from simulwait.models.pretrained.words import SOURCE_END, TARGET_END, Bounded, Unit, WordCodec
from simulwait.text.sentences import SentenceFinder

_POSITIONS = 512  # of a network that states none
_PROMPT = 32  # positions that are kept for a prefix and tags


class PretrainedModel:
    def __init__(self, files: Files, prompt: Prompt, engine: Engine, glossary: Glossary) -> None:
        self._name, self._prompt, self._engine = files.name, prompt, engine
        self._pieces = Pieces(files.tokenizer, end_tokens(files.generation))
        config = files.config.get_text_config()
        positions = getattr(config, "max_position_embeddings", _POSITIONS)
        if files.config.is_encoder_decoder:
            self._longest, longest_target = positions - _PROMPT, positions - 1
        else:  # the context, the source and the target share them
            self._longest = min(positions // 6, _POSITIONS)
            longest_target = 3 * self._longest
        self._setting = Setting(prompt, self._pieces, glossary, longest_target)
        self.info = ModelInfo(
            source_end=SOURCE_END,
            target_end=TARGET_END,
            target_unit="char" if prompt.target.is_unspaced else "word",
            segmented_source=not prompt.source.is_unspaced,
            default_policy={"lag": DEFAULT_LAG},
            attends=engine.attends,
            detaches_marks=True,
        )

    def codec(self, earlier: Sequence[str]) -> Codec:
        kept = list(earlier) if self._prompt.takes_context else []
        while self._size(" ".join(kept).split()) > self._longest:
            del kept[0]
        return WordCodec(self._pieces, unsplit(kept, self._prompt.source.is_unspaced))

    def segmenter(self) -> Segmenter:
        language = self._prompt.source
        finder = partial(SentenceFinder, language.code, None, language.is_unspaced)
        return Bounded(finder, self._pieces, self._longest)

    def _size(self, words: Sequence[str]) -> int:
        return sum(len(self._pieces.of_word(word)) for word in words)

    def check(self, words: Sequence[str]) -> None:
        if self._size(words) > self._longest:
            raise InputError(
                f"{' '.join(words)[:30]!r}… has more than the {self._longest} pieces that "
                f"{self._name} takes in a sentence"
            )

    def piece(self, token: Unit) -> str:
        return token.text.strip()

    def spell(self, token: Unit) -> str:
        return token.text

    def prefetch(self, sources: Sequence[Any], caches: Sequence[Any]) -> Sequence[Any]:
        return caches

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        requests = [Job(self._setting, prefix, whole=False).request for prefix in prefixes]
        return Prediction(self._engine.logits(requests), [None] * len(prefixes))

    def draft(self, prefixes: Sequence[Prefix], beam: int, whole: bool) -> list[Draft]:
        jobs = [Job(self._setting, prefix, whole or beam > 1) for prefix in prefixes]
        for detailed in True, False:
            group = [job for job in jobs if job.needs_details == detailed]
            while group := [job for job in group if not job.is_done]:
                results = self._engine.extend([job.request for job in group], beam, detailed)
                for job, result in zip(group, results, strict=True):
                    job.add(self._new_word(job) if job.would_join(result.pieces[0]) else result)
        return [job.draft() for job in jobs]

    def _new_word(self, job: Job) -> Continuation:
        """The best piece of those that leave the last word as it was given out."""
        (scores,) = self._engine.logits([job.request]).log_softmax(dim=1)
        allowed = self._pieces.word_starts[self._pieces.word_starts < len(scores)]
        best = allowed[torch.argmax(scores[allowed])]
        return Continuation([int(best)], [float(scores[best])], None)
