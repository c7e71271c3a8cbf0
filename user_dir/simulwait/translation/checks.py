"""Chooses the checks that suit a model, in the order in which they are applied."""

import math
from collections.abc import Callable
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
from simulwait.text.checks.spans import finder
from simulwait.text.checks.stand_ins import NAMES, stand_in
from simulwait.text.checks.terms import Lacking, Terms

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


def _glossary(model: GlossaryModel) -> Lacking:
    apply = partial(model.glossary.apply, characters=not model.info.segmented_source)
    return lambda words, text: [t.target for t in apply(words, has_ended=True).lacking(text)]


def checks_for(model: Model) -> Callable[[], list[Check]]:
    """A function that makes one sentence's checks."""
    info, spell, drafts = model.info, model.spell, isinstance(model, Drafter)
    source, target = map(languages.code_of, (info.source_lang, info.target_lang))
    makers: list[Callable[[], Check]] = []
    if isinstance(model, GlossaryModel):
        makers += [partial(Terms, partial(_glossary, model))]
    if isinstance(model, Drafter):
        makers += [partial(Letters, target, model.can_write)]
    size, has_case = partial(_size, model), _case_matters(model)
    needs_names = (source, target) == ("en", "ja") and not has_case and size("Tom") == 1
    said, written = map(finder, (source, target), NAMES if needs_names else ("", ""))
    stand_ins = partial(stand_in, model, size)
    makers += [partial(Arrival, said, written, stand_ins, spell, drafts and info.attends)]
    if has_case:
        makers += [partial(Capitals, size)]
    if source in FILLERS:
        makers += [partial(Fillers, source)]
    makers += [partial(Stops, spell), Loops]
    if drafts:
        covers = info.attends and info.attention_shows_omissions
        ways = [_ALIGNATT, _WAIT_K] if info.attends else [_WAIT_K]
        inventions = partial(Inventions, spell, covers, ways)
        if covers:
            makers += [partial(Clauses, spell, FULL_SENTENCE, _ALIGNATT, inventions())]
        makers += [inventions]
    elif info.attends and not isinstance(info.own_wait, FixedWait):
        makers += [partial(Afterthought, spell, FULL_SENTENCE)]
    return lambda: [make() for make in makers]
