"""A quantity is a number with what stands around it: a sign, a scale, a unit or a time of day."""

import re
from decimal import Decimal
from difflib import SequenceMatcher

from babel import units

from simulwait.text.numerals import Notation, digits

# Models mistake these for metric units. Other units have too many meanings to be compared.
_CUSTOMARY = re.compile(r"-(?:foot|inch|yard|mile|acre|pound|ounce|gallon|fahrenheit)\b|currency")
_LESS_THAN = re.compile(r"d[ei] $")  # "moins 18" is -18, but "moins de 18" is less than 18.
_LEAST_LIKENESS = 0.5  # of a wrong number's digits to the right ones


class Quantity:
    """A quantity of one text. ``fields`` are its parts, as the groups of a pattern name them."""

    def __init__(self, fields: dict[str, str], numeral: str, notation: Notation) -> None:
        figure, self.ending = re.findall(r"(.*\d)(\D*)", numeral)[0]  # An ordinal has an ending.
        self.fields, self.figure, self._notation = fields, figure, notation
        self.parts = [Decimal(part) for part in re.findall(r"\d+", figure)]
        self.value = notation.value(figure)  # It is None for a date, a version or the like.
        self.scale, rest = notation.scale(fields["scale"]) if self.value is not None else (1, 0)
        self.total = None if self.value is None else self.value * self.scale + rest
        self.units = notation.units_named(fields["currency"] or fields["unit"])
        period = fields["period"].lower().strip()
        self.is_time = self.parts[0] <= 24 and bool(period or re.fullmatch(r"\d+:\d\d", figure))
        self.hours = [hour := self.parts[0]]  # what it may mean on the 24-hour clock
        if self.is_time and re.fullmatch(r"[ap]\.? ?m", period):
            self.hours = self.parts[:1] = [hour % 12 + 12 * (period[0] == "p" or hour > 12)]
        elif self.is_time and hour <= 12 and (period or figure[0] != "0"):
            self.hours += [(hour + 12) % 24]
        self.values, self.pieces = self._renderings()
        # How many pieces must arrive. A month may become a word.
        size = len(set(self.parts) - {0}) - ("/" in figure or len(self.parts) == 3)
        self.size = max(1, size) if self.pieces else 1

    def _renderings(self) -> tuple[set[Decimal], set[Decimal]]:
        """The values that a right translation may have; and the pieces that may stand alone in
        one, as in "3. April 1987" for 03/04/1987."""
        value, last = self.value, self.parts[-1]
        is_year = last < 100 and re.search(r"\d\d$", self.figure)
        years = {last + 1900, last + 2000} if is_year else set()
        if value is None or self.total is None or self.is_time:
            return set(), {*self.parts, *self.hours, *years, Decimal(0)}
        values = {self.total, value, *years}
        if self.scale == 1 and 0 < value < 10_000:
            values |= {value * 10**power for power in range(3, 13)}  # "2 or 3 million"
            values |= {value % 100} if 1900 < value < 2100 else set()  # a year's short form
            values |= {value + 12} if value < 12 else set()  # an hour of the afternoon
        # 10.30 may also be a time or the number of a section, and "74 111" may be two numbers.
        has_parts = re.fullmatch(r"\d+\.\d\d?|[\d ]+ \d+", self.figure)
        return values, set(self.parts) if has_parts and not (
            self.units or self.scale > 1
        ) else set()

    def is_in(self, pieces: set[Decimal]) -> bool:
        """Whether each of its parts is one of the pieces."""
        return self.scale == 1 and {*self.parts} <= pieces

    def shared(self, source: "Quantity") -> int:
        """How many pieces of a quantity in the source it has."""
        return len({*self.hours, *self.parts} & (source.pieces | source.values) - {0})

    def says(self, source: "Quantity") -> bool:
        """Whether it has the whole value of a quantity in the source."""
        if source.is_time:
            ours, theirs = (quantity.parts[1:] or [Decimal(0)] for quantity in (self, source))
            hours = self.hours if self.fields["period"] else self.hours[:1]
            return bool({*hours} & {*source.hours}) and ours == theirs
        is_same = bool(source.pieces) and self.parts == source.parts
        return self.total in source.values or is_same

    def has_other_unit(self, source: "Quantity") -> bool:
        """Whether the two units measure the same thing, and are sure to differ."""
        ours, theirs = ({unit.split("-")[0] for unit in q.units} for q in (self, source))
        is_firm = any(map(_CUSTOMARY.search, self.units | source.units))
        return is_firm and bool(ours & theirs) and not self.units & source.units

    def converts(self, source: "Quantity") -> bool:
        """Whether it may be the source's measure in another unit, as 160 km is for 100 miles."""
        is_other = self.units and source.units and not self.units & source.units
        is_money = "currency" in str(self.units | source.units)
        return bool(is_other) and not is_money and digits(self.figure) != digits(source.figure)

    def likeness(self, source: "Quantity") -> float:
        """Up to 1, how much it looks like a wrong copy of a quantity in the source, or else 0."""
        if source.is_time and abs(self.parts[0] - source.parts[0]) in (0, 12):
            return 1
        pairs = [(self.figure, source.figure)]
        pairs += [(str(self.total), str(source.total))] * (self.scale > 1)
        ratio = max(SequenceMatcher(None, digits(a), digits(b)).ratio() for a, b in pairs)
        return ratio if ratio >= _LEAST_LIKENESS else 0

    def repaired(self, source: "Quantity") -> str:
        """Its text, with the source's value and unit in each field that is wrong."""
        fields, locale = dict(self.fields), self._notation.locale
        marks = re.findall(r"\D+", self.figure)
        if self.says(source) and not (marks[1:] and source.pieces and len(set(marks)) > 1):
            pass
        elif source.is_time:
            hour, minute, *_ = *source.parts, 0
            rest = f"{[*marks, ':'][0]}{minute:02}" if marks or minute else ""
            fields |= {"figure": f"{hour}{rest}", "period": ""}
        elif source.total and self.scale not in (1, source.scale):
            fields |= {"figure": self._notation.compact(source.total), "scale": ""}
        else:
            fields["figure"] = source._notation.convert(source.figure, self._notation) + self.ending
            fields["scale"] = re.sub(r"\d.*", "", fields["scale"])
        if self.has_other_unit(source):
            kinds = tuple(unit.split("-")[0] for unit in self.units)
            unit = min(unit for unit in source.units if unit.startswith(kinds))
            name = unit.removeprefix("currency-")
            if name == unit:
                name = units.format_unit(source.total or 1, unit, "long", "0", locale)
            fields["currency" if fields["currency"] else "unit"] = re.sub(r"^\d+\s*", "", name)
        is_cold = re.search("temperature|degree", str(source.units))  # Else a minus may be a dash.
        if source.fields["sign"] and not _LESS_THAN.search(source.fields["sign"]):
            fields["sign"] = _LESS_THAN.sub("", fields["sign"]) or "-" * bool(is_cold)
        return "".join(fields.values())
