"""Chooses the checks that suit a model, in the order in which they are applied."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial

from simulwait.core.checks import Check
from simulwait.core.model import Drafter, Model
from simulwait.policies.alignatt import AlignAtt
from simulwait.policies.own_wait import FixedWait
from simulwait.policies.waitk import FULL_SENTENCE, WaitK
from simulwait.pretrained.glossary import GlossaryModel
from simulwait.text import languages
from simulwait.text.checks.arrival import Arrival
from simulwait.text.checks.capitals import Capitals
from simulwait.text.checks.clauses import Clauses
from simulwait.text.checks.closing import Afterthought, Stops
from simulwait.text.checks.fillers import FILLERS, Fillers
from simulwait.text.checks.inventions import Inventions
from simulwait.text.checks.letters import Letters
from simulwait.text.checks.loops import Loops
from simulwait.text.checks.spans import Span, finder
from simulwait.text.checks.terms import Terms

_ALIGNATT, _WAIT_K = AlignAtt(3), WaitK(3)  # the other ways in which a sentence is decoded again
_NAMES = ("Tom", "トム"), ("John", "ジョン"), ("Mary", "メアリー")


def _case_matters(model: Model) -> bool:
    upper, lower = ([piece for piece, _ in model.codec(()).encode(word)] for word in ("THE", "the"))
    return upper != lower


def _size(model: Model, word: str) -> float:
    """The number of pieces that the model makes of a word."""
    codec = model.codec(())
    if not codec.can_read(word):
        return math.inf
    return model.size([word]) if isinstance(model, Drafter) else len(codec.encode(word))


def _lacking_terms(model: GlossaryModel, words: Sequence[str], text: str) -> list[str]:
    glossed = model.glossary.apply(words, not model.info.segmented_source, True)
    return [term.target for term in glossed.lacking(text)]


def _stand_in(model: Model, span: Span, count: int, before: str) -> tuple[str, str] | None:
    """What a model copies more safely than the span itself, and what it then writes."""
    if quantity := span.quantity:
        value = quantity.value or 0
        is_compound = span.is_spelled and re.search(r"\w[ -]\w", quantity.fields["figure"])
        if not (quantity.is_below_zero or (is_compound and 20 < value < 1e6 and value % 100)):
            return None
        fields = quantity.fields | {"figure": quantity.figure}
        return "".join((fields | {"sign": "-"} if quantity.is_below_zero else fields).values()), ""
    if span.kind == "name":
        if _size(model, span.text) < 3:
            return None
        return ("Paris", "パリ") if before == "in" else _NAMES[count % 3]
    if not isinstance(model, Drafter):
        return ("", "") if span.text not in "[]" else None
    short = span.text
    if span.tag:
        return f"<{'/' * (span.kind == 'closing')}{span.tag}>", span.tag
    if span.kind == "closing" and short.startswith("]"):
        short = "]"
    elif span.kind == "address" and len(short) > 30:
        short = f"www.abc{'xyz'[count % 3]}.com"
    elif short.startswith("`"):
        short = f"[{'XYZ'[count % 3]}]"
    return short, short


def checks_for(model: Model) -> Callable[[], list[Check]]:
    """A function that makes one sentence's checks."""
    info, spell, drafts = model.info, model.spell, isinstance(model, Drafter)
    source, target = map(languages.code_of, (info.source_lang, info.target_lang))
    makers: list[Callable[[], Check]] = []
    if isinstance(model, GlossaryModel):
        makers += [partial(Terms, partial(_lacking_terms, model))]
    if isinstance(model, Drafter):
        makers += [partial(Letters, target, model.can_write)]
    names = "", ""
    if (source, target) == ("en", "ja") and not _case_matters(model) and _size(model, "Tom") == 1:
        names = r"\b\p{Lu}\p{Ll}+\b", "トム|ジョン|メアリー|パリ"
    finders = map(finder, (source, target), names)
    makers += [
        partial(Arrival, *finders, partial(_stand_in, model), spell, drafts and info.attends)
    ]
    if _case_matters(model):
        makers += [partial(Capitals, partial(_size, model))]
    if source in FILLERS:
        makers += [partial(Fillers, source)]
    makers += [partial(Stops, spell), Loops]
    if drafts:
        covers = info.attends and info.attention_shows_omissions
        ways = [_ALIGNATT, _WAIT_K] if info.attends else [_WAIT_K]
        inventions = partial(Inventions, spell, covers, ways)
        if covers:
            makers += [partial(Clauses, spell, [FULL_SENTENCE, _ALIGNATT], inventions())]
        makers += [inventions]
    elif info.attends and not isinstance(info.own_wait, FixedWait):
        makers += [partial(Afterthought, spell, FULL_SENTENCE)]
    return lambda: [make() for make in makers]
