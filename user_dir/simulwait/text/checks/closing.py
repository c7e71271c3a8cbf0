"""No sentence is closed while its source may go on.

A model may still write all of a sentence but its stop too early. In Japanese that is the final
verb, after which it has no place for the rest. The rest then follows as an afterthought, as it
does in speech: 彼女は明日来ると言った。お母さんと一緒に。
"""

import re
from collections.abc import Callable
from difflib import SequenceMatcher

from simulwait.core.checks import Check, Retry, Review
from simulwait.core.hypothesis import Hypothesis
from simulwait.core.model import Token
from simulwait.core.policy import Policy
from simulwait.text.checks.alignment import attention
from simulwait.text.marks import STOPS, has_stop

_CONTENT = re.compile(r"[^\W_\u3041-\u309f]")  # Hiragana alone spells endings and particles.
_ENDS_PHRASE = re.compile(r"[^\u3041-\u309f]")
_PREFIXES = "お", "ご"


class Stops(Check):
    """Holds back a stop, unless it belongs to one in the middle of the source."""

    def __init__(self, spell: Callable[[Token], str]) -> None:
        self._spell = spell

    def holds(self, hypothesis: Hypothesis, token: Token) -> bool:
        h = hypothesis
        if self._spell(token).strip() not in STOPS:
            return False
        written = [self._spell(token).strip() for token in h.target]
        if written and written[-1][-1:].isdecimal():  # an ordinal, or a decimal point
            return False
        passed = sum(has_stop(piece.strip("▁")) for piece in h.pieces[: h.read - 1])
        return passed <= sum(map(has_stop, written))


class Afterthought(Check):
    """Where source came after the last word was written, the whole sentence is translated again.
    The part of that which is new, and attends to the late source, is added."""

    def __init__(self, spell: Callable[[Token], str], whole: Policy) -> None:
        self._spell, self._whole = spell, whole

    def review(self, hypothesis: Hypothesis) -> Review:
        h = hypothesis
        written = [self._spell(token).strip() for token in h.target]
        words = [n for n, text in enumerate(written) if any(map(str.isalnum, text))]
        if not (words and written[-1] in STOPS):
            return
        late = h.visible[words[-1]]
        if not any(map(str.isalpha, "".join(h.pieces[late:]))):
            return
        retry = yield Retry(range(len(h.pieces)), self._whole)
        texts = [self._spell(token).strip() for token in retry.target]
        is_late = attention(retry).argmax(axis=1) >= late
        is_new, is_gone = _lacking(texts, written), _lacking(written, texts)
        added: list[Token] = []
        opcodes = SequenceMatcher(None, written, texts, autojunk=False).get_opcodes()
        for _, old_start, old_stop, start, stop in opcodes:
            new = [n for n in range(start, stop) if is_new[n]]
            # What takes the place of written words only says them in another way.
            if is_late[new].any() and not any(is_gone[old_start:old_stop]):
                # The phrase has its prefix and its particles, but no word that is there already.
                first = new[0] - (new[0] > start and texts[new[0] - 1] in _PREFIXES)
                ends = (n for n in range(new[-1] + 1, stop) if _ENDS_PHRASE.search(texts[n]))
                added += retry.target[first : next(ends, stop)]
        for token in [*added, h.target[-1]] if added else ():
            h.write(token)


def _lacking(texts: list[str], others: list[str]) -> list[bool]:
    """Whether each token has content that the other translation lacks."""
    known = "".join(others)
    return [bool(_CONTENT.search(text)) and text not in known for text in texts]
