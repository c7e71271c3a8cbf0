"""The marks that end a sentence or a clause. Every rule about such marks takes them from here."""

from simulwait.core.words import CLOSERS

# Those of Latin, Chinese and Japanese, Devanagari, Arabic, Urdu, Armenian and Ethiopic text.
FINAL_MARKS = ".?!。？！．।॥؟۔։።"
STOPS = tuple(FINAL_MARKS)  # the same, to compare a whole token with
CLAUSE_MARKS = ",;:–—、，；：،"


def has_stop(text: str) -> bool:
    """Whether the text ends with a final mark, perhaps inside quotation marks or brackets."""
    return text.rstrip(f"{CLOSERS} ").endswith(STOPS)
