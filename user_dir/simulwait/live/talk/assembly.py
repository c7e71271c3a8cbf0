"""``assemble`` makes a talk from its options. Every front end gets its talks in this way."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from simulwait import policies
from simulwait.core.errors import InputError
from simulwait.core.words import Recogniser
from simulwait.live.talk.ahead import words_ahead
from simulwait.live.talk.channel import Channel
from simulwait.live.talk.pace import Pace
from simulwait.live.talk.talk import LIVE_PATIENCE, OfflineTalk, Talk
from simulwait.live.talk.verbatim import Verbatim
from simulwait.pretrained import DEFAULT_POLICY, SOUND_POLICY
from simulwait.text import languages

if TYPE_CHECKING:
    from simulwait.translation.translator import Translator

# It makes a new recogniser, given the spoken language and whether the words are needed live.
RecogniserFactory: TypeAlias = Callable[[str, bool], Recogniser]
Arrival: TypeAlias = Literal["live", "queued", "stepped", "recorded"]


class Output(NamedTuple):
    """One language that a talk gives out. Without a translator, it is the speech itself."""

    language: str
    translator: Translator | None = None

    @classmethod
    def of(cls, translator: Translator) -> Output:
        """A translator's output, under the name that its model has for the language."""
        return cls(translator.model.info.target_lang or "", translator)


@dataclass(frozen=True)
class StreamOptions:
    """The keywords of ``Translator.stream``. ``policy`` has those of the policy, as ``lag``.

    With ``read_ahead``, a pretrained model also sees a recogniser's tentative words.
    """

    policy: Mapping[str, Any] = field(default_factory=dict)
    beam: int | None = None
    split: bool = True
    unit: str | None = None
    checks: bool | None = None
    read_ahead: bool = True

    @classmethod
    def from_keywords(
        cls,
        *,
        beam: int | None = None,
        split: bool = True,
        unit: str | None = None,
        checks: bool | None = None,
        read_ahead: bool = True,
        **policy: Any,
    ) -> StreamOptions:
        return cls(policy, beam, split, unit, checks, read_ahead)

    def for_sound(self, translator: Translator | None) -> StreamOptions:
        """A recogniser adds a lag of its own, so a pretrained model has another default."""
        if not (translator and translator.model.info.default_policy == DEFAULT_POLICY):
            return self
        return replace(self, policy=policies.with_default(SOUND_POLICY, self.policy))

    def keywords(self) -> dict[str, Any]:
        general = {"beam": self.beam, "split": self.split, "unit": self.unit, "checks": self.checks}
        return {**self.policy, **general}


@dataclass(frozen=True)
class SoundOptions:
    """How a talk hears. The sound's ``arrival`` is one of these:

    - ``live``: in real time. Sound piles up while the work is behind, which bounds the lag.
    - ``queued``: in real time, from a caller that lets it pile up.
    - ``stepped``: in parts from a caller that waits for each. No word depends on the clock.
    - ``recorded``: the same, from a finished recording. An infinite lag hears it offline.
    """

    new_recogniser: RecogniserFactory
    arrival: Arrival
    # The recogniser listens for these terms, for those of this file, and for the translators'.
    terms: Sequence[str] = ()
    glossary: Path | None = None


@dataclass(frozen=True)
class TalkOptions:
    """All that a talk is made from. Without ``sound``, its source is text."""

    outputs: Sequence[Output] = ()
    stream: StreamOptions = field(default_factory=StreamOptions)
    sound: SoundOptions | None = None
    source_lang: str | None = None  # By default it is that of the translators.

    @property
    def translators(self) -> list[Translator]:
        return [output.translator for output in self.outputs if output.translator]

    @property
    def spoken_language(self) -> str | None:
        """The source's language, if the options or a translator state it."""
        if self.source_lang:
            return self.source_lang
        tags = sorted(filter(None, {t.model.info.source_lang for t in self.translators}))
        if len(tags) > 1:
            raise InputError(f"the translators have different source languages: {', '.join(tags)}")
        return tags[0] if tags else None

    def only_hearing(self) -> TalkOptions:
        """The options of a talk that only recognises. Talks of text then take its inputs."""
        assert self.sound, "a talk of text recognises nothing"
        sound = replace(self.sound, terms=_terms(self, self.sound), glossary=None)
        return TalkOptions(sound=sound, source_lang=self.spoken_language)

    def only_writing(self, output: Output) -> TalkOptions:
        """The options of a talk of text with one output, which can have a thread of its own."""
        return replace(self, outputs=[output], stream=self.stream_of(output), sound=None)

    def stream_of(self, output: Output) -> StreamOptions:
        """The options of an output's stream."""
        return self.stream.for_sound(output.translator) if self.sound else self.stream


def _terms(options: TalkOptions, sound: SoundOptions) -> list[str]:
    """The terms to listen for. A recogniser prefers the last ones if it cannot take all."""
    terms = []
    if sound.glossary:  # Captions of the speech itself have no translator that has read the file.
        from simulwait.pretrained.glossary_file import source_terms

        terms += source_terms(sound.glossary, options.spoken_language)
    terms += [term for translator in options.translators for term in translator.terms]
    return list(dict.fromkeys([*terms, *sound.terms]))


def _channel(output: Output, stream: StreamOptions) -> Channel:
    language, translator = output
    if not translator:
        return Channel(language, Verbatim(language))
    spoken = languages.parse(translator.model.info.source_lang or "")
    ahead = partial(words_ahead, language=spoken) if stream.read_ahead else None
    return Channel(language, translator.stream(**stream.keywords()), translator.readable, ahead)


def assemble(
    options: TalkOptions, start: float = 0.0, clock: Callable[[], float] = time.perf_counter
) -> Talk:
    """A new talk, which begins at ``start`` seconds. ``clock`` times its computing.

    Wrong options of a stream are refused before a recogniser is loaded.
    """
    channels = [_channel(output, options.stream_of(output)) for output in options.outputs]
    if not (sound := options.sound):
        return Talk(channels, start=start, clock=clock)
    if not (language := options.spoken_language):
        raise InputError("say which language is spoken, by --source-lang")
    is_offline = sound.arrival == "recorded" and options.stream.policy.get("lag") == math.inf
    recogniser = sound.new_recogniser(language, not is_offline)
    if terms := _terms(options, sound):
        recogniser.add_terms(terms)
    if is_offline:
        return OfflineTalk(channels, recogniser, clock)
    patience = LIVE_PATIENCE if sound.arrival == "live" else math.inf
    pace = Pace() if sound.arrival in ("live", "queued") else None
    return Talk(channels, recogniser, start=start, patience=patience, pace=pace, clock=clock)
