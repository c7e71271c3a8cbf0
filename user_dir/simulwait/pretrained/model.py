"""A pretrained translator as a ``Drafter``. Each prefix is encoded afresh, because its encoder
looks both ways. The committed words are forced."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial

import torch

from simulwait.core.checks import UNKNOWN
from simulwait.core.errors import InputError
from simulwait.core.model import Codec, Draft, LagTable, ModelInfo, Prediction, Prefix
from simulwait.core.words import Segmenter, unsplit
from simulwait.policies.evidence import SignWeights, TunedWait
from simulwait.policies.steered import steered_table
from simulwait.pretrained import DEFAULT_POLICY
from simulwait.pretrained.drafting import DraftBuilder
from simulwait.pretrained.engine import Continuation, Engine, choose, end_tokens
from simulwait.pretrained.glossary import Glossary, GlossaryModel
from simulwait.pretrained.hub import Files
from simulwait.pretrained.pieces import Pieces
from simulwait.pretrained.profile import Profile
from simulwait.pretrained.prompts import Prompt
from simulwait.pretrained.source import EncodedSource, InputFormat
from simulwait.pretrained.words import SOURCE_END, TARGET_END, Unit, WordCodec
from simulwait.text.sentences import SentenceFinder
from simulwait.text.tagger import general_tagger

_POSITIONS = 512  # for a network that does not state how many it has
_PROMPT = 32  # positions that are kept free for a prefix and tags
_BATCH_WORDS = 1200  # A larger batch would only take more memory.


class PretrainedModel(GlossaryModel):
    """A Hugging Face translator or chat model that runs on an ``Engine`` in this process."""

    def __init__(
        self,
        files: Files,
        prompt: Prompt,
        engine: Engine,
        glossary: Glossary,
        profile: Profile | None = None,
    ) -> None:
        self._name, self._prompt, self._engine = files.name, prompt, engine
        self._pieces = Pieces(files.tokenizer, files.target_tokenizer, end_tokens(files.generation))
        config = files.config.get_text_config()
        positions = getattr(config, "max_position_embeddings", _POSITIONS)
        if files.config.is_encoder_decoder:
            self.longest, longest_target = positions - _PROMPT, positions - 1
        else:  # the context, the source and the target share them
            self.longest = min(positions // 6, _POSITIONS)
            longest_target = 3 * self.longest
        self.format = InputFormat(prompt, self._pieces, longest_target, engine.attends)
        self._encode = lru_cache(maxsize=256)(partial(EncodedSource, self.format))
        self.glossary = glossary
        self._has_own_wait = bool(profile and profile.is_tuned)
        self._ratio = profile.length_ratio if profile and profile.is_tuned else 0.0
        lags = tuple((lag, setting) for lag, setting in profile.lags) if profile else ()
        table = steered_table(engine.attends, lags)
        if profile and profile.is_tuned:
            table = LagTable(TunedWait(SignWeights(**profile.weights), self._ratio), lags)
        self.info = ModelInfo(
            source_end=SOURCE_END,
            target_end=TARGET_END,
            target_unit="char" if prompt.target.is_unspaced else "word",
            segmented_source=not prompt.source.is_unspaced,
            source_lang=prompt.source.tag,
            target_lang=prompt.target.tag,
            default_policy=DEFAULT_POLICY,
            attends=engine.attends,
            attention_shows_omissions=files.config.is_encoder_decoder,
            lag_table=table,
            batch_positions=_BATCH_WORDS,
            length_ratio=profile.length_ratio if profile else 1.0,
        )

    def codec(self, earlier: Sequence[str]) -> Codec:
        kept = list(earlier) if self._prompt.takes_context else []
        while not self._fits(" ".join(kept).split()):
            del kept[0]
        context = unsplit(kept, self._prompt.source.is_unspaced)
        return WordCodec(self._pieces, context, lambda: self.glossary)

    def segmenter(self) -> Segmenter:
        code, is_unspaced = self._prompt.source.code, self._prompt.source.is_unspaced
        return SentenceFinder(
            code, None, is_unspaced, fits=self._fits, general=general_tagger(code)
        )

    def _fits(self, words: Sequence[str]) -> bool:
        return self.size(words) <= self.longest

    def size(self, words: Sequence[str]) -> int:
        return sum(len(self._pieces.of_word(word)) for word in words)

    def can_write(self, character: str) -> bool:
        return self._pieces.can_write(character)

    def check(self, words: Sequence[str]) -> None:
        if not self._fits(words):
            raise InputError(
                f"{' '.join(words)[:30]!r}… has more than the {self.longest} pieces that "
                f"{self._name} takes in a sentence"
            )

    def piece(self, token: Unit) -> str:
        return token.text.replace(UNKNOWN, "").strip()

    def spell(self, token: Unit) -> str:
        return token.text

    def _builder(self, prefix: Prefix, whole: bool) -> DraftBuilder:
        """A whole draft is a guess at all that has been read, so the model does not wait in it."""
        source = self._encode(tuple(prefix.source), self._has_own_wait and not whole)
        return DraftBuilder(source, prefix, whole, self._ratio)

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        requests = [self._builder(prefix, whole=False).request for prefix in prefixes]
        return Prediction(self._engine.logits(requests), [None] * len(prefixes))

    def draft(self, prefixes: Sequence[Prefix], beam: int, whole: Sequence[bool]) -> list[Draft]:
        """A model that waits by itself follows one path until the source has ended."""
        builders, groups = [], defaultdict(list)
        for prefix, is_whole in zip(prefixes, whole, strict=True):
            is_greedy = self._has_own_wait and not is_whole and prefix.source[-1] != SOURCE_END
            size = 1 if is_greedy else beam
            builders.append(builder := self._builder(prefix, is_whole or size > 1))
            groups[size, builder.needs_details].append(builder)
        for settings, group in groups.items():
            while group := [builder for builder in group if not builder.is_done]:
                results = self._engine.extend([builder.request for builder in group], *settings)
                for builder, result in zip(group, results, strict=True):
                    self._add(builder, result)
                    # It goes on by one piece. A beam could not rule out the end.
                    if builder.hesitates and not builder.is_done:
                        self._add(
                            builder,
                            *self._engine.extend([builder.request], 1, builder.needs_details),
                        )
        return [builder.draft() for builder in builders]

    def _add(self, builder: DraftBuilder, result: Continuation) -> None:
        builder.add(self._new_word(builder) if builder.would_join(result.pieces[0]) else result)

    def _new_word(self, builder: DraftBuilder) -> Continuation:
        """The best piece of those that leave the last word as it was given out."""
        request, ends = builder.request, sorted(self._pieces.ends)
        logits = self._engine.logits([request])
        starts = self._pieces.word_starts[self._pieces.word_starts < logits.size(1)]
        allowed = torch.full_like(logits, -torch.inf).index_copy_(1, starts, logits[:, starts])
        ((piece, _, _),) = choose(allowed, ends, [request.goes_on])
        log_prob = float(logits.log_softmax(dim=1)[0, piece])
        return Continuation([piece], [log_prob], None, [choose(logits, ends, [True])[0].end_odds])
