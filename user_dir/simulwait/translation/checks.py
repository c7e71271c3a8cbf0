"""Chooses the checks that suit a model, in the order in which they are applied."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from simulwait.core.checks import Check
from simulwait.core.model import Drafter, Model
from simulwait.policies.alignatt import AlignAtt
from simulwait.policies.own_wait import FixedWait
from simulwait.policies.waitk import FULL_SENTENCE, WaitK
from simulwait.pretrained.glossary import GlossaryModel
from simulwait.text import languages
from simulwait.text.checks.addresses import Addresses
from simulwait.text.checks.capitals import Capitals
from simulwait.text.checks.clauses import Clauses
from simulwait.text.checks.closing import Afterthought, Stops
from simulwait.text.checks.fillers import FILLERS, Fillers
from simulwait.text.checks.inventions import Inventions
from simulwait.text.checks.letters import Letters
from simulwait.text.checks.loops import Loops
from simulwait.text.checks.numbers import Numbers
from simulwait.text.checks.terms import Terms
from simulwait.text.numerals import Notation

_ALIGNATT, _WAIT_K = AlignAtt(3), WaitK(3)  # the other ways in which a sentence is decoded again


def _case_matters(model: Model) -> bool:
    upper, lower = ([piece for piece, _ in model.codec(()).encode(word)] for word in ("THE", "the"))
    return upper != lower


def _size(model: Model, word: str) -> float:
    """The number of pieces that the model makes of a word."""
    codec = model.codec(())
    if not codec.can_read(word):
        return math.inf
    return model.size([word]) if isinstance(model, Drafter) else len(codec.encode(word))


def _terms(model: GlossaryModel, words: Sequence[str]) -> list[str]:
    glossed = model.glossary.apply(words, not model.info.segmented_source, True)
    return [term.target for term in glossed.terms]


def checks_for(model: Model) -> Callable[[], list[Check]]:
    """A function that makes one sentence's checks."""
    info, spell, drafts = model.info, model.spell, isinstance(model, Drafter)
    source, target = map(languages.code_of, (info.source_lang, info.target_lang))
    makers: list[Callable[[], Check]] = []
    if _case_matters(model):
        makers += [partial(Capitals, partial(_size, model))]
    if source in FILLERS:
        makers += [partial(Fillers, source)]
    makers += [partial(Stops, spell), Loops, partial(Numbers, Notation(source), Notation(target))]
    makers += [partial(Addresses, copies=drafts)]
    if isinstance(model, Drafter):
        makers += [partial(Letters, target, model.can_write)]
    if isinstance(model, GlossaryModel):
        makers += [partial(Terms, spell, partial(_terms, model))]
    if drafts:
        covers = info.attends and info.attention_shows_omissions
        ways = [_ALIGNATT, _WAIT_K] if info.attends else [_WAIT_K]
        makers += [inventions := partial(Inventions, spell, covers, ways)]
        if covers:
            per_word = 1 if info.segmented_source else 2
            makers += [partial(Clauses, spell, FULL_SENTENCE, _ALIGNATT, inventions(), per_word)]
    elif info.attends and not isinstance(info.own_wait, FixedWait):
        makers += [partial(Afterthought, spell, FULL_SENTENCE)]
    return lambda: [make() for make in makers]
