"""Reading ahead: which of a recogniser's tentative words a translator may see."""

import re

from simulwait.core.words import split
from simulwait.text.languages import Language
from simulwait.text.marks import CLAUSE_MARKS, FINAL_MARKS, has_stop
from simulwait.text.numerals import notation


def words_ahead(tentative: str, language: Language) -> list[str]:
    """The tentative words up to the end of the sentence.

    They stop before a number or a name. A recogniser changes those most often, and a translator
    cannot commit what it has not seen. The last word's mark is left out, because a recogniser puts
    one wherever its sound ends.
    """
    numbers = notation(language.code).spelled(tentative)
    text = tentative[: numbers[0][0]] if numbers else tentative.rstrip(FINAL_MARKS + CLAUSE_MARKS)
    words = []
    for word in split(text, language.is_unspaced):
        if any(map(str.isdigit, word)) or _may_be_name(word):
            break
        words += [word] * any(map(str.isalnum, word))
        if has_stop(word):
            break
    return words


def _may_be_name(word: str) -> bool:
    """It has a capital, and is not the English "I"."""
    return word != word.lower() and not re.match(r"I\b", word)
