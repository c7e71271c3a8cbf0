"""How each language writes numbers, units, currencies and well-known names, by the Unicode CLDR."""

import re
import unicodedata
from collections import Counter, defaultdict
from decimal import Decimal
from functools import cache
from itertools import product
from math import prod

from babel import Locale, localedata, numbers, units
from text_to_num import Token, find_numbers

CURRENCIES = "USD", "EUR", "GBP", "JPY", "INR"  # Each has a sign of its own.
_MEASURES = re.compile("length|area|mass|volume|speed|temperature-[cf]|angle-degree|concentr-perc")
_SPELLING_LANGUAGES = "da", "de", "en", "es", "fr", "it", "nl", "pt"  # those that text2num reads
_NOT_IN_CLDR = {"qm": "area-square-meter", "lbs": "mass-pound", "per cent": "concentr-percent"}


def digits(text: str) -> str:
    """The digits alone, in ASCII."""
    return "".join(str(int(character)) for character in text if character.isdecimal())


def _name(text: str) -> str:
    return " ".join(re.sub(r"^\d+|[.']", "", text).lower().split())


class _Word(Token):
    def __init__(self, match: re.Match[str]) -> None:
        self.match = match

    def text(self) -> str:
        return self.match[0]


class Notation:
    """A language's way with numbers. An unknown language gets that of English."""

    def __init__(self, language: str) -> None:
        self.language, self.reads_words = language, language in _SPELLING_LANGUAGES
        self.locale = locale = Locale(language if localedata.exists(language) else "en")
        group = numbers.get_group_symbol(locale)
        self._marks = numbers.get_decimal_symbol(locale), " " if group.isspace() else group
        self._months = locale.months["format"]["wide"]
        self._names = self._months, locale.days["format"]["wide"], locale.territories
        self.day_periods = list(locale.day_periods["format"]["wide"].values())
        self.scales = {"十": 10, "百": 100, "千": 1000, "lakh": 10**5, "crore": 10**7}
        for length in locale.compact_decimal_formats.values():
            for size, form in (pair for forms in length.values() for pair in forms.items()):
                if len((name := _name(form.pattern)).encode()) > 1:
                    self.scales[name] = int(size) // 10 ** max(0, form.pattern.count("0") - 1)
        self.units = defaultdict(set, {name: {unit} for name, unit in _NOT_IN_CLDR.items()})
        measures = filter(_MEASURES.match, locale.unit_display_names)
        for unit, count, width in product(measures, (1, 5), ("long", "short")):
            name = _name(units.format_unit(count, unit, width, locale=locale))
            for spelling in name, unicodedata.normalize("NFKC", name):  # m² and m2
                self.units[spelling].add(unit)
        # A currency's noun is the word that most other currencies have too, such as "dollar".
        nouns = Counter(re.findall(r"\w+", " ".join(locale.currencies.values()).lower()))
        for code, count in product(CURRENCIES, (1, 5)):
            words = re.findall(
                r"\w+", full := numbers.get_currency_name(code, count, locale).lower()
            )
            noun = max(words, key=lambda word: (nouns[word] + nouns[word[:-1]], -len(word)))
            for name in (full, noun, code.lower(), sign := numbers.get_currency_symbol(code, "en")):
                self.units[name].add(f"currency-{sign}")

    def units_named(self, text: str) -> set[str]:
        """The units that a name may stand for. It may have an ending of two letters."""
        name = " ".join(text.lower().split())
        return next(filter(None, map(self.units.get, (name, name[:-1], name[:-2]))), set())

    def scale(self, text: str) -> tuple[int, int]:
        """The factor of the text after a figure, and what it adds to it, as 6650万 in 2億6650万."""
        names = "|".join(map(re.escape, sorted(self.scales, key=len, reverse=True)))
        parts = re.split(r"(\d+)", text.lower())
        factor, *sizes = (prod(self.scales[n] for n in re.findall(names, p)) for p in parts[::2])
        return factor, sum(int(n) * size for n, size in zip(parts[1::2], sizes, strict=True))

    def months_in(self, text: str) -> set[Decimal]:
        """The numbers of the months that a text names."""
        return {Decimal(n) for n, name in self._months.items() if name in text}

    def translate_name(self, name: str, target: "Notation") -> str:
        """A month, a weekday or a country in another language. Any other name stays as it is."""
        pairs = zip(self._names, target._names, strict=True)
        return next((b.get(key, name) for a, b in pairs for key in a if a[key] == name), name)

    def value(self, text: str) -> Decimal | None:
        """None if the text is no number in this notation. A space may always part groups."""
        point, group = map(re.escape, self._marks)
        whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}\s]\d{{2,3}})*[{group}\s]\d{{3}}"
        match = re.fullmatch(rf"({whole})(?:{point}(\d+))?", text)
        return match and Decimal(f"{digits(match[1])}.{digits(match[2] or '0')}")

    def convert(self, text: str, target: "Notation") -> str:
        """The numeral in another notation. What is no number, such as 1.2.3, stays as it is."""
        marks = dict(zip(map(ord, self._marks), target._marks, strict=True))
        return text if self.value(text) is None else text.translate(marks)

    def compact(self, value: Decimal) -> str:
        """A large number with the word for its scale, as in "2,5 Milliarden"."""
        options = {"format_type": "long", "locale": self.locale, "fraction_digits": 12}
        return numbers.format_compact_decimal(value, **options) if value < 1e15 else f"{value:f}"

    def spelled(self, text: str) -> list[tuple[int, int, str]]:
        """The start, the end and the numeral of each number that the text has in words."""
        words = list(map(_Word, re.finditer(r"\w+(?:-\w+)*|\S", text)))
        numerals = find_numbers(words, self.language, 0) if self.reads_words else []
        return [
            (words[n.start].match.start(), words[n.end - 1].match.end(), n.text) for n in numerals
        ]


notation = cache(Notation)  # It takes a while to read a language's names.
