"""A source prefix in the pieces that a network is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy

from simulwait.pretrained.pieces import Pieces
from simulwait.pretrained.prompts import Prompt
from simulwait.pretrained.words import SOURCE_END, SourceWord


@dataclass(frozen=True)
class InputFormat:
    """All that is needed to turn source words into a network's input."""

    prompt: Prompt
    pieces: Pieces
    longest_target: int  # in pieces
    attends: bool  # whether the engine gives attention


class EncodedSource:
    """A source prefix as a network's input.

    With ``own_wait``, a model that has learned to wait is told that more may follow.
    """

    def __init__(self, form: InputFormat, source: tuple[SourceWord, ...], own_wait: bool) -> None:
        self.format, prompt, pieces = form, form.prompt, form.pieces
        self.has_ended = source[-1] == SOURCE_END
        self.may_wait = own_wait and not self.has_ended
        self.words = [word.text for word in source[: -1 if self.has_ended else None]]
        glossary = source[0].glossary
        self.glossed = glossary.apply(self.words, prompt.source.is_unspaced, self.has_ended)
        text, context = map(pieces.as_text, (self.glossed.text, source[0].context))
        self._asked = text, context, self.may_wait, self.glossed.terms
        self.pieces = tuple(prompt.encode(*self._asked))
        size = sum(len(pieces.of_word(word)) for word in self.glossed.text.split())
        self.limit = min(3 * size + 20 if self.has_ended else 2 * size + 8, form.longest_target)

    @cached_property
    def owners(self) -> numpy.ndarray:
        """[source pieces, words], 1 where a piece belongs to a word. A prompt's pieces have 0."""
        result = numpy.zeros((len(self.pieces), len(self.words)), numpy.float32)
        positions, to_end = self.glossed.positions, 0
        if locate := self.format.prompt.locate:
            for n, place in enumerate(locate(*self._asked)):
                if 0 <= place < len(positions):
                    result[n, positions[place]] = 1
            return result
        # The text's pieces are the last ones that have characters, so they are counted backwards.
        for n, length in reversed(list(enumerate(map(self.format.pieces.length, self.pieces)))):
            to_end += length
            if length and to_end <= len(positions):
                result[n, positions[-to_end]] = 1
        return result
