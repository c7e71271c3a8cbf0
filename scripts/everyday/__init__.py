"""Everyday English sentences, and a judge of whether their spans arrive in German or French.

A model wrote and labelled the sentences. ``dev.tsv`` is for tuning, and ``test.tsv`` is held out.
A line has a sentence and then, after a tab each, the spans that its translation must have:

    number 47           in digits, in the target's notation, or in words
    unit 12.5 GBP       such a number beside one of the ``_UNITS``
    time 17:30          on the 24-hour clock, or with a word for the part of the day
    date 2021-03-05     with the month's name or number; the year or the day may be empty
    digits 03/04/1987   these numbers in this order, with any marks between them
    text a|b            exactly one of these
    around <b> </b>     the two marks, with words between them

The judge shares no code with the checks.
"""

import re
from pathlib import Path

from text_to_num import alpha2digit

_MONTHS = {
    "de": "jan feb mär apr mai jun jul aug sep okt nov dez",
    "fr": "janv févr mars avr mai juin juil août sept oct nov déc",
}
_UNITS = {
    "GBP": "£|gbp|pfund|livres?",
    "USD": r"\$|usd|(?:us-)?dollars?",
    "EUR": "€|eur|euros?",
    "JPY": "¥|jpy|yens?",
    "INR": "₹|inr|rupien|roupies",
    "CHF": "chf|(?:schweizer )?franken|francs",
    "cent": "cents?|centimes",
    "percent": "%|prozent|pour cent|p. 100",
    "foot": "fu(?:ß|ss)|pieds?|ft|pi",
    "mile": "meilen?|miles?|milles?|mi",
    "inch": "zoll|pouces?|po|inch(?:es)?",
    "yard": "yards?|verges|yd",
    "pound": "pfund|livres?|lbs?",
    "ounce": "unzen?|onces?|oz",
    "gallon": "gallonen?|gallons?",
    "acre": "acres?|morgen",
    "ton": "tonnen?|tonnes?|tons?|t",
    "mph": "mph|mi/h|meilen pro stunde|mil+es (?:à l.|par )heure",
    "kmh": "km/h|stundenkilometern?|kilom[eè]t\\w+ (?:pro stunde|(?:à l.|par )heure)",
    "kwh": "kwh|kilowatt\\S+",
    "watt": "watts?|w",
    "degree": "grad|degrés?|°",
    "celsius": "° ?c|(?:grad|degrés) celsius",
    "fahrenheit": "° ?f|(?:grad|degrés) fahrenheit",
    "square-meter": "m²|m2|qm|quadratmetern?|mètres carrés",
    "square-foot": "ft²|quadratfuß|pieds carrés|pi2",
    "kilometer": "km|kilom[eè]t\\w+",
    "meter": "m|metern?|mètres?",
    "centimeter": "cm|[cz]entim[eè]t\\w+",
    "millimeter": "mm|millim[eè]t\\w+",
    "kilogram": "kg|kilos?|kilogramm\\w*",
    "gram": "g|gramm\\w*",
    "milligram": "mg|milligramm\\w*",
    "liter": "l|litern?|litres?",
    "milliliter": "ml|millilit\\w+",
    "gigabyte": "gb|go|gigabytes?|gigaoctets?",
    "minute": "min|minuten?|minutes?|minütig\\w*",
    "hour": "h|stunden?|heures?|stündig\\w*",
}
_SCALES = {1e6: r"mio\.?|million\w*", 1e9: r"mrd\.?|milliard\w*"}
_MORNING = r"a\.m\b|am\b(?! \w)|morgens|früh|nachts|vormittag|du matin"
_EVENING = r"p\.?m\b|abend|nachmittag|du soir|de l.après-midi"


def read(path: Path) -> list[tuple[str, list[str]]]:
    """Each sentence of a file, with its spans."""
    rows = (line.split("\t") for line in path.read_text("utf-8").splitlines())
    return [(sentence, spans) for sentence, *spans in rows]


def _numeral(value: float) -> str:
    whole, _, part = f"{value:,.6f}".rstrip("0").partition(".")
    return whole.replace(",", "[. ]?") + (f",{part}0*" if part else "(?:,0+)?")


def _number(value: float) -> str:
    forms = [_numeral(abs(value))]
    forms += [f"{_numeral(value / n)} (?:{word})" for n, word in _SCALES.items() if value >= n]
    sign = r"(?:[-−–] ?|minus |moins )" if value < 0 else ""
    return rf"(?<!\d)(?<!\d[.,]){sign}(?:{'|'.join(forms)})(?![.,]?\d)"


def _time(hour: int, minute: int) -> str:
    def clock(hour: int) -> str:
        with_minutes = rf"[.:]{minute:02}|(?: ?h ?| uhr | heures? )0?{minute}"
        alone = "" if minute else r"| ?(?:h|uhr|heures?|[ap]\.?m)\b(?! \d\d\b)|(?= (?:bis|et|à) \d)"
        return rf"(?<![\d.:])0?{hour}(?:{with_minutes}{alone})(?!\d)"

    right, wrong = (_EVENING, _MORNING) if hour >= 12 else (_MORNING, _EVENING)
    exact = rf"{clock(hour)}(?!(?: uhr)? ?(?:{wrong}))"
    twelve = rf"(?:{clock(hour % 12 or 12)}(?: uhr)?|\b{hour % 12 or 12}) ?(?:{right})"
    return f"{exact}|{twelve}" + ("|mittag|midi" if (hour, minute) == (12, 0) else "")


def _date(year: str, month: str, day: str, language: str) -> str:
    name = _MONTHS[language].split()[int(month) - 1]
    first = rf"(?<!\d)0?{int(day)}(?:\.|er)? ?" if day else ""
    return rf"{first}(?:{name}\w*\.?|0?{int(month)}[./]) ?{year}"


def has(translation: str, span: str, language: str) -> bool:
    """Whether the translation has the span, with its value."""
    kind, value = span.split(" ", 1)
    text = " ".join(translation.split())
    if kind == "text":
        return any(re.search(rf"{re.escape(form)}(?![a-rt-z])", text) for form in value.split("|"))
    if kind == "around":
        first, last = map(re.escape, value.rsplit(" ", 1))
        return bool(re.search(rf"{first}[^<\[*]*\w[^<\[*]*{last}", text))
    if kind == "number":
        pattern = _number(float(value))
    elif kind == "unit":
        amount, unit = value.split()
        number, name = _number(float(amount)), f"(?:{_UNITS[unit]})"
        pattern = rf"{number}(?: (?:bis|à|und|et) [\d.,]+)?[ -]?(?:de |d.)?{name}(?![\w/])"
        pattern += rf"|(?<!\w){name} ?{number}" if unit.isupper() else ""
    elif kind == "time":
        pattern = _time(*map(int, value.split(":")))
    elif kind == "date":
        pattern = _date(*value.split("-"), language) + rf"|\b(?=\d){value}\b"
    else:
        parts = (f"0?{int(part)}" for part in re.findall(r"\d+", value))
        pattern = rf"(?<!\d){'(?:[-–./:] ?| | zu | à )'.join(parts)}(?!\d)"
    spelled = alpha2digit(re.sub(r"(?<=\w{4})mal\b", " mal", text), language, threshold=0)
    return any(re.search(pattern, form, re.IGNORECASE) for form in (text, spelled))


def in_place(translation: str) -> str:
    """The translation without what follows its last stop, or stands in brackets at its end."""
    return re.sub(r"(?<=\S) \([^()]*\)$|(?<=[^\d][.?!]) [^.?!]*$", "", translation)
