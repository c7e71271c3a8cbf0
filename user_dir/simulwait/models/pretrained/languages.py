"""A language as users name it, and as each family of models does: de, deu_Latn, de_DE, >>deu<<."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from babel import Locale
from babel.core import get_global

from simulwait.core.errors import InputError

_ENGLISH = Locale("en")
_UNSPACED_SCRIPTS = {"Hans", "Hant", "Jpan", "Thai", "Laoo", "Khmr", "Mymr"}


class Language(NamedTuple):
    code: str  # the shortest in ISO 639
    script: str

    @property
    def name(self) -> str:
        name = _ENGLISH.languages.get(f"{self.code}_{self.script}")
        return str(name or _ENGLISH.languages.get(self.code, self.code))

    @property
    def tag(self) -> str:
        return self.code if parse(self.code) == self else f"{self.code}-{self.script}"

    @property
    def is_unspaced(self) -> bool:
        return self.script in _UNSPACED_SCRIPTS


def parse(tag: str) -> Language:
    code, *rest = re.findall("[a-z]+", tag.lower()) or [""]
    code = str(get_global("language_aliases").get(code, code)).partition("_")[0]
    code = "no" if code == "nb" else code  # models have one name or the other for Norwegian
    likely = get_global("likely_subtags")
    full = likely.get("_".join([code, *map(str.upper, rest)])) or likely.get(code) or "_"
    scripts = [part.title() for part in rest if len(part) == 4]
    script = scripts[0] if scripts else full.split("_")[1]
    return Language(code, "Hang" if script == "Kore" else script)


def named(tag: str) -> Language:
    """One that a user gives."""
    language = parse(tag)
    if language.code not in _ENGLISH.languages and not (language.script and len(language.code) < 4):
        raise InputError(f"{tag!r} is not a language's code, such as de, zh-Hant or deu_Latn")
    return language


def find(language: Language, tags: Iterable[str]) -> str | None:
    """The tag for this language in this script."""
    return next((tag for tag in tags if parse(tag) == language), None)
