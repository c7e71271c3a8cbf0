"""What every engine does for Whisper."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from numpy import ndarray

STATES, STATE_RATE = 1500, 50  # of the encoder: in its window of 30 s, and in a second
BEAM = 4  # a greedy search spells a rare word as several common ones


class DecoderRequest(NamedTuple):
    """What Whisper's decoder is asked for.

    The decoder reads the prompt, the start and the forced tokens, and then writes.
    """

    prompt: Sequence[int]
    start: Sequence[int]  # from <|startoftranscript|> to <|notimestamps|>
    forced: Sequence[int]
    most: int  # new tokens
    suppressed: Sequence[int]
    end: int  # <|endoftext|>; all tokens of text have lower numbers
    states: int  # those that hold sound
    spoken: int  # the last state that surely holds speech


class Decoded(NamedTuple):
    """What Whisper's decoder has written."""

    tokens: list[int]  # the new ones
    probabilities: list[float]
    starts: list[int]  # the state at which each token begins, and then that at which the last ends


class WhisperEngine(Protocol):
    """A runtime for Whisper's network.

    It keeps nothing between calls, so recognisers can share it.
    """

    mels: int
    is_multilingual: bool

    def encode(self, features: ndarray, changed: range, earlier: Any = None) -> Any:
        """The features [mels, 3000] differ only in the ``changed`` states from those of the
        ``earlier`` result, or else from silence. That result is used up."""

    def decode(self, encoded: Any, request: DecoderRequest) -> Decoded: ...

    def languages(self, encoded: Any, start: int, names: Sequence[str]) -> Sequence[float]:
        """The probability of each language. Their tokens, such as <|en|>, follow ``start``."""
