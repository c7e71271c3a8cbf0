"""Finds sound labels, such as [door slams] and (applause), which nobody has said.

Brackets also hold speech. Where it is not clear that they hold a label, they are kept,
because a translated label does less harm than a lost clause.
"""

import re

from simulwait.core.words import CLOSERS, UNSPACED
from simulwait.live.captions.lines import FUNCTION_WORDS
from simulwait.text.marks import FINAL_MARKS

_BRACKETS = re.compile(
    r"\[[^\[\]]{0,120}\]|【[^【】]{0,30}】|\([^()]{0,120}\)|（[^（）]{0,30}）|(?<!\S)\*[^*]{1,60}\*(?!\w)"
)
_SOUND = re.compile(
    r"applau\w+|aplausos?|beifall|laugh\w*|chuckl\w+|giggl\w+|lach(?:t|en)|gelächter|rires?|ris[ao]s"
    r"|risate|m[uú]si(?:c|k|ca|que)|muziek|cheer(?:s|ing)|clap(?:s|ping)|cough(?:s|ing)?|sigh(?:s|ing)?"
    r"|gasp\w*|groan\w*|grunt\w*|sob(?:s|bing)|scream\w*|sniff\w*|whisper(?:s|ing)|sing(?:s|ing)"
    r"|bark(?:s|ing)|ring(?:s|ing)|beep\w*|slams|knock(?:s|ing)|footsteps|gunshots?|thunder|throat"
    r"|silence|inaudible|indistinct\w*|unintelligible|crosstalk|noise|chatter\w*|музыка|смех"
    r"|аплодисменты|笑い?声?|拍手|音楽|音乐|音樂|掌声|掌聲|박수|웃음|음악"
)
# These may stand beside the name of a sound in the middle of a sentence.
_MODIFIER = re.compile(
    "soft(?:ly)?|loud(?:ly)?|gentle|upbeat|dramatic|background|audience|crowd|all|both|and|clears"
    "|play(?:s|ing)|continues|door|phone|dog"
)
_DASHES = " -–—>"
_LONGEST = 4  # words of a label that names no known sound


def ends_sentence(text: str) -> bool:
    """Whether the text is empty, or ends as a sentence or a line of a song does."""
    return text.rstrip().rstrip(CLOSERS + " ")[-1:] in f"{FINAL_MARKS}…♪♫"


def _is_label(match: re.Match[str], earlier: str, before: str) -> bool:
    """``before`` is the text of the same cue before the bracket, and ``earlier`` that before it."""
    inside, after = match[0][1:-1], match.string[match.end() :].partition("\n")[0]
    line = before.rpartition("\n")[2].strip(_DASHES)
    joined = inside.replace(" ", "") if UNSPACED.search(inside) else inside
    words = re.findall(r"\w+", joined.lower())
    sounds = [word for word in words if _SOUND.fullmatch(word)]
    others = [word for word in words if word not in sounds and not _MODIFIER.fullmatch(word)]
    if match[0][0] == "[":
        # An editor's words, as in "that [the minister] had lied", are a part of their sentence.
        is_inside = after.strip()[:1].islower() or not ends_sentence(line)
        is_phrase = inside.istitle() or (
            words and words[0] in FUNCTION_WORDS and not inside.isupper()
        )
        if is_inside and is_phrase and not sounds:
            return False
        return sum(map(str.isalpha, inside)) > 1 or not inside.strip(" ♪♫")
    if sounds and not others:
        return True
    # Other labels begin a line, or follow a speaker's dash or name or the end of a sentence.
    if not words or not (ends_sentence(line) or line.endswith(":")):
        return False
    has_speaker = before.rstrip().endswith(tuple(":-–—>"))
    is_between_sentences = has_speaker or ends_sentence(f"{earlier} {before}")
    is_speech = FUNCTION_WORDS.intersection(others) or re.search(rf"[\d{FINAL_MARKS}]", inside)
    if (
        inside.isupper()
        and not (earlier + before + after).isupper()
        and (is_between_sentences or len(words) > 1)
    ):
        return not re.search(f"[{FINAL_MARKS}]", inside) and len(inside) > 1
    if sounds:
        return not is_speech or (words[0] not in FUNCTION_WORDS and is_between_sentences)
    # A bracket after a sentence of the same cue may be a remark on it.
    is_first = has_speaker or not before.strip()
    is_short = 1 < len(joined) <= 8 if UNSPACED.search(inside) else len(words) <= _LONGEST
    goes_on = after.strip()[:1].islower() or after.strip()[:1] in tuple(f",{FINAL_MARKS}")
    return is_between_sentences and is_first and is_short and not (is_speech or goes_on)


def blank_labels(text: str, earlier: str = "") -> str:
    """Returns the text with spaces in place of its labels. It follows the ``earlier`` text."""
    for match in _BRACKETS.finditer(text):
        if _is_label(match, earlier, text[max(0, match.start() - 200) : match.start()]):
            text = text[: match.start()] + re.sub(".", " ", match[0]) + text[match.end() :]
    return text
