"""A model says what follows a source prefix and a target prefix. It knows no policy and no time."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

if TYPE_CHECKING:
    from numpy import ndarray
    from torch import Tensor

    from simulwait.core.words import Segmenter

Token: TypeAlias = Any  # an index in a vocabulary; for a ``Drafter``, a whole word


class LagTable(NamedTuple):
    """Which setting of one policy gives which lag, as measured on held-out sentences."""

    policy: Any  # a ``Policy`` with the field ``setting``
    rows: Sequence[tuple[float, float]]  # a LAAL in words and its setting, by rising LAAL
    mean_source_length: float = math.inf  # of the held-out sentences, in words


@dataclass(frozen=True)
class ModelInfo:
    """What a model declares about its tokens, its languages and its abilities."""

    source_end: Token  # the token that ends a source
    target_end: Token
    banned: tuple[int, ...] = ()  # target tokens that are never written
    target_unit: str = "word"  # "char" for a target written without spaces
    shown_without_spaces: bool = False  # whether people read the target without the model's spaces
    # Whether a source in Chinese, Japanese or Thai comes with spaces between its words.
    segmented_source: bool = False
    source_lang: str | None = None
    target_lang: str | None = None
    length_ratio: float = 1.0  # target tokens for each source token
    default_beam: int = 1
    default_checks: bool = True  # whether it is checked if the user does not say
    length_penalty: float = 1.0  # of a beam
    batch_positions: int = 16_000  # source positions that are decoded together
    attends: bool = False  # whether it says which source a token attends to
    # Whether a clause that no token attends to has been left out. A chat model's attention shows
    # only where it is in the source.
    attention_shows_omissions: bool = True
    is_remote: bool = False  # whether a step only waits for a server, and so should not be shared
    # The rest is for the policies. These options hold when the user names no policy.
    default_policy: Mapping[str, Any] = field(default_factory=lambda: {"lag": math.inf})
    own_wait: Any = None  # The policy that follows the model's own wait. It holds without options.
    lag_table: LagTable | None = None  # Without one, ``--lag`` follows the pace of the draft.


class Prefix(NamedTuple):
    """The source that one sentence has read, and the target that it has written."""

    source: Sequence[Token]  # what has been read; once that is all, it ends in ``source_end``
    target: Sequence[Token]  # that of ``cache``'s prediction, or one token more
    cache: Any  # the model's own, from ``prefetch`` or ``predict``


class Prediction(NamedTuple):
    """A model's scores of the next token of B prefixes. Its functions are called on demand."""

    logits: Tensor  # [B, V], fp32; the caller may overwrite them
    caches: Sequence[Any]  # a model that can draft never changes one, so that a search can branch
    features: Tensor | None = None  # [B, F], the model's inner state
    attention: Callable[[], Tensor] | None = None  # [B, source positions]
    # (a setting, some of the rows) -> the log odds of reading in those, by the model's own wait
    wait: Callable[[float, list[int] | slice], Tensor] | None = None
    repeats: Sequence[bool] = ()  # where that wait is the paper's other delay, a repeated token


class Draft(NamedTuple):
    """The tokens that a model would write after the committed ones. They may still change."""

    tokens: tuple[Token, ...] = ()  # with the target's end, if the model has come to it
    log_probs: tuple[float, ...] = ()
    # A ``Drafter`` also gives the following.
    attention: tuple[ndarray, ...] = ()  # each token's attention to the source positions
    waits: tuple[float, ...] = ()  # the log odds of reading before each, by its own wait
    closing: int = 0  # how many of the last tokens are only a guess at how the sentence ends

    def rest(self) -> Draft:
        """What is left when the first token has been committed."""
        tokens, log_probs, attention, waits, closing = self
        return Draft(tokens[1:], log_probs[1:], attention[1:], waits[1:], closing)


class Codec(Protocol):
    """Converts between one sentence's text and its tokens. By default it holds nothing back."""

    def can_read(self, word: str) -> bool:
        """Whether it has a letter or a digit that the model knows."""

    def encode(self, word: str) -> list[tuple[str, Token]]:
        """The pieces, with their tokens, that this word settles."""

    def end_source(self, positions: int | None = None) -> list[tuple[str, Token]]:
        """The pieces that were held back. With ``positions``, the source is cut to so many."""
        return []

    def decode(self, token: Token, read: int) -> str:
        """The text that a token adds, written after ``read`` positions. A space ends a word."""

    def end_target(self) -> str:
        """The text that was held back."""
        return ""

    def copy(self) -> Codec:
        return self


class Model(Protocol):
    """A translation model. It holds no sentence, so any number of streams can share it."""

    info: ModelInfo

    def codec(self, earlier: Sequence[str]) -> Codec:
        """The codec of a sentence that follows these source sentences."""

    def segmenter(self) -> Segmenter: ...

    def piece(self, token: Token) -> str:
        """A target token's name."""

    def spell(self, token: Token) -> str:
        """A target token's text, with a space at each word boundary that it marks."""

    def prefetch(self, sources: Sequence[Sequence[Token]], caches: Sequence[Any]) -> Sequence[Any]:
        """The caches, at first None, now that each source is as given.

        ``predict`` will be asked about prefixes of these. So a causal encoder can do its work here.
        """
        return caches

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction: ...


class Drafter(Model):
    """A model whose engine does its own search. Its tokens are whole words on both sides, and
    ``predict``, which only a user's policy needs, is about the next word's first piece."""

    @abstractmethod
    def draft(self, prefixes: Sequence[Prefix], beam: int, whole: Sequence[bool]) -> list[Draft]:
        """At least one token for each prefix, and where it is to be ``whole``, as much as the
        source gives. A prefix's cache is what is left of the last draft, or None.
        Once the source has ended, a draft lacks the target's end only if it was cut off."""

    def check(self, words: Sequence[str]) -> None:
        """Refuses a sentence that is too long for the model. By default none is."""

    def size(self, words: Sequence[str]) -> int:
        """The number of pieces that the model makes of source words. By default each is one."""
        return len(words)

    def can_write(self, character: str) -> bool:
        """Whether the model's vocabulary has a character. By default it has all."""
        return True
