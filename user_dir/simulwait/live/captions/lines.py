"""Breaks text into the lines of subtitles, at the end of a clause where it can."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from simulwait.core.words import CLOSERS, UNSPACED
from simulwait.text.marks import CLAUSE_MARKS, FINAL_MARKS

_LINE, _UNSPACED_LINE = 42, 16  # characters

# These lists cover English, German, French and Spanish. Other languages rely on punctuation.
_CONJUNCTIONS = (
    "and but or because if when while that which who where unless although until so "
    "und aber oder weil wenn dass als ob denn sondern et mais ou que qui quand si parce car "
    "y pero porque cuando aunque"
)
# Articles, prepositions and the like, which belong to the word after them.
_LEADING = (
    "a an the of to in on at for with from by my your his her our their this not no "
    "der die das den dem des ein eine einen einem einer zu im mit von für auf nicht kein keine "
    "le la les un une du de à au aux dans pour avec sans ne pas "
    "el los las una del en con por para sin"
)
_OTHERS = (
    "you he she it we they me us is are was were be do don did can will never only except without "
    "what why how like see ich er sie es wir ist nur nie je tu il elle nous vous est yo nunca solo"
)
_BEGINS_CLAUSE, LEADING_WORDS = set(_CONJUNCTIONS.split()), set(_LEADING.split())
FUNCTION_WORDS = _BEGINS_CLAUSE | LEADING_WORDS | set(_OTHERS.split())

_SENTENCE_MARKS = f"{FINAL_MARKS}…"
_NEVER_FIRST = "".join(
    set(_SENTENCE_MARKS + CLAUSE_MARKS + CLOSERS + "%ーっゃゅょッャュョ々") - set("\"'“»«")
)
_HIRAGANA = re.compile("[\u3041-\u309f]")
# The cost of each kind of break, in the same unit as the square of a line's unevenness.
_AT_SENTENCE, _AT_CLAUSE, _AT_CONJUNCTION = 0.0, 0.05, 0.2
_AT_WORD, _IN_PHRASE, _IN_WORD = 0.5, 0.9, 5.0
_THAI_MARKS = "\u0e31\u0e33-\u0e3a\u0e47-\u0e4e"
_PIECE = re.compile(rf"\s*(?:{UNSPACED.pattern}[{_THAI_MARKS}]*|(?:(?!{UNSPACED.pattern})\S)+)")


def width(text: str) -> float:
    """The share of a line that the text fills."""
    unspaced = 0 if text.isascii() else len(UNSPACED.findall(text))
    return unspaced / _UNSPACED_LINE + (len(text) - unspaced) / _LINE - 1e-9


def is_right_to_left(text: str) -> bool:
    """Whether the text has a letter of a script such as Arabic or Hebrew."""
    return any(unicodedata.bidirectional(c) in ("R", "AL") for c in text if c.isalpha())


def ends_clause(text: str) -> bool:
    """Whether the text ends with the mark of a clause or a sentence."""
    return text.rstrip(CLOSERS)[-1:] in tuple(_SENTENCE_MARKS + CLAUSE_MARKS)


def _cost(before: str, after: str) -> float:
    """The cost of a break between two pieces of text."""
    last, first = before.strip(), after.strip()
    is_mark = first[0] in _NEVER_FIRST and not (after[0].isspace() and first[-1].isalnum())
    if (
        is_mark
        or last[-1] in "(（「『-"
        or not (after[0].isspace() or UNSPACED.search(last[-1] + first[0]))
    ):
        return _IN_WORD
    if ends_clause(last):
        is_abbreviation = last[-1] == "." and (len(last) <= 3 and not last.islower())
        if is_abbreviation:
            return _IN_PHRASE
        return _AT_CLAUSE if last[-1] in CLAUSE_MARKS else _AT_SENTENCE
    if not after[0].isspace():  # A Japanese phrase ends with hiragana.
        return _AT_WORD if _HIRAGANA.match(last[-1]) and not _HIRAGANA.match(first) else _IN_PHRASE
    if last.lower() in LEADING_WORDS or last.lower() in _BEGINS_CLAUSE or last.isdigit():
        return _IN_PHRASE
    return _AT_CONJUNCTION if first.lower() in _BEGINS_CLAUSE else _AT_WORD


def fitting(text: str) -> list[str]:
    """Cuts a word that is longer than a line. Each part keeps any space before it."""
    parts = [""]
    for character in text:
        if width((parts[-1] + character).lstrip()) > 1:
            parts.append("")
        parts[-1] += character
    return parts


def _pieces(text: str) -> list[str]:
    """The words, or the characters of a script without spaces, each with any space before it."""
    return [part for word in _PIECE.findall(text) for part in fitting(word)]


def break_lines(text: str) -> list[str]:
    """Returns lines that fill as few cues of two lines as possible, with the best breaks."""
    if width(text) <= 1:
        return [text] if text else []
    pieces = _pieces(text)
    count, costs = len(pieces), [0.0, *(_cost(*pair) for pair in pairwise(pieces))]
    edges = list(accumulate((width(piece) for piece in pieces), initial=0.0))

    def line_width(start: int, end: int) -> float:
        return edges[end] - edges[start] - pieces[start][0].isspace() / _LINE

    reach, needed = [count] * count, [0] * (count + 1)  # of a line, and of lines, from each piece
    for start in reversed(range(count)):
        reach[start] = reach[min(start + 1, count - 1)]
        while reach[start] > start + 1 and line_width(start, reach[start]) > 1:
            reach[start] -= 1
        needed[start] = 1 + needed[reach[start]]
    most = needed[0] + needed[0] % 2
    usual = edges[-1] / most
    # For each place, the cheapest way to reach it with so many lines.
    ways: dict[int, tuple[float, tuple[int, ...]]] = {0: (0.0, (0,))}
    complete = []
    for number in range(1, most + 1):
        longer: dict[int, tuple[float, tuple[int, ...]]] = {}
        for start, (cost, breaks) in ways.items():
            cost += costs[start] * (2 if number % 2 else 1)  # A break between cues counts double.
            for end in range(start + 1, reach[start] + 1):
                way = cost + (line_width(start, end) - usual) ** 2, (*breaks, end)
                if number + needed[end] <= most and way < longer.get(end, (float("inf"),)):
                    longer[end] = way
        complete += [longer.pop(count)] if count in longer else []
        ways = longer
    return ["".join(pieces[start:end]).strip() for start, end in pairwise(min(complete)[1])]


def divide(text: str, shares: Sequence[float]) -> list[str]:
    """Cuts a text into parts of about these shares. Too few words leave the last ones empty."""
    pieces, cuts = _pieces(text), [0]
    edges = list(accumulate((width(piece) for piece in pieces), initial=0.0))
    for number, done in enumerate(accumulate(shares[:-1]), 1):
        aim = edges[-1] * done / sum(shares)
        # A part may miss its share by about a third to end with a clause.
        scale = max(0.5, edges[-1] * min(shares[number - 1 : number + 1]) / sum(shares)) / 1.5
        last = min(max(cuts[-1] + 1, len(pieces) - (len(shares) - number)), len(pieces) - 1)
        near = min(bisect_left(edges, aim), last)
        places = range(max(cuts[-1] + 1, near - 20), min(last, max(near, cuts[-1]) + 20) + 1)
        costs = {n: _cost(*pieces[n - 1 : n + 1]) + ((edges[n] - aim) / scale) ** 2 for n in places}
        cuts.append(min(costs, key=costs.__getitem__, default=len(pieces)))
    return ["".join(pieces[start:end]).strip() for start, end in pairwise([*cuts, len(pieces)])]
