"""Turns written text into the units that a reader, or SimulEval, may be given."""


class Speller:
    """Cuts written text into units. A word is given out once a space shows that it is complete, and
    a character at once."""

    def __init__(self, unit: str) -> None:
        self._unit, self._all, self._open = unit, "", ""

    def add(self, text: str) -> list[str]:
        if self._unit == "char":
            self._all += text
            return list(text.replace(" ", ""))
        complete, space, self._open = (self._open + text).rpartition(" ")
        self._all += complete + space
        return complete.split()

    @property
    def text(self) -> str:
        """All that has been given out."""
        return " ".join(self._all.split())
