"""The names and terms that are added to a room's glossary from the speaker's page."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

from simulwait.core.errors import InputError
from simulwait.pretrained.glossary import GlossaryModel

if TYPE_CHECKING:
    from simulwait.translation.translator import Translator

TermTable: TypeAlias = Mapping[str, Mapping[str, str]]  # each term's translations, by language


def in_language(terms: TermTable, before: str, spoken: str) -> TermTable:
    """The terms for a talk in another language. A translation into that one becomes the term."""
    turned = {}
    for source, targets in terms.items():
        rest = {code: text for code, text in targets.items() if code != spoken}
        turned[targets.get(spoken, source)] = (
            {before: source, **rest} if spoken in targets else rest
        )
    return turned


class Glossaries:
    """The glossaries of a talk's translators, which hold the terms of ``--glossary`` at first."""

    def __init__(self, translators: Mapping[str, "Translator"]) -> None:
        self._translators = translators
        self._original = {
            code: (translator.model, translator.model.glossary)
            for code, translator in translators.items()
            if isinstance(translator.model, GlossaryModel)
        }

    def add(self, source: str, translations: Mapping[str, str]) -> list[str]:
        """Returns why any language cannot use the term."""
        refusals = []
        for code, translator in self._translators.items():
            try:
                translator.add_term(source, translations.get(code))
            except InputError as error:
                refusals.append(f"{code}: {error}")
        return refusals

    def keep_only(self, terms: TermTable) -> None:
        """Takes out all other added terms. A term of the file gets its own translation back."""
        for code, (model, glossary) in self._original.items():
            for source, translations in terms.items():
                with suppress(InputError):  # It was refused when it was added.
                    glossary = glossary.including(source, translations.get(code))
            model.glossary = glossary
