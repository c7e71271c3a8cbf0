"""The ``Segmenter``: sentence ends by punctuation, by a tagger where there is none, and by length.

Whether a full stop ends a sentence is for sentencex to say, by the source language's rules.
"""

import math
from collections.abc import Callable, Sequence

import sentencex

from simulwait.core.words import CLOSERS, UNSPACED, Cut, Word, unsplit
from simulwait.text import languages
from simulwait.text.marks import FINAL_MARKS, STOPS
from simulwait.text.tagger import LOOK_AHEAD, Tagger, key

LONGEST_SENTENCE = 60  # words; three characters of a script without spaces count as one
_PAIRS = list(zip("([（「『“«", ")]）」』”»", strict=True))
_CONTEXT = 8  # words that sentencex is shown
_ANY_NEXT_WORD = "on", "Paris", "5"

# The tagger's log odds. It cuts at once where it is sure. A likely end waits for a sign that the
# text has no punctuation: a sure end, the text's own, or so many words more.
_SURE, _LIKELY, _WORDS_MORE = 2.0, -1.0, 8
_SUSPECT = 0.0  # by the first word after it. The model is not given the words from such a gap on.
_LINE_END = 3.0  # what the end of a line adds
_MAY_END = -2.0  # by the words before a gap alone: 84% of dev ends, and 9% of other gaps
_SHORT_PAUSE, _LONG_PAUSE = 1.0, 3.0  # seconds
_PATIENCE = 25  # words that text with capitals or commas is given to come to its own end


def _is_open(text: str) -> bool:
    """Whether a quotation or a bracket has yet to close."""
    straight = text.count('"') + text.count("''")
    return straight % 2 == 1 or any(text.count(a) > text.count(b) for a, b in _PAIRS)


class SentenceFinder:
    """The ``Segmenter`` of one text.

    ``tagger`` is one that was learned from the model's own corpus. A ``general`` one is less
    sure, so it is used only while the text shows no sign of punctuation. ``fits`` says whether the
    model can take these words as one sentence.
    """

    def __init__(
        self,
        language: str | None,
        tagger: Tagger | None,
        characters: bool,
        fits: Callable[[Sequence[str]], bool] | None = None,
        general: Tagger | None = None,
    ) -> None:
        self._language = languages.code_of(language) or "en"
        self._tagger, self._characters, self._fits = tagger, characters, fits
        self._general = general
        self._words: list[Word] = []
        self._doubtful = False  # whether the last word may end the sentence; the next will tell
        self._punctuated = False  # whether this text has shown that it marks its sentences
        self._tagged = False  # whether the tagger has cut it
        self._keys: list[int] = []  # the tagger's key for each word
        self._judged = 0  # how many gaps between the words the tagger has judged
        self._settled = 0  # how many gaps the model had read past before the tagger began
        self._likely: list[int] = []
        self._suspects: list[int] = []
        self.undecided = 0

    def push(self, word: Word) -> list[Cut]:
        cuts = []
        if word.joins:
            last, _ = self._words.pop(), self._keys.pop()
            word, self._doubtful = last._replace(text=last.text + word.text), False
        elif self._fits and not self._fits([w.text for w in (*self._words, word)]):
            cuts = [self._cut(len(self._words))] if self._words else []
        elif self._words and (word.breaks or self._doubtful) and not self._closes(word):
            cuts = self._before(word)
        text, closes = word.text, self._closes(word)
        self._words.append(word)
        self._keys.append(key(text))
        self._doubtful = closes or (not text.isalnum() and text.rstrip(CLOSERS)[-1:] in STOPS)
        self.undecided = 0
        if self._general:
            self._choose_tagger(self._general)
        if self._doubtful:
            return cuts + (self._at_punctuation() if self._surely_ends() else [])
        is_capitalised = text[0].isupper() and not text.isupper() and text[1:2] != "'"
        if text[-1] in ",;:" or (is_capitalised and not self._uses_general):
            self._punctuated = True
        cuts += self._tag()
        if len(self._words) >= LONGEST_SENTENCE and self._length() >= LONGEST_SENTENCE:
            self.undecided = 0
            cuts.append(self._cut(len(self._words)))
        return cuts

    def _closes(self, word: Word) -> bool:
        """Whether it is a further mark, or a closing quotation mark, after a final mark."""
        return self._doubtful and not word.text.strip(CLOSERS + FINAL_MARKS)

    @property
    def _uses_general(self) -> bool:
        return self._tagger is not None and self._tagger is self._general

    def _choose_tagger(self, general: Tagger) -> None:
        """A text that begins with a capital is given some time to show a mark."""
        words = self._words
        if self._doubtful or words[-1].text[-1] in ",;:":
            self._tagger = self._general = None
        elif not self._tagger and (words[0].text.islower() or len(words) >= _PATIENCE):
            self._tagger, self._punctuated = general, False
            self._judged = self._settled = max(0, len(words) - LOOK_AHEAD)

    def finish(self) -> list[Cut]:
        self.undecided = 0
        if self._doubtful or not self._tagger:
            return []
        cuts = self._cut_likely(ended=True)
        if self._tagged and self._words:
            cuts.append(self._cut(len(self._words), self._tagger.mark))
        return cuts

    @property
    def ending_pause(self) -> float:
        """A pause is evidence of an end, and how much is needed depends on the words before it."""
        if self._doubtful or not self._words:
            return _SHORT_PAUSE
        if self._punctuated:
            return _LONG_PAUSE
        if not self._tagger:
            return (_SHORT_PAUSE + _LONG_PAUSE) / 2
        odds = self._tagger.odds(self._keys, len(self._words), ended=False)
        return _SHORT_PAUSE if odds > _MAY_END else _LONG_PAUSE

    def _length(self) -> float:
        return sum(1 / 3 if UNSPACED.match(word.text) else 1 for word in self._words)

    def _cut(self, length: int, mark: str = "") -> Cut:
        del self._words[:length], self._keys[:length]
        self._judged, self._settled, self._likely = 0, 0, []
        self._suspects = [gap - length for gap in self._suspects if gap > length]
        self._doubtful = self._doubtful and bool(self._words)
        return Cut(length, mark)

    def _at_punctuation(self) -> list[Cut]:
        """Of the ends that the tagger suspects, only those of lines still count."""
        cuts = self._cut_likely(ended=True, lines_only=True)
        self._punctuated = True
        return [*cuts, self._cut(len(self._words))]

    def _before(self, word: Word) -> list[Cut]:
        if self._doubtful and self._ends_before(word.text):
            return self._at_punctuation()
        if word.breaks > 1:  # a blank line
            cuts = self.finish()
            return cuts + ([self._cut(len(self._words))] if self._words else [])
        # Without a tagger, a line is a sentence, unless the text marks its sentences otherwise.
        wrapped = self._punctuated or (self._words[0].text[0].isupper() and word.text[0].islower())
        if word.breaks and not (self._tagger or wrapped):
            return [self._cut(len(self._words))]
        return []

    def _text(self, words: list[Word]) -> str:
        return unsplit([word.text for word in words], self._characters)

    def _ends_before(self, following: str) -> bool:
        text = self._text(self._words[-_CONTEXT:]).encode(errors="replace").decode()
        if text.rstrip(CLOSERS + " ").endswith(" ."):  # tokenised text has no such abbreviation
            return True
        following = following.encode(errors="replace").decode()
        sentences = sentencex.segment(self._language, unsplit([text, following], self._characters))
        return any("".join(sentences[:n]).split() == text.split() for n in range(1, len(sentences)))

    def _surely_ends(self) -> bool:
        """Whatever may follow. Then the rest of the translation need not wait for another word."""
        last = self._words[-1].text
        if last[-1] in CLOSERS or _is_open("".join(word.text for word in self._words)):
            return False
        if last[-1] not in ".．":
            return True
        return last == "." or (last[-1] == "." and all(map(self._ends_before, _ANY_NEXT_WORD)))

    def _odds(self, gap: int, ended: bool = False) -> float:
        before, after = self._words[gap - 1], self._words[gap]
        if not self._tagger or before.text[-1] in ",;:" or not any(map(str.isalnum, after.text)):
            return -math.inf
        if gap <= self._settled or (gap == 1 and not any(map(str.isalnum, before.text))):
            return -math.inf
        is_new_line = after.breaks and not (self._punctuated and after.text[0].islower())
        return self._tagger.odds(self._keys, gap, ended) + (_LINE_END if is_new_line else 0)

    def _cut_likely(self, ended: bool, lines_only: bool = False) -> list[Cut]:
        """At each likely end that can be judged."""
        cuts, gap, words = [], 1, self._words
        while self._tagger and gap <= len(words) - (1 if ended else LOOK_AHEAD):
            counts = not lines_only or (words[gap].breaks and not words[gap].text[0].islower())
            if counts and self._odds(gap, ended) > _LIKELY:
                cuts.append(self._cut(gap, self._tagger.mark))
                self._tagged, gap = True, 0
            gap += 1
        return cuts

    def _tag(self) -> list[Cut]:
        """Each gap is judged once, when enough words follow it."""
        words, cuts = self._words, []
        if not self._tagger:
            return []
        hasty = self._tagged or not self._punctuated
        if not hasty and len(words) < _PATIENCE and not any(word.breaks for word in words[1:]):
            return []
        is_due = bool(self._likely) and len(words) - self._likely[0] >= (
            _WORDS_MORE if hasty else _PATIENCE
        )
        while self._judged < len(words) - LOOK_AHEAD:
            self._judged += 1
            if (odds := self._odds(self._judged)) > _LIKELY:
                self._likely.append(self._judged)
                is_sure = odds > _SURE and (hasty or words[self._judged].breaks > 0)
                is_due = is_due or self._tagged or self._uses_general or is_sure
        if is_due:
            cuts = self._cut_likely(ended=False)
            self._judged, self._likely = max(0, len(words) - LOOK_AHEAD), []
        if len(words) > 1 and self._odds(len(words) - 1) > _SUSPECT:
            self._suspects.append(len(words) - 1)
        self._suspects = [gap for gap in self._suspects if self._odds(gap) > _LIKELY]
        held = [gap for gap in self._suspects if hasty or words[gap].breaks]
        self.undecided = len(words) - held[0] if held else 0
        return cuts
