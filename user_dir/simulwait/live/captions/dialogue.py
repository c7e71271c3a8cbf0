"""Finds who says what in the cues of a subtitle file, and when each word is said."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from simulwait.core.words import CLOSERS, UNSPACED, Word, split
from simulwait.live.captions.cues import ADJOINING, SECONDS_A_WORD, SourceCue
from simulwait.live.captions.labels import blank_labels, ends_sentence
from simulwait.live.captions.lines import FUNCTION_WORDS, LEADING_WORDS
from simulwait.text import reading
from simulwait.text.marks import FINAL_MARKS

_DASH = re.compile(r"\s*((?:[-‐–—]|>>+)\s?)\s*")
_NAME = re.compile(r"\s*(\w[^:：,?!\n]{0,49}?(?:, [^\s:]+)?)(?::(?:\s+|$)|：\s*)")
_NOTES = "♪♫♬"
_BREAKS_OFF = re.compile(f"(?:--|[–—])[{re.escape(CLOSERS)}]*$")
_OVERLAP = 0.3  # seconds for which two cues must be shown together to have different speakers
_LONGEST_WORD = 1.5  # seconds; the rest of the time until the next timed word is a pause


@dataclass
class Utterance:
    """What one speaker says in one cue."""

    cue: SourceCue
    words: list[Word]
    speaker: str | None = None  # who begins to speak here; "" if the file names nobody
    ends_sentence: bool = False  # whatever its punctuation is
    prefix: str = ""  # the dash, name or note that the cue shows before the words
    suffix: str = ""
    italic: bool = False
    is_apart: bool = False  # It is a song or a sign, and so no part of a spoken sentence.

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


@dataclass
class _Line:
    offset: int  # in the text of its cue
    text: str

    def drop(self, length: int) -> None:
        self.offset, self.text = self.offset + length, self.text[length:]


def _lines(cue: SourceCue, earlier: str) -> list[_Line]:
    """Returns the lines without sound labels. A speaker who begins inside a line gets a new one."""
    text = blank_labels(cue.text, earlier)
    starts = {0, *cue.voices, *(match.end() for match in re.finditer("\n", text))}
    starts |= {match.start() for match in re.finditer(r"(?<=\s)>>+(?!\s*\d)", text)}
    if _DASH.match(text):
        starts |= {match.end() for match in re.finditer(rf"[{FINAL_MARKS}…] +(?=[-–—] ?\w)", text)}
    spans = pairwise([*sorted(starts), len(text)])
    return [
        _Line(start, text[start:end].rstrip()) for start, end in spans if text[start:end].strip()
    ]


def _said_again(before: list[_Line], lines: list[_Line]) -> tuple[int, int]:
    """A rolling cue begins with the last lines of the cue before it, and the very last may have
    grown. Returns how many whole lines it repeats, and how many characters of the next."""
    old, new = ([line.text.strip() for line in part] for part in (before, lines))
    for first in range(len(old)):
        *whole, last = old[first:]
        if new[: len(whole)] == whole and len(new) > len(whole):
            grown = lines[len(whole)].text
            rest = grown.lstrip().removeprefix(last)
            is_word_end = not (rest[:1].isalnum() and not UNSPACED.search(last[-1] + rest[0]))
            if grown.lstrip().startswith(last) and is_word_end:
                return len(whole), len(grown) - len(rest)
    return 0, 0


def _drop_repeats(cues: list[SourceCue], shown: list[list[_Line]]) -> bool:
    """Returns whether the file rolls. In one that does not, a repeated cue is repeated speech."""
    repeats = [(0, 0)] + [
        _said_again(before, lines) if cue.start - last.end < ADJOINING else (0, 0)
        for (last, cue), (before, lines) in zip(pairwise(cues), pairwise(shown), strict=True)
    ]
    count = sum(length > 0 for _, length in repeats)
    has_word_times = any(cue.times for cue in cues)
    if 2 * count < max(1 if has_word_times else 3, sum(map(bool, shown)) - 1):
        return False
    for lines, (whole, length) in zip(shown, repeats, strict=True):
        del lines[:whole]
        if length:
            lines[0].drop(length)
    return True


def _names(shown: list[list[_Line]]) -> set[str]:
    """Tells the names of speakers from other words before a colon, as in "Warning: it is hot"."""

    def label(line: _Line) -> str:
        dash = _DASH.match(line.text)
        match = _NAME.match(line.text, dash.end() if dash else 0)
        return match[1].strip() if match and len(match[1].split()) <= 6 else ""

    first_lines = Counter(label(lines[0]) for lines in shown if lines)
    counts = Counter(name for lines in shown for name in map(label, lines) if name)
    capitalised = {name for name in counts if not any(w[0].islower() for w in name.split())}
    capitalised = {name for name in capitalised if not name[0].isdigit()}
    labelled = first_lines.total() - first_lines.pop("", 0)
    is_regular = max(counts.values(), default=0) > 1 or capitalised == set(counts)
    if labelled >= max(2, 0.6 * sum(map(bool, shown))) and is_regular:  # as in Zoom's transcripts
        return set(first_lines) | capitalised
    recurring = {name for name in capitalised if counts[name] > 1}
    is_interview = len(recurring) > 1 and 3 * len(recurring) >= 2 * len(capitalised)
    in_capitals = {name for name in capitalised if name.isupper() and len(name) > 1}
    return capitalised if is_interview else in_capitals


def _is_speakers_dash(line: _Line, lines: list[_Line], earlier: str) -> bool:
    """A dash at the start of a line may also be a minus, or go on with the sentence."""
    dash = _DASH.match(line.text)
    if not dash or (line.text.lstrip().startswith("--") and earlier.endswith("--")):
        return False
    first = line.text[dash.end() :][:1]
    others = [(other.text, _DASH.match(other.text)) for other in lines if other is not line]
    dashes = [match[1] for text, match in others if match and not text[match.end() :][:1].isdigit()]
    if ">" in dash[1] or not first:
        return True
    if first.isdigit():
        is_spaced = dash[1][-1].isspace()
        # Beside "- How cold?", the dash of "-5" is a minus.
        is_alike = any(is_spaced or not other[-1].isspace() for other in dashes)
        return is_alike or (is_spaced and ends_sentence(earlier))
    return bool(dashes) or ends_sentence(earlier) or not first.islower()


class _Reader:
    """Cuts each cue into utterances. It remembers who spoke last, and what."""

    def __init__(self, shown: list[list[_Line]]) -> None:
        texts = [line.text for lines in shown for line in lines]
        self._characters, self._names = reading.is_unsegmented(texts), _names(shown)
        self._has_lower_case = 2 * sum(map(str.isupper, texts)) <= len(texts) and any(
            character.islower() for text in texts for character in text
        )
        self._speaker, self._earlier, self._earlier_end = "", "", 0.0

    def read(self, cue: SourceCue, lines: list[_Line], following: float) -> list[Utterance]:
        """``following`` is when the next cue starts."""
        said: list[Utterance] = []
        offsets: list[int] = []  # of each word
        if cue.start > self._earlier_end + 1:
            self._earlier = ""
        is_sung, whole = False, [_Line(line.offset, line.text) for line in lines]
        for line, as_written in zip(lines, whole, strict=True):
            has_dash = _is_speakers_dash(as_written, whole, self._earlier)
            # A line that goes on with a sentence has no name, unless the cue is a dialogue.
            may_have_name = not said or said[0].prefix or has_dash or ends_sentence(self._earlier)
            new = self._begin(cue, line, has_dash, bool(may_have_name))
            text = line.text.strip()
            starts_song = text[:1] in tuple(_NOTES)
            is_sung = starts_song or text[-1:] in tuple(_NOTES) or (is_sung and not new.prefix)
            is_sign = self._is_sign(new, text, len(lines))
            new.is_apart = is_sung or is_sign
            new.prefix += f"{text[0]} " if starts_song else ""
            goes_on = said and said[-1].is_apart == new.is_apart and not said[-1].suffix
            if not goes_on or new.prefix or new.speaker is not None:
                said.append(new)
            if text[-1:] in tuple(_NOTES):
                said[-1].suffix, is_sung = f" {text[-1]}", False
            for offset, word in self._words(line):
                reading.check_source(cue.place, word)
                said[-1].words.append(Word(word))
                offsets.append(offset)
            if text:
                self._earlier, self._earlier_end = "" if new.is_apart else text, cue.end
        times, places = _word_times(cue, offsets, following), iter(offsets)
        for utterance in said:
            slanted = [cue.italic[next(places)] for _ in utterance.words]
            utterance.italic = 2 * sum(slanted) > len(slanted)
            utterance.words = [Word(word.text, *next(times)) for word in utterance.words]
        return [utterance for utterance in said if utterance.words]

    def _begin(self, cue: SourceCue, line: _Line, has_dash: bool, may_have_name: bool) -> Utterance:
        """Takes the speaker's dash and name off the line."""
        new = Utterance(cue, [])
        voices = [name for offset, name in cue.voices.items() if offset <= line.offset]
        name, shows_name = voices[-1] if voices else "", cue.shows_voices
        if has_dash and (dash := _DASH.match(line.text)):
            new.speaker, new.prefix = "", dash[1]
            line.drop(dash.end())
        if may_have_name and (match := _NAME.match(line.text)) and match[1].strip() in self._names:
            name, shows_name = match[1].strip(), True
            new.prefix += f"{name}: "
            line.drop(match.end())
        elif name and name != self._speaker and shows_name:
            new.prefix += f"{name}: "
        if name and name != self._speaker:
            new.speaker = name if shows_name else "" if self._speaker else new.speaker
        if name or has_dash:
            self._speaker = name
        return new

    def _is_sign(self, new: Utterance, text: str, line_count: int) -> bool:
        """Subtitlers put a sign in capitals. A shout in capitals differs by its punctuation."""
        is_capitals = (
            self._has_lower_case
            and text.isupper()
            and text.rstrip(CLOSERS)[-1:] not in f"{FINAL_MARKS},…-–—"
        )
        is_alone = ends_sentence(self._earlier) or (line_count == 1 and " " in text)
        is_long = sum(map(str.isalpha, text)) > 2
        return new.cue.is_sign or (is_capitals and is_long and is_alone and not new.prefix)

    def _words(self, line: _Line) -> Iterator[tuple[int, str]]:
        for match in re.finditer(f"[^\\s{_NOTES}]+", line.text):
            position = line.offset + match.start()
            for word in split(match[0], self._characters):
                yield min(position, line.offset + match.end() - 1), word
                position += len(word)


def _word_times(
    cue: SourceCue, offsets: list[int], following: float
) -> Iterator[tuple[float, float]]:
    """Words share the time between two of the cue's time stamps evenly."""

    def start_of(offset: int) -> float:
        stamps = [time for place, time in cue.times.items() if place <= offset]
        return min(max([cue.start, *stamps]), cue.end)

    end = cue.end
    if following < end:
        # The next cue's words wait for these, so these take no longer than speech does.
        end = min(end, max(following, cue.start + SECONDS_A_WORD * len(offsets)))
    groups = [(start, len(list(words))) for start, words in groupby(map(start_of, offsets))]
    for (start, count), (until, _) in pairwise([*groups, (end, 0)]):
        pace = max(0, until - start) / count
        pace = min(pace, _LONGEST_WORD) if cue.times else pace
        yield from ((start + n * pace, start + (n + 1) * pace) for n in range(count))


def _signs_after_sentences(said: list[Utterance]) -> Iterator[Utterance]:
    """A sign or song that is shown during a sentence waits for its end, so as not to cut it."""
    waiting: list[Utterance] = []
    speech = None  # the last utterance of an open sentence
    for utterance in said:
        if utterance.is_apart and speech and utterance.cue.start < speech.cue.end - _OVERLAP:
            waiting.append(utterance)
            continue
        if not (speech and utterance.text[0].islower()) or utterance.is_apart:
            yield from waiting
            waiting = []
        yield utterance
        speech = None if utterance.is_apart or ends_sentence(utterance.text) else utterance
    yield from waiting


def _may_begin_sentence(utterance: Utterance) -> bool:
    """Whether it begins with a word such as "Where", which has a capital for no other reason."""
    first, *rest = (word.text for word in utterance.words)
    is_name = first == "Sie" or (first.lower() in LEADING_WORDS and "".join(rest)[:1].isupper())
    return first.istitle() and first.lower() in FUNCTION_WORDS and not is_name


def _mark_sentence_ends(said: list[Utterance]) -> None:
    """Finds the ends that no punctuation shows."""
    is_punctuated = 3 * sum(ends_sentence(utterance.text) for utterance in said) >= len(said)
    has_begun = True  # whether ``last`` began a sentence
    for last, utterance in pairwise(said):
        first, is_new_cue = utterance.words[0].text, utterance.cue is not last.cue
        if last.is_apart or utterance.is_apart:
            # A word in capitals that the next line goes on from was no sign, but an acronym.
            is_acronym = first[0].islower() and not (last.prefix or last.suffix or last.cue.is_sign)
            last.ends_sentence = utterance.is_apart or not is_acronym
        elif is_new_cue and not first[0].islower():
            overlaps = utterance.cue.start < last.cue.end - _OVERLAP
            if overlaps and utterance.speaker is None:
                utterance.speaker = ""
            has_new_style = (last.italic, last.cue.on_top) != (
                utterance.italic,
                utterance.cue.on_top,
            )
            is_title = is_punctuated and has_begun and _may_begin_sentence(utterance)
            may_end = last.text[-1].isalnum() and last.words[-1].text.lower() not in LEADING_WORDS
            is_interrupted = bool(_BREAKS_OFF.search(last.text)) and first[0] not in "-–—"
            last.ends_sentence = is_interrupted or (may_end and (has_new_style or is_title))
        has_begun = last.ends_sentence or ends_sentence(last.text) or utterance.speaker is not None


def utterances(cues: list[SourceCue]) -> tuple[list[Utterance], bool]:
    """Returns the utterances in the order to translate them in, and whether the cues roll."""
    if not cues:
        return [], False
    shown: list[list[_Line]] = []
    earlier = ""
    for cue in cues:
        shown.append(_lines(cue, earlier))
        earlier = shown[-1][-1].text if shown[-1] else earlier
    rolls = _drop_repeats(cues, shown)
    reader, starts = _Reader(shown), [cue.start for cue in cues[1:]] + [float("inf")]
    said = [
        utterance
        for cue, lines, following in zip(cues, shown, starts, strict=True)
        for utterance in reader.read(cue, lines, following)
    ]
    if not rolls:
        said = list(_signs_after_sentences(said))
        _mark_sentence_ends(said)
    return said, rolls
