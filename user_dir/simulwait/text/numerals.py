"""How each language writes a number in digits."""

import re
from decimal import Decimal
from functools import cached_property

NUMERAL = re.compile(r"\d+(?:[.,]\d+)*")
_SCALE = re.compile(
    r" ?(?:[十百千万萬億亿兆만억]|(?:k|m|bn|tn|mio|mrd|mln|mld|mds?|mil|mille|lakh|crore)\b"
    r"|thousand|tausend|(?:m|b|tr)i[l]+(?:i?[oóa]|h)|млн|млрд|тыс|милли)",
    re.IGNORECASE,
)


def digits(text: str) -> str:
    """The digits alone, in ASCII."""
    return "".join(str(int(character)) for character in text if character.isdecimal())


def is_scale(text: str) -> bool:
    """Whether the text begins with a word such as "million"."""
    return bool(_SCALE.match(text))


class Notation:
    """A language's separators, from the Unicode CLDR. An unknown language gets those of English."""

    def __init__(self, language: str | None) -> None:
        self.language = language

    @cached_property
    def _marks(self) -> tuple[str, str]:
        """The decimal mark, and the one between groups of digits."""
        from babel import localedata, numbers

        locale = self.language if localedata.exists(self.language or "") else "en"
        group = numbers.get_group_symbol(locale)
        return numbers.get_decimal_symbol(locale), " " if group.isspace() else group

    def value(self, text: str) -> Decimal | None:
        """None if the text is no number in this notation. A space may always part groups."""
        point, group = map(re.escape, self._marks)
        whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ]\d{{2,3}})*[{group} ]\d{{3}}"
        match = re.fullmatch(rf"({whole})(?:{point}(\d+))?", text)
        return match and Decimal(f"{digits(match[1])}.{digits(match[2] or '0')}")

    def convert(self, text: str, target: "Notation") -> str:
        """What is no number, such as 1.2.3, stays as it is."""
        if text.isdecimal() or self.value(text) is None:
            return text
        return text.translate(dict(zip(map(ord, self._marks), target._marks, strict=True)))
