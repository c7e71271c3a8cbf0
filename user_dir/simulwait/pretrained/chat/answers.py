"""Finds the translation in a chat model's answer: not its thinking, preamble, quotes or notes."""

import re

from simulwait.text.languages import Language

_THINKING = re.compile(r"^.*</think(ing)?>|^\s*<think(ing)?>.*", re.DOTALL)
_TRANSLATION = re.compile(
    "translat|übersetz|tradu[czjç]|traduç|vertal|tłumacz|перев[оеё]д|翻[訳译譯]|번역", re.IGNORECASE
)
_COLON = re.compile("[:：]")
_COURTESY = re.compile(r"(sure|certainly|of course|okay)\b.*\n\s*(?=.*:)", re.IGNORECASE)
# A first line up to a colon, or up to the quotation in: The translation of "a" is "b".
_LEAD = re.compile(r"(?:([^:：\n]{1,300})[:：][* \t]*|(.*) is (?=[\"“„«]))(\s*)")
_NOTE = re.compile(
    r"\n\s*[*(]*(note\b|explanation|anmerkung|hinweis|let me know|i hope this|---"
    rf"|(this|the|my) ({_TRANSLATION.pattern})|translation\W*:)",
    re.IGNORECASE,
)
_QUOTES = '"“”„«»「」'


def is_thinking(answer: str) -> bool:
    """Whether the answer so far has only the model's thinking."""
    return bool(_THINKING.match(answer)) and not _THINKING.sub("", answer).strip()


def without_note(answer: str, source: str) -> str:
    """The answer without a note that the model has added after its translation."""
    match = _NOTE.search(answer)
    is_note = match and match[1].lower() not in source.lower() and not _COLON.search(source)
    return answer[: match.start()] if match and is_note else answer


def _without_preamble(answer: str, source: str, target: Language) -> str:
    """A translation may have a colon of its own, as in: Er sagte: „Geh“. So the text before a colon
    is dropped only if the source has fewer colons, and that text is clearly no translation."""
    courtesy = _COURTESY.match(answer)
    if not (match := _LEAD.match(answer, courtesy.end() if courtesy else 0)):
        return answer
    lead, is_line = match[1] or match[2], "\n" in match[3]
    is_new = match[2] or len(_COLON.findall(answer)) > len(_COLON.findall(source))
    is_label = lead.strip("*# ").lower() == target.name.lower() not in source.lower()
    says_so = bool(_TRANSLATION.search(lead))
    if _TRANSLATION.search(source) or any(mark in source for mark in _QUOTES):
        is_preamble = says_so and (is_line or not _TRANSLATION.search(source))
    else:
        is_preamble = says_so or is_line
    return answer[match.end() :] if is_new and (is_label or is_preamble) else answer


def translation_in(answer: str, source: str, target: Language) -> str:
    """The answer without all that is not a translation of ``source``."""
    text = _THINKING.sub("", answer).strip()
    first, _, rest = text.partition("\n")
    text = rest.strip() if rest and first.strip(f"{_QUOTES} …") == source else text  # an echo
    text = without_note(_without_preamble(text, source, target), source).strip()
    if "*" not in source:
        text = text.strip("*")
    if not any(mark in source for mark in _QUOTES):  # The closing mark may be still to come.
        text = re.sub(f"^[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?(?=[.。]?$)", r"\1", text)
    return text.strip()
