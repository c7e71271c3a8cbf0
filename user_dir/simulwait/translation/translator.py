"""A loaded model, as users and programs hold it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from simulwait import policies
from simulwait.core.batching import open_stream, translate_by_each
from simulwait.core.checks import Check
from simulwait.core.decoder import Decoder
from simulwait.core.errors import InputError
from simulwait.core.model import Drafter, Model
from simulwait.core.policy import Policy
from simulwait.core.search import NO_SEARCH, Beam
from simulwait.core.stream import Stream
from simulwait.core.trace import Trace
from simulwait.core.words import without_spaces
from simulwait.networks.inspection import Inspection, inspect
from simulwait.policies.own_wait import FixedWait
from simulwait.pretrained.glossary import GlossaryModel
from simulwait.translation.checks import checks_for


class Translator:
    """A loaded model, which translates texts in batches or live. Get one from ``simulwait.load``.

    ``translate`` and ``stream`` take the options of at most one policy as keywords, such as
    ``lag=3`` or ``waitk=5, catch_up=True``, and these:

    - ``beam`` searches so many ways to go on from the committed words. A model has a default.
    - ``split=False`` takes each text for one sentence, whatever it holds.
    - ``unit`` is what is written at a time, ``word`` or ``char``; by default, ``target_unit``.
    - ``checks`` switches the checks on or off. By default they are off only for a checkpoint.
    """

    def __init__(self, model: Model, name: str = "") -> None:
        self.model = model
        # Checkpoints all have the same few names, so a log gives their folders too.
        self._name = name if name.endswith(".pt") else Path(name).name
        self._adding = Lock()
        self._decoders: WeakValueDictionary[tuple[Policy, int, bool], Decoder] = (
            WeakValueDictionary()
        )

    @cached_property
    def _checks(self) -> Callable[[], list[Check]]:
        return checks_for(self.model)

    @property
    def target_unit(self) -> str:
        """``word``, or ``char`` for a model whose targets are written without spaces."""
        return self.model.info.target_unit

    def readable(self, text: str) -> str:
        """A translation as people read it: without the corpus's spaces, if the model says so."""
        if isinstance(self.model, Drafter):  # A committed word may turn out to need a mark.
            text = re.sub(" (?=[,.]( |$))", "", text)
        return without_spaces(text) if self.model.info.shown_without_spaces else text

    @property
    def terms(self) -> list[str]:
        """The source terms of the glossary."""
        return self.model.glossary.sources if isinstance(self.model, GlossaryModel) else []

    def add_term(self, source: str, target: str | None = None) -> None:
        """Adds a term to the glossary, from each stream's next sentence on. A term without a
        ``target`` is kept as it is. Any thread may call this."""
        model = self.model
        if not isinstance(model, GlossaryModel):
            raise InputError("a glossary needs a pretrained model")
        with self._adding:
            model.glossary = model.glossary.including(source, target)

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam: int | None = None,
        split: bool = True,
        unit: str | None = None,
        checks: bool | None = None,
        **policy: Any,
    ) -> list[Trace]:
        """Translate in batches, exactly as if each text had been streamed."""
        if isinstance(sentences, str):
            raise TypeError("translate takes a list of sentences, not one string")
        return translate_by_each([self._decoder(beam, checks, **policy)], sentences, split, unit)[0]

    def sweep(
        self, sentences: Sequence[str], each: Sequence[dict[str, Any]], *, split: bool = False
    ) -> list[list[Trace]]:
        """The traces for ``each`` set of options. By default each text is one sentence.
        A pretrained model encodes a prefix once for all of them."""
        decoders = [self._decoder(**options) for options in each]
        return translate_by_each(decoders, sentences, split)

    def stream(
        self,
        *,
        beam: int | None = None,
        split: bool = True,
        unit: str | None = None,
        checks: bool | None = None,
        **policy: Any,
    ) -> Stream:
        """Begin translating a text live. Any number of streams can share one translator."""
        stream = open_stream(self._decoder(beam, checks, **policy), split, unit)
        stream.settings = self.describe({"beam": beam, "checks": checks, **policy})
        return stream

    def inspect(
        self, source: str, reference: str | None = None, lag: float | None = None
    ) -> Inspection:
        """One sentence's lattice under CTC-wait: p(``<wait>``) in each cell, the path that greedy
        decoding takes and, for a ``reference``, the posterior over its paths."""
        return inspect(self.model, source, reference, lag)

    def describe(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The fields with which a log records how it was made. ``options`` are the keywords of
        ``translate``, and the model's defaults fill in the rest."""
        info, checks = self.model.info, options.get("checks")
        policy = policies.with_default(info.default_policy, options)
        return {
            "model": self._name,
            "policy": {name: str(value) for name, value in policy.items()},
            "beam": options.get("beam") or info.default_beam,
            "checks": info.default_checks if checks is None else checks,
        }

    def _decoder(
        self, beam: int | None = None, checks: bool | None = None, **options: Any
    ) -> Decoder:
        """The decoder for some settings. Streams with equal settings get the same one."""
        if unknown := options.keys() - policies.OPTIONS.keys():
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        policy = policies.select(self.model.info, options)
        beam = self.model.info.default_beam if beam is None else beam
        checks = self.model.info.default_checks if checks is None else checks
        if beam < 1:
            raise InputError(f"--beam must be at least 1, not {beam}")
        is_fixed = isinstance(policy, FixedWait)
        if beam > 1 and is_fixed:
            raise InputError("--beam does not apply to this model: it follows one path of its own")
        search = NO_SEARCH if is_fixed else Beam(beam, self.model.info.length_penalty)
        decoder = Decoder(self.model, policy, search, checks=self._checks if checks else list)
        return self._decoders.setdefault((policy, beam, checks), decoder)
