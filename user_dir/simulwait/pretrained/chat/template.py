"""The question that a chat model is asked, from a Jinja template."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
from jinja2 import meta
from jinja2.sandbox import SandboxedEnvironment

from simulwait.core.errors import InputError
from simulwait.pretrained.glossary import Term
from simulwait.text.languages import Language
from simulwait.text.reading import read_text

DEFAULT = """\
{% if earlier %}
This was said before, and is not to be translated:
{{ earlier }}

{% endif %}
Translate this {{ source_lang }} text into {{ target_lang }}. Answer with the translation alone.

{{ source }}"""
_VARIABLES = "source", "earlier", "terms", "source_lang", "target_lang"
_UNFINISHED = " …"
_JINJA = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)


class Template:
    """A checked Jinja template for the question, with the names of its two languages."""

    def __init__(self, text: str, source: Language, target: Language, origin: object = "") -> None:
        self._origin, self._names = origin, {"source_lang": source.name, "target_lang": target.name}
        try:
            used = meta.find_undeclared_variables(_JINJA.parse(text))
            self._template = _JINJA.from_string(text)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{origin}:{error.lineno}: {error.message}") from None
        if unknown := sorted(used - set(_VARIABLES)):
            raise InputError(f"{origin}: {unknown[0]!r} is not one of {', '.join(_VARIABLES)}")
        if "source" not in used:
            raise InputError(f"{origin}: needs {{{{ source }}}} where the text is to stand")
        self.takes_context = "earlier" in used
        # A mistake in the template is refused now, and not in the middle of a talk.
        self.render("a", "b", False, [Term("c", range(1), "d")])
        self.render("a", "", False, [])

    def render(self, text: str, earlier: str, is_unfinished: bool, terms: Sequence[Term]) -> str:
        pairs = list(dict.fromkeys((term.source, term.target) for term in terms))
        source = text + _UNFINISHED * is_unfinished
        try:
            return self._template.render(source=source, earlier=earlier, terms=pairs, **self._names)
        except (jinja2.TemplateError, TypeError, ValueError) as error:
            raise InputError(f"{self._origin}: {error}") from None


def read_template(path: Path | None, source: Language, target: Language, default: str) -> Template:
    """The template in a user's file, or else the ``default`` one."""
    return Template(read_text(path) if path else default, source, target, path)


def language_codes(source: Language, target: Language) -> dict[str, str]:
    """The two tags, from which TranslateGemma's own chat template writes the question."""
    return {"source_lang_code": source.tag, "target_lang_code": target.tag}
