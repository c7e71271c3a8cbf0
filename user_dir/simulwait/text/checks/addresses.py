"""A URL or an e-mail address is copied whole. The model is shown a short one in its place."""

import re
from string import ascii_lowercase
from typing import NamedTuple

from simulwait.core.checks import Check

_PATH = r"[!-~]*[\w/=#-]"  # A mark at its end belongs to the sentence.
_ENDINGS = "com|org|net|edu|gov|info|io|app|biz|dev|pdf|txt|csv|html|docx?|xlsx?|pptx?|jpg|png|zip"
# A URL, an e-mail address, or a bare name such as bank.de or report.pdf. Without a path, a
# country's ending must be in small letters, because "late.It was" has only lost a space.
ADDRESS = re.compile(
    rf"""(?<![\w.+-])(?:
        (?:[a-z][\w+-]*://|www\.){_PATH}
        | [\w.+-]+@[\w-]+(?:\.[\w-]+)+
        | (?:[\w-]+\.)+(?:
            [a-z]{{2}}/{_PATH}
            | (?:{_ENDINGS}|(?<=[a-z][\w-]\.)(?-i:[a-z]{{2}}))\b(?![À-ɏ])(?:/(?:{_PATH})?)?
        )
    )""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_WRITTEN = re.compile(r"(?:https?://)?(?:www\.|info@)?(abc[a-z]*)\.(?:com|de|fr)\b", re.IGNORECASE)
_OPEN_WORD = re.compile(r"[!-~]+$")


class _Address(NamedTuple):
    text: str
    name: str  # in its stand-in
    word: int


class Addresses(Check):
    """A model that ``copies`` nothing is shown nothing, and the address follows the sentence."""

    def __init__(self, copies: bool) -> None:
        self._copies, self._held = copies, ""
        self._found: tuple[_Address, ...] = ()
        self._placed: frozenset[str] = frozenset()

    def show(self, text: str, number: int, has_ended: bool) -> str:
        def stand_in(found: re.Match[str]) -> str:
            count = len(self._found)
            name = "abc" + "x" * (count // 26) + ascii_lowercase[count % 26] * bool(count)
            self._found += (_Address(found[0], name, number),)
            prefix = "www." if "/" in found[0] or "@" not in found[0] else "info@"
            return f"{prefix}{name}.com" if self._copies else ""

        return ADDRESS.sub(stand_in, text) if "." in text or "://" in text else text

    def correct(self, text: str, read: int, is_last: bool) -> str:
        known = {address.name: address.text for address in self._found if address.word < read}
        if not (known and self._copies):
            return text
        text, self._held = self._held + text, ""
        if not is_last and (rest := _OPEN_WORD.search(text)):
            text, self._held = text[: rest.start()], rest[0]

        def original(found: re.Match[str]) -> str:
            unplaced = [name for name in known if name not in self._placed] or list(known)
            name = found[1].lower() if found[1].lower() in known else unplaced[0]
            self._placed |= {name}
            return known[name]

        return _WRITTEN.sub(original, text)

    def missing(self) -> list[str]:
        own = (address for address in self._found if address.word < len(self.words))
        return [address.text for address in own if address.name not in self._placed]
