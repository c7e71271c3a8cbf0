"""All that imports simulstream: ``type: simulwait.processor.Processor`` in its YAML file.

The file's other keys are the flags of `simulwait subtitle`, as in ``source_lang: en``.
"""

import argparse
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from numpy import ndarray
from simulstream.server.speech_processors import SpeechProcessor
from simulstream.server.speech_processors.incremental_output import IncrementalOutput

from simulwait.cli import options
from simulwait.core.errors import InputError
from simulwait.core.events import Event, SentenceEnd, Text
from simulwait.live.talk.assembly import TalkOptions, assemble
from simulwait.live.talk.talk import Talk

__all__ = ["Processor"]


@lru_cache(maxsize=4)
def _talk_options(*given: tuple[str, Any]) -> TalkOptions:
    """Reads a configuration's keys as flags, and loads the models that they name."""
    parser = argparse.ArgumentParser(prog=__name__, allow_abbrev=False)
    options.add_program_arguments(parser)
    options.add_recogniser_arguments(parser)
    flags = [
        f"--{name.replace('_', '-')}" + f"={value}" * (value is not True)
        for name, value in given
        if value is not None and value is not False
    ]
    args, unknown = parser.parse_known_args(flags)
    if unknown:
        raise InputError(f"the processor's configuration has no use for {unknown[0]}")
    talk = options.single_talk(args, "stepped")
    assemble(talk)  # This loads the recogniser's model.
    return talk


class Processor(SpeechProcessor):
    """A simulstream processor that translates with any of our models, and takes no word back."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.clear()

    @staticmethod
    def _flags(config: SimpleNamespace) -> dict[str, Any]:
        ours = {k: v for k, v in vars(config).items() if k not in ("type", "speech_chunk_size")}
        return {"chunk": config.speech_chunk_size, **ours}

    @classmethod
    def load_model(cls, config: SimpleNamespace) -> None:
        """Loads the models, unless the file leaves the languages to each client."""
        if {"source_lang", "target_lang"} <= vars(config).keys():
            _talk_options(*sorted(cls._flags(config).items()))

    def clear(self) -> None:
        self._given = self._flags(self.config)
        self._talk: Talk | None = None
        self._space = ""  # before the next text

    def set_source_language(self, language: str) -> None:
        self._given["source_lang"] = language

    def set_target_language(self, language: str) -> None:
        self._given["target_lang"] = language

    def _begun(self) -> Talk:
        if not self._talk:
            self._talk = assemble(_talk_options(*sorted(self._given.items())))
        return self._talk

    def _output(self, events: list[Event]) -> IncrementalOutput:
        """simulstream's page joins the strings as they are, so each brings its own space."""
        units, text = [], ""
        for event in events:
            if isinstance(event, Text):
                units.append(event.unit)
                text, self._space = text + self._space + event.text, ""
            elif isinstance(event, SentenceEnd) and event.text:
                self._space = self._begun().channels[0].stream.separator
        return IncrementalOutput(units, text, [], "")

    def process_chunk(self, waveform: ndarray) -> IncrementalOutput:
        return self._output(self._begun().hear(waveform))

    def end_of_stream(self) -> IncrementalOutput:
        return self._output(self._begun().finish())

    def tokens_to_string(self, tokens: list[str]) -> str:
        return self._begun().channels[0].stream.separator.join(tokens)
