"""Chooses the checks that suit a model, in the order in which they are applied."""

import math
from collections.abc import Callable
from functools import partial

from simulwait.core.checks import Check
from simulwait.core.model import Drafter, Model
from simulwait.policies.alignatt import AlignAtt
from simulwait.policies.own_wait import FixedWait
from simulwait.policies.waitk import FULL_SENTENCE, WaitK
from simulwait.text import languages
from simulwait.text.checks.arrival import Arrival
from simulwait.text.checks.capitals import Capitals
from simulwait.text.checks.closing import Afterthought, Stops
from simulwait.text.checks.fillers import FILLERS, Fillers
from simulwait.text.checks.inventions import Inventions
from simulwait.text.checks.letters import Letters
from simulwait.text.checks.spans import finder
from simulwait.text.checks.stand_ins import NAMES, stand_in


def _case_matters(model: Model) -> bool:
    upper, lower = ([piece for piece, _ in model.codec(()).encode(word)] for word in ("THE", "the"))
    return upper != lower


def _size(model: Model, word: str) -> float:
    """The number of pieces that the model makes of a word."""
    codec = model.codec(())
    if not codec.can_read(word):
        return math.inf
    return model.size([word]) if isinstance(model, Drafter) else len(codec.encode(word))


def checks_for(model: Model) -> Callable[[], list[Check]]:
    """A function that makes one sentence's checks."""
    info, spell, drafts = model.info, model.spell, isinstance(model, Drafter)
    source, target = map(languages.code_of, (info.source_lang, info.target_lang))
    makers: list[Callable[[], Check]] = []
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
    makers += [partial(Stops, spell)]
    if drafts:
        policies = [AlignAtt(3), WaitK(3)] if info.attends else [WaitK(3)]
        covers = info.attends and info.attention_shows_omissions
        makers += [partial(Inventions, spell, covers, policies)]
    elif info.attends and not isinstance(info.own_wait, FixedWait):
        makers += [partial(Afterthought, spell, FULL_SENTENCE)]
    return lambda: [make() for make in makers]
