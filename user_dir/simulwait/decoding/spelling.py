"""Turns written pieces into the units that a reader, or SimulEval, may be given."""

from simulwait.data.vocabulary import Vocabulary


class Speller:
    """A word is given out once a boundary mark shows that it is complete; a character at once."""

    def __init__(self, vocabulary: Vocabulary, unit: str) -> None:
        self._vocabulary, self._unit = vocabulary, unit
        self._open = ""

    def add(self, token: int) -> list[str]:
        text = self._vocabulary.spell(self._vocabulary.symbols[token])
        if self._unit == "char":
            return list(text.replace(" ", ""))
        complete, _, self._open = (self._open + text).rpartition(" ")
        return complete.split()

    def flush(self) -> list[str]:
        rest, self._open = self._open, ""
        return rest.split()
