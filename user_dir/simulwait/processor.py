"""All that imports simulstream: ``type: simulwait.processor.Processor`` in its YAML file.

The file's other keys are the flags of `simulwait subtitle`, as in ``source_lang: en``.
"""

import argparse
from functools import lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from numpy import ndarray
from simulstream.server.speech_processors import SpeechProcessor
from simulstream.server.speech_processors.incremental_output import IncrementalOutput

from simulwait.apps import hearing, options
from simulwait.core.errors import InputError

if TYPE_CHECKING:
    from simulwait.models.translator import Translator
    from simulwait.speech.interpreter import Interpreter

__all__ = ["Processor"]


@lru_cache(maxsize=4)
def _loaded(*given: tuple[str, Any]) -> tuple["Translator", dict[str, Any], hearing.Hearing]:
    parser = argparse.ArgumentParser(prog=__name__, allow_abbrev=False)
    options.add_program_arguments(parser)
    hearing.add_arguments(parser)
    flags = [
        f"--{name.replace('_', '-')}" + f"={value}" * (value is not True)
        for name, value in given
        if value is not None and value is not False
    ]
    args, unknown = parser.parse_known_args(flags)
    if unknown:
        raise InputError(f"the processor's configuration has no use for {unknown[0]}")
    translator, settings = options.load(args)
    ears = hearing.Hearing(args, translator)
    ears.interpreter(translator.stream(**settings))
    return translator, settings, ears


class Processor(SpeechProcessor):
    """It never takes a word back."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.clear()

    @staticmethod
    def _flags(config: SimpleNamespace) -> dict[str, Any]:
        own = {k: v for k, v in vars(config).items() if k not in ("type", "speech_chunk_size")}
        return {"chunk": config.speech_chunk_size, **own}

    @classmethod
    def load_model(cls, config: SimpleNamespace) -> None:
        """Without languages in the file, that has to wait for a client's."""
        if {"source_lang", "target_lang"} <= vars(config).keys():
            _loaded(*sorted(cls._flags(config).items()))

    def clear(self) -> None:
        self._given = self._flags(self.config)
        self._interpreter: Interpreter | None = None

    def set_source_language(self, language: str) -> None:
        self._given["source_lang"] = language

    def set_target_language(self, language: str) -> None:
        self._given["target_lang"] = language

    def _begun(self) -> "Interpreter":
        if not self._interpreter:
            translator, settings, ears = _loaded(*sorted(self._given.items()))
            self._interpreter = ears.interpreter(translator.stream(**settings))
        return self._interpreter

    def _output(self, units: list[str]) -> IncrementalOutput:
        self._begun().stream.pop_sentences()
        return IncrementalOutput(units, self.tokens_to_string(units), [], "")

    def process_chunk(self, waveform: ndarray) -> IncrementalOutput:
        return self._output(self._begun().push(waveform))

    def end_of_stream(self) -> IncrementalOutput:
        return self._output(self._begun().finish())

    def tokens_to_string(self, tokens: list[str]) -> str:
        return self._begun().stream.separator.join(tokens)
