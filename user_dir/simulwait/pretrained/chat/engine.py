"""Keeps a local chat model's thinking, preamble and notes out of its translation."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from simulwait.pretrained.chat.answers import is_thinking, translation_in, without_note
from simulwait.pretrained.engine import Continuation, Engine, Request
from simulwait.text.languages import Language

_PREAMBLE, _THINKING = 40, 2000  # the most pieces of each that are waited for


class ChatEngine:
    """An ``Engine`` that keeps only the translation of a chat model's answers.

    Only an answer's start can be a preamble. If it is one, the model is asked again, with the first
    word of the translation in its place. The model goes on from there as from any word.
    """

    def __init__(self, engine: Engine, tokenizer: Any, ends: list[int], target: Language) -> None:
        self._engine, self._tokenizer, self._ends, self._target = engine, tokenizer, ends, target
        self.attends = engine.attends

    def logits(self, requests: Sequence[Request]) -> Tensor:
        return self._engine.logits(requests)

    def _text(self, pieces: Sequence[int]) -> str:
        return str(self._tokenizer.decode([piece for piece in pieces if piece not in self._ends]))

    def extend(self, requests: Sequence[Request], beam: int, detailed: bool) -> list[Continuation]:
        longer = [
            request._replace(steps=request.steps + _PREAMBLE, enough=None)
            if request.text and not request.target
            else request
            for request in requests
        ]
        results = self._engine.extend(longer, beam, detailed)
        return [
            self._cut(request, self._start(request, result, beam, detailed))
            if request.text
            else result
            for request, result in zip(requests, results, strict=True)
        ]

    def _start(
        self, request: Request, result: Continuation, beam: int, detailed: bool
    ) -> Continuation:
        if request.target:
            return result
        if is_thinking(self._text(result.pieces)):
            patient = request._replace(steps=request.steps + _THINKING, enough=None)
            (result,) = self._engine.extend([patient], 1, False)
        answer = self._text(result.pieces).strip()
        text = translation_in(answer, request.text, self._target)
        if text[:1] and answer.startswith(text):
            return result
        first = text[:1] if self._target.is_unspaced else text.split(maxsplit=1)[0] if text else ""
        if not (pieces := self._tokenizer(first, add_special_tokens=False)["input_ids"]):
            return Continuation(self._ends[:1], [0.0] * detailed, None)
        (rest,) = self._engine.extend([request._replace(target=pieces)], beam, detailed)
        # The first word was not scored in this place, so it gets the scores of the piece after it.
        rows = [0] * len(pieces) + list(range(len(rest.pieces)))
        attention = None if rest.attention is None else rest.attention[rows]
        log_probs = rest.log_probs[:1] * len(pieces) + rest.log_probs
        return Continuation(pieces + rest.pieces, log_probs, attention)

    def _cut(self, request: Request, result: Continuation) -> Continuation:
        """Ends the answer where a note begins, and at the length that was asked for."""
        pieces, text = result.pieces, self._text(result.pieces)
        if (kept := without_note(text, request.text)) != text:
            count = next(
                n for n in range(len(pieces) + 1) if self._text(pieces[:n]).startswith(kept)
            )
            pieces = [*pieces[:count], self._ends[0]]
        size = min(len(pieces), request.steps)
        attention = None if result.attention is None else result.attention[:size]
        odds = result.end_odds[:size]
        return Continuation(pieces[:size], result.log_probs[:size], attention, odds)
