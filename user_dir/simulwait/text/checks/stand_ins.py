"""A stand-in is shown to a model in the place of a span that the model would not copy safely."""

from collections.abc import Callable
from typing import NamedTuple

from simulwait.core.model import Drafter, Model
from simulwait.text.checks.spans import Span

_LONGEST_ADDRESS = 30  # characters that a model copies by itself
_MOST_NUMBERS = 60  # in a sentence of our own models. They would only read on through more.
# The names that a model of small_parallel_enja knows. Two of them suit the word before them.
_PEOPLE = ("Tom", "トム"), ("John", "ジョン"), ("Mary", "メアリー")
_AFTER = {"in": ("Paris", "パリ"), "on": ("Sunday", "日曜日")}
# The patterns of a name in the source, and of a stand-in in the target.
NAMES = r"\b(?=\p{Latin})\p{Lu}\p{Ll}+\b(?!['’]t)", r"トム|ジョン|メアリー|パリ|日曜\ ?日"


class StandIn(NamedTuple):
    """What the model is shown, and what it is then expected to write."""

    shown: str
    written: str = ""


def stand_in(
    model: Model, size: Callable[[str], float], span: Span, count: int, before: str
) -> StandIn | None:
    """The stand-in for a span, if it needs one. ``size`` counts the model's pieces for a word.
    ``count`` spans of the same kind came earlier, and ``before`` is the word before this one."""
    if quantity := span.quantity:
        # A small model garbles a number of several words, and copies its digits. Ordinals stay.
        if span.is_compound and not quantity.ending and before.lower() != "a":
            return StandIn("".join((quantity.fields | {"figure": quantity.figure}).values()))
        return None if isinstance(model, Drafter) or count < _MOST_NUMBERS else StandIn("")
    if span.kind == "name":  # Subwords split only the words that were rare in training.
        is_rare = size(span.text.removesuffix("s")) > (1 if before else 2)
        return StandIn(*_AFTER.get(before.lower(), _PEOPLE[count % 3])) if is_rare else None
    if not isinstance(model, Drafter):  # Our own models copy nothing.
        return None if span.text in "[]" else StandIn("")
    if span.tag:
        return StandIn(f"<{'/' * (span.kind == 'closing')}{span.tag}>", span.tag)
    if span.kind == "address" and len(span.text) > _LONGEST_ADDRESS:
        return StandIn(short := f"www.abc{'xyz'[count % 3]}.com", short)
    return StandIn("]", "]") if span.text.startswith("]") else StandIn(span.text, span.text)
