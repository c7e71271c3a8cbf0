"""A language as users name it, and as each family of models does: de, deu_Latn, de_DE, >>deu<<."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from babel import Locale
from babel.core import get_global

from simulwait.core.errors import InputError

_ENGLISH = Locale("en")
_UNSPACED_SCRIPTS = {"Hans", "Hant", "Jpan", "Thai", "Laoo", "Khmr", "Mymr"}
# Where models differ from CLDR: they have one tag for Norwegian, NLLB tells Twi from Akan and
# South Levantine Arabic from North, and M2M-100 has a code of its own for Northern Sotho.
_ALIASES = {"nb": "no", "nob": "no", "tw": "tw", "twi": "tw", "ajp": "ajp", "ns": "nso"}


@dataclass(frozen=True)
class Language:
    """A language in one script, however its tag was written."""

    code: str  # the shortest in ISO 639
    script: str
    # These two only choose among a model's tags for one language.
    region: str = field(default="", compare=False)
    states_script: bool = field(default=False, compare=False)

    @property
    def name(self) -> str:
        name = _ENGLISH.languages.get(f"{self.code}_{self.script}")
        return str(name or _ENGLISH.languages.get(self.code, self.code))

    @property
    def tag(self) -> str:
        """The shortest tag that ``parse`` reads as this language."""
        short = "-".join(filter(None, [self.code, self.region]))
        parts = self.code, self.script, self.region
        return short if parse(short) == self else "-".join(filter(None, parts))

    @property
    def is_known(self) -> bool:
        return self.code in _ENGLISH.languages or bool(self.script and len(self.code) < 4)

    @property
    def is_unspaced(self) -> bool:
        return self.script in _UNSPACED_SCRIPTS


@lru_cache(maxsize=1024)
def parse(tag: str) -> Language:
    """The language of any tag, known or not. This is the one parser of tags.

    An alias may imply a script or a region: prs, which is Dari, is fa_AF.
    """
    code, *rest = re.findall("[a-z]+", tag.lower().partition(".")[0]) or [""]
    alias = _ALIASES.get(code) or get_global("language_aliases").get(code, code)
    code, *implied = str(alias).split("_")
    script = next((part.title() for part in rest + implied if len(part) == 4), "")
    # mBART writes XX for no region.
    region = next((part.upper() for part in rest + implied if len(part) == 2 and part != "xx"), "")
    likely = get_global("likely_subtags")
    usual = (likely.get(f"{code}_{region}") or likely.get(code) or "_").split("_")[1]
    return Language(code, (script or usual).replace("Kore", "Hang"), region, bool(script))


def check_single(tag: str) -> None:
    """Refuses a list of languages where one is wanted."""
    if re.search(r"[,;/+\s]", tag.strip()):
        raise InputError(
            f"{tag!r} is not one language; give one code here, such as de "
            "(only `subtitle` and `room` take several target languages)"
        )


def named(tag: str) -> Language:
    """The language that a user names."""
    check_single(tag)
    if not (language := parse(tag)).is_known:
        raise InputError(f"{tag!r} is not a language's code, such as de, zh-Hant or deu_Latn")
    return language


def stated(tag: str | None) -> Language | None:
    """The language that a corpus's file suffix stands for, if any."""
    language = parse(tag or "")
    return language if language.is_known and tag not in ("src", "trg", "tgt") else None


def code_of(tag: str | None) -> str:
    """The code by which a language's rules are looked up. It is empty for an unknown language."""
    return language.code if (language := stated(tag)) else ""


def are_same(first: str, second: str) -> bool:
    """Whether two tags that a user gives need no translation between them.

    ``en-US`` is ``en``, but Chinese in one script has to be translated into the other.
    """
    return first.lower() == second.lower() or named(first) == named(second)


def find(language: Language, tags: Iterable[str]) -> str | None:
    """The tag that fits the language best.

    A tag for another script does not fit. One that states neither a script nor a region, such as
    M2M-100's zh, stands for the language in any script.
    """

    def fit(tag: str) -> tuple[bool, ...]:
        other = known[tag]
        has_region = other.region == language.region
        return other == language, has_region, not other.region, other.states_script

    known = {tag: other for tag in tags if (other := parse(tag)).code == language.code}
    fitting = [
        tag
        for tag, other in known.items()
        if other == language or not (other.states_script or other.region)
    ]
    return max(fitting, key=fit, default=None)
