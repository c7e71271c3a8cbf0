"""What a stream has learned of its own lag, for a policy that corrects itself over a talk."""

from dataclasses import dataclass

_FIRST_GAIN, _LEAST_GAIN = 1 / 3, 0.08  # of a sentence's error; later sentences count for less
_MOST_ERROR, _MOST_WORDS = 3.0, 4.0


@dataclass
class LagCorrection:
    words: float = 0.0  # to add to the lag that was asked for
    sentences: int = 0  # that it was found from

    def add(self, error: float) -> None:
        """A sentence has lagged by so many words too much. Both the error and the correction are
        bounded, so one odd sentence or a lag that is out of reach does no lasting harm."""
        gain = max(_LEAST_GAIN, 1 / (1 / _FIRST_GAIN + self.sentences))
        words = self.words - gain * min(max(error, -_MOST_ERROR), _MOST_ERROR)
        self.words = min(max(words, -_MOST_WORDS), _MOST_WORDS)
        self.sentences += 1
