"""A served chat model as a ``Drafter``. Each new draft is one call."""

import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from simulwait.core.checks import UNTRANSLATED
from simulwait.core.errors import InputError
from simulwait.core.model import Codec, Draft, ModelInfo, Prediction, Prefix
from simulwait.core.words import UNSPACED, Segmenter, unsplit
from simulwait.pretrained import DEFAULT_POLICY
from simulwait.pretrained.chat import template
from simulwait.pretrained.chat.answers import translation_in, without_note
from simulwait.pretrained.glossary import Glossary, GlossaryModel, Glossed
from simulwait.pretrained.glossary_file import read_glossary
from simulwait.pretrained.server.alignment import remainder
from simulwait.pretrained.server.chat import Answer, Chat
from simulwait.pretrained.server.client import Client, ServerError
from simulwait.text import languages
from simulwait.text.languages import Language
from simulwait.text.sentences import SentenceFinder
from simulwait.text.tagger import general_tagger

# Every question starts with this, so the server's cache has it even at a sentence's first word.
_PROMPT = (
    "You interpret a talk from {{ source_lang }} into {{ target_lang }} while it is spoken. If a "
    "text breaks off, translate only what is there.\n\n" + template.DEFAULT
)
# In seconds: the longest that a call may take, and for how long a failed one is tried again.
_MID_SENTENCE, _AT_THE_END = (20.0, 2.0), (60.0, 30.0)
_CALLS_AT_ONCE = 4
_HOSTED_STEP = 4  # A hosted server is asked after so many words, or twice as many characters.
_THINKING = 4096  # tokens, for a model whose thinking cannot be switched off
# A server reads such tokens in a user's text as its own.
_CONTROL = re.compile(r"<(?=[|｜]|/?(s|think|eos|bos)>|(start|end)_of_)|\[(?=/?INST\])")
_CHARACTER_OR_WORD = re.compile(rf"(?:{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})\S)+) ?")
_END = ""


class _SourceWord(NamedTuple):
    text: str
    sentence: "_ServerCodec"


@dataclass(eq=False)
class _ServerCodec(Codec):
    """The codec of one sentence. A target token is a word's text, with the space after it."""

    earlier: str
    model: "ServerModel"
    glossary: Glossary | None = None  # as it was at the sentence's first word
    has_failed: bool = False
    # The last question in mid-sentence, the whole translation that it gave, and its answer.
    last: tuple[str, list[str], Answer] | None = None

    def can_read(self, word: str) -> bool:
        return any(map(str.isalnum, word))

    def encode(self, word: str) -> list[tuple[str, _SourceWord]]:
        self.glossary = self.glossary or self.model.glossary
        return [(word, _SourceWord(word, self))]

    def decode(self, token: str, read: int) -> str:
        return token


def _scores(units: Sequence[str], answer: Answer) -> tuple[float, ...]:
    """Each unit's log-probability is that of its least probable token."""
    text = "".join(token for token, _ in answer.tokens)
    by_character = [score for token, score in answer.tokens for _ in token]
    lowest, scores, stop = min(by_character, default=0.0), [], len(text)
    for unit in map(str.strip, reversed(units)):
        start = text.rfind(unit, 0, stop)
        scores.append(min(by_character[start : start + len(unit)]) if start >= 0 else lowest)
        stop = start if start >= 0 else stop
    return tuple(reversed(scores))


class ServerModel(GlossaryModel):
    """A chat model behind an OpenAI-compatible server."""

    def __init__(
        self, chat: Chat, question: template.Template, pair: Sequence[Language], glossary: Glossary
    ) -> None:
        self._chat, self._question, self.glossary = chat, question, glossary
        self._source, self._target = pair
        self._is_down = False
        self._thinking = 0
        self.info = ModelInfo(
            source_end=_END,
            target_end=_END,
            target_unit="char" if self._target.is_unspaced else "word",
            segmented_source=not self._source.is_unspaced,
            source_lang=self._source.tag,
            target_lang=self._target.tag,
            default_policy=DEFAULT_POLICY,
            batch_positions=1200,
            is_remote=True,
        )

    def codec(self, earlier: Sequence[str]) -> Codec:
        return _ServerCodec(unsplit(earlier, self._source.is_unspaced), self)

    def segmenter(self) -> Segmenter:
        code = self._source.code
        return SentenceFinder(code, None, self._source.is_unspaced, general=general_tagger(code))

    def check(self, words: Sequence[str]) -> None:
        """Only the server knows its limit. A sentence that it refuses is shown as untranslated."""

    def piece(self, token: str) -> str:
        return token.strip()

    def spell(self, token: str) -> str:
        return token

    def predict(self, prefixes: Sequence[Prefix]) -> Prediction:
        raise InputError("a model server does not give a policy the whole of log_probs")

    def draft(self, prefixes: Sequence[Prefix], beam: int, whole: Sequence[bool]) -> list[Draft]:
        if beam > 1:
            raise InputError("--beam does not apply to a model server")
        if len(prefixes) < 2:
            return list(map(self._draft, prefixes))
        pool = ThreadPoolExecutor(_CALLS_AT_ONCE)
        try:
            return list(pool.map(self._draft, prefixes))
        finally:  # Ctrl-C does not wait for the calls that have not begun.
            pool.shutdown(wait=False, cancel_futures=True)

    def _draft(self, prefix: Prefix) -> Draft:
        """When a call fails in mid-sentence, the sentence is read to its end and asked for then."""
        sentence, has_ended = prefix.source[0].sentence, prefix.source[-1] == _END
        words = [word.text for word in prefix.source if word != _END]
        if self._chat.is_hosted and not has_ended:
            step = _HOSTED_STEP * (1 + self._source.is_unspaced)
            del words[len(words) // step * step :]
        glossed = sentence.glossary.apply(words, self._source.is_unspaced, has_ended)
        nothing = Draft((_END,), (0.0,))
        if not has_ended and (sentence.has_failed or self._is_down or not glossed.text):
            return nothing
        try:
            draft = self._translate(glossed, sentence, list(prefix.target), has_ended)
        except ServerError as error:
            sentence.has_failed = True
            if not has_ended:
                return nothing
            if not self._is_down:
                print(f"simulwait: a sentence is not translated: {error}", file=sys.stderr)
            self._is_down = error.may_pass
            shown = unsplit(words, self._source.is_unspaced)
            return Draft((f" {UNTRANSLATED} {shown}] ", _END), (0.0, 0.0))
        self._is_down = False
        return draft

    def _units(self, text: str) -> list[str]:
        if self._target.is_unspaced:
            return _CHARACTER_OR_WORD.findall(" ".join(text.split()))
        return [f"{word} " for word in text.split()]

    def _ask(self, question: str, start: str, size: int, has_ended: bool) -> Answer:
        """``size`` is the source's bytes. A server that is down gets one try for each sentence.

        An answer that is cut off with fewer bytes than it was allowed tokens has spent them on
        thinking. It is asked for again with room for that, and is never taken for a whole one.
        """
        seconds, retry_for = _AT_THE_END if has_ended else _MID_SENTENCE
        tokens, retry_for = 32 + size * (1 + has_ended), 0 if self._is_down else retry_for
        for thinking in sorted({self._thinking, _THINKING}):
            self._thinking = thinking
            answer = self._chat.ask(question, start, tokens + thinking, seconds, retry_for)
            if not answer.is_cut_off or len(answer.text.removeprefix(start).encode()) >= tokens:
                return answer
        raise ServerError("the server's answer is cut off at its limit", status=200)

    def _continuation(self, answer: Answer, committed: Sequence[str], source: str) -> list[str]:
        """The new units, or none if the answer does not follow the committed ones."""
        start = "".join(committed).rstrip()
        rest = without_note(answer.text[len(start) :], source)
        # A committed word cannot be made longer.
        joins = rest[:1].isalnum() and not self._target.is_unspaced and self._chat.repeats_start
        if not answer.text.startswith(start) or joins or "<think" in rest:
            return []
        units = self._units(rest)
        if units and rest[0].isspace() and not committed[-1].endswith(" "):
            units[0] = f" {units[0]}"
        return units

    def _fresh(self, question: str, source: str, has_ended: bool) -> tuple[list[str], Answer]:
        """An empty answer at a sentence's end is asked for twice more."""
        for _ in range(3 if has_ended else 1):
            answer = self._ask(question, "", len(source.encode()), has_ended)
            if units := self._units(translation_in(answer.text, source, self._target)):
                break
            if answer.is_cut_off:
                self._thinking = _THINKING
        if has_ended and not units:
            raise ServerError("the server's answer is empty", status=200)
        return units, answer

    def _translate(
        self, glossed: Glossed, sentence: _ServerCodec, committed: list[str], has_ended: bool
    ) -> Draft:
        source, earlier = (_CONTROL.sub(r"\g<0> ", t) for t in (glossed.text, sentence.earlier))
        question = self._question.render(source, earlier, not has_ended, glossed.terms)
        units: list[str] = []
        if (last := sentence.last) and not has_ended:
            asked, said, answer = last
            if asked == question and said[: len(committed)] == committed:
                return self._as_draft(said[len(committed) :], answer, _END)
        if committed and self._chat.can_continue:
            start = "".join(committed).rstrip()
            answer = self._ask(question, start, len(source.encode()), has_ended)
            units = self._continuation(answer, committed, source)
        if not units:
            fresh, answer = self._fresh(question, source, has_ended)
            units = remainder(committed, fresh, are_words=not self._target.is_unspaced)
        if has_ended:
            for term in glossed.lacking("".join([*committed, *units])):
                units += self._units(term.target)
            # Without the end, the decoder drops the loop in which an endless answer was cut off.
            return self._as_draft(units, answer, " " if answer.is_cut_off else _END)
        if units and not units[-1].strip('.…" '):
            units.pop()
        sentence.last = question, [*committed, *units], answer
        return self._as_draft(units, answer, _END)

    def _as_draft(self, units: list[str], answer: Answer, end: str) -> Draft:
        scores = (*_scores(units, answer), 0.0) if self._chat.gives_scores else _NoScores()
        return Draft((*units, end), scores, closing=2)


class _NoScores(tuple[float, ...]):
    """Stands for the log-probabilities of a server that gives none."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self
        raise InputError("this server gives no probabilities; use --lag, --agree or --waitk")


def load_server(
    url: str,
    model_name: str | None,
    source_lang: str | None,
    target_lang: str | None,
    glossary: Path | None,
    prompt: Path | None,
) -> ServerModel:
    """The model at a server's URL. A few short questions find out what the server can do."""
    client = Client(url)
    if not (source_lang and target_lang):
        raise InputError(
            f"{client.address}: say which languages, by --source-lang and --target-lang"
        )
    pair = languages.named(source_lang), languages.named(target_lang)
    if pair[0] == pair[1]:
        raise InputError(f"--source-lang and --target-lang are both {pair[0].name}")
    terms = read_glossary(glossary, *pair) if glossary else Glossary({})
    chat = Chat(client, model_name, {"enable_thinking": False, **template.language_codes(*pair)})
    # TranslateGemma's chat template writes the question itself.
    is_gemma = "translategemma" in chat.name.lower()
    question = template.read_template(prompt, *pair, "{{ source }}" if is_gemma else _PROMPT)
    return ServerModel(chat, question, pair, terms)
